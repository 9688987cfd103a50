"""What the runs' recoveries mean for their counts."""

import numpy as np
import pandas as pd

from napari_holo3d.analysis.recovery import Recovery
from napari_holo3d.workflows.counting.tracks import NOT_FOLLOWED


def with_recovery(
    objects: pd.DataFrame, recoveries: dict[int, Recovery], by_track: bool
) -> pd.DataFrame:
    """Add the `chance` that one like each is counted, and the `doubt` in it, where known."""
    objects = objects.assign(chance=np.nan, doubt=np.nan)
    for run_id, own in objects.groupby("run_id"):
        if recovery := recoveries.get(run_id):
            chances, doubts = recovery.yields(own.diameter_um, own.z_um)
            if by_track:
                # A track is lost only if all its views are, though a faint object's are all hard.
                views = own.groupby("event").event.transform("size").to_numpy()
                chances = 1 - (1 - chances).clip(0) ** np.maximum(1, views / 2)
            objects.loc[own.index, ["chance", "doubt"]] = np.c_[chances, doubts]
    return objects


def count_faults(
    recoveries: dict[int, Recovery], names: dict[int, str], is_countable: bool
) -> list[str]:
    """What spoils the concentrations, each with its remedy."""
    faults = [
        f"{names[run_id]}: {each.fault}" if len(names) > 1 else each.fault
        for run_id, each in recoveries.items()
        if each.fault
    ]
    return faults if is_countable else [*faults, f"{NOT_FOLLOWED} Or give the chamber's depth."]


def recovery_notes(recoveries: dict[int, Recovery], names: dict[int, str]) -> list[str]:
    notes = []
    if unmeasured := [name for run_id, name in names.items() if run_id not in recoveries]:
        notes.append(
            f"What the search missed in {', '.join(unmeasured)} is not measured, so it is not "
            "allowed for: detect again, with the frames in place."
        )
    if sizes_um := [each.smallest_um for each in recoveries.values() if each.smallest_um > 0]:
        notes.append(
            f"The concentrations allow for what the search missed, down to {min(sizes_um):.2g} µm "
            "across. Smaller objects may go uncounted."
        )
    return notes
