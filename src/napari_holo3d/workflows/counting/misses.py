"""What the runs' recoveries mean for their counts."""

import numpy as np
import pandas as pd

from napari_holo3d.analysis.recovery import Recovery
from napari_holo3d.wording import listed
from napari_holo3d.workflows.counting.tracks import NOT_FOLLOWED


def with_recovery(objects: pd.DataFrame, recoveries: dict[int, Recovery]) -> pd.DataFrame:
    """Add the `chance` that one like each is counted, and the `doubt` in it, where known."""
    chances, doubts = np.full((2, len(objects)), np.nan)
    sizes_um, depths_um = objects.diameter_um.to_numpy(), objects.z_um.to_numpy()
    for run_id, rows in objects.groupby("run_id").indices.items():
        if recovery := recoveries.get(run_id):
            chances[rows], doubts[rows] = recovery.yields(sizes_um[rows], depths_um[rows])
    # A track is lost only if all its views are, though a faint object's are all hard.
    views = objects.groupby("event").event.transform("size").to_numpy()
    of_tracks = 1 - (1 - chances).clip(0) ** np.maximum(1, views / 2)
    return objects.assign(chance=np.where(objects.by_track, of_tracks, chances), doubt=doubts)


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
            f"What the search missed in {listed(unmeasured)} is not measured, so it is not "
            "allowed for: detect again, with the frames in place."
        )
    if sizes_um := [each.smallest_um for each in recoveries.values() if each.smallest_um > 0]:
        notes.append(
            f"The concentrations allow for what the search missed, down to {min(sizes_um):.2g} µm "
            "across. Smaller objects may go uncounted."
        )
    return notes
