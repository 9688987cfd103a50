"""The volume of water that a count came from."""

import numpy as np
import pandas as pd

from napari_holo3d.analysis.motion.coverage import searched_share
from napari_holo3d.data.store.project import Project
from napari_holo3d.errors import Note
from napari_holo3d.specs import Sampling
from napari_holo3d.wording import counted

_UM3_PER_ML = 1e12


def sampled_volume_ml(
    project: Project, frames: pd.DataFrame, sampling: Sampling, objects: pd.DataFrame
) -> tuple[float | None, str]:
    """The volume that the counts came from, and how it was found or why there is none."""
    diluted = f", diluted {sampling.dilution:g} times." if sampling.dilution != 1 else "."
    if sampling.dilution < 1:
        diluted = f", concentrated {1 / sampling.dilution:g} times. For a 1:10 dilution, give 10."
    if sampling.pumped_ml is not None:
        volume_ml = sampling.pumped_ml
        if len(frames) < sum(sizes := project.runs.hologram_counts()):
            volume_ml *= searched_share(
                [own.to_numpy() for _, own in frames.groupby("run_id").step],
                sum(sizes),
                len(sizes),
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
        return None, (
            f"There are no concentrations, because the searched range of {narrowest:g} µm is "
            f"narrower than the chamber's {depth_um:g} µm: detect again over the whole chamber."
        )
    volume_ml = 0.0
    for (run_id, near_um, far_um), own in frames.groupby(["run_id", "near_um", "far_um"]):
        settings = project.runs.get(run_id).settings
        # A point source sees a frustum. The chamber is taken to be in the middle of the range.
        depths_um = (near_um + far_um) / 2 + depth_um * np.array([-0.5, 0, 0.5])
        area_um2 = np.average(
            [settings.optics_at(z).pixel_um ** 2 for z in depths_um], weights=(1, 4, 1)
        )
        volume_ml += (own.height_px * own.width_px).sum() * area_um2 * depth_um / _UM3_PER_ML
    return (
        volume_ml,
        f"They are from {counted(len(frames), 'frame')} of a chamber {depth_um:g} µm deep: "
        f"{volume_ml:.4g} mL{diluted}",
    )
