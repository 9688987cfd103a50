"""The volume of water that a count came from."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from napari_holo3d.analysis.motion.coverage import searched_share
from napari_holo3d.data.store.runs import RunRecord
from napari_holo3d.errors import Note
from napari_holo3d.specs import Sampling
from napari_holo3d.wording import counted

_UM3_PER_ML = 1e12


def frame_volumes_ml(
    frames: pd.DataFrame, runs: Mapping[int, RunRecord], depths_um: Mapping[int, float | None]
) -> pd.Series:
    """The water in each searched frame, where its run's chamber has a depth."""
    columns_um3 = np.full(len(frames), np.nan)
    searches = frames.groupby(["run_id", "near_um", "far_um"]).indices
    for (run_id, near_um, far_um), rows in searches.items():
        if depth_um := depths_um[run_id]:
            # A point source sees a frustum. The chamber is taken to be in the middle of the range.
            reach_um = min(depth_um, far_um - near_um) * np.array([-0.5, 0, 0.5])
            optics = map(runs[run_id].settings.optics_at, (near_um + far_um) / 2 + reach_um)
            area_um2 = np.average([each.pixel_um**2 for each in optics], weights=(1, 4, 1))
            columns_um3[rows] = area_um2 * depth_um
    return frames.height_px * frames.width_px * columns_um3 / _UM3_PER_ML


def sampled_volume_ml(
    frames: pd.DataFrame, holograms: Sequence[int], sampling: Sampling, objects: pd.DataFrame
) -> tuple[float | None, str]:
    """The volume that a sample's counts came from, and how it was found or why there is none.

    `frames` are its searched ones, with their `volume_ml`. `holograms` are how many each run has.
    """
    diluted = f", diluted {sampling.dilution:g} times." if sampling.dilution != 1 else "."
    if sampling.dilution < 1:
        diluted = f", concentrated {1 / sampling.dilution:g} times. For a 1:10 dilution, give 10."
    if frames.empty:
        return None, "There are no concentrations, because no frame has been searched: detect it."
    if sampling.pumped_ml is not None:
        volume_ml = sampling.pumped_ml
        if len(frames) < sum(holograms):
            volume_ml *= searched_share(
                [own.to_numpy() for _, own in frames.groupby("run_id").step],
                sum(holograms),
                len(holograms),
                objects.groupby("event").transit_frames.median(),
            )
        return (
            volume_ml,
            f"They are from {volume_ml:.4g} mL of the {sampling.pumped_ml:g} pumped{diluted}",
        )
    if (depth_um := sampling.chamber_depth_um) is None:
        return None, Note(
            "There are no concentrations, because the volume is unknown: give the chamber's depth "
            "or the pumped volume.",
            "chamber_depth_um",
            "pumped_ml",
        )
    if (narrowest := (frames.far_um - frames.near_um).min()) < depth_um * (1 - 1e-9):
        return None, Note(
            f"There are no concentrations, because the searched range of {narrowest:g} µm is "
            f"narrower than the chamber's {depth_um:g} µm: detect again over the whole chamber.",
            action="detect",
        )
    volume_ml = frames.volume_ml.sum()
    return (
        volume_ml,
        f"They are from {counted(len(frames), 'frame')} of a chamber {depth_um:g} µm deep: "
        f"{volume_ml:.4g} mL{diluted}",
    )
