"""Counting a sample while the camera is still recording it."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from napari_holo3d.errors import InputError
from napari_holo3d.learn.model import Model
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import DepthRange, Sampling
from napari_holo3d.workflows.bench.check import Check, check_recording
from napari_holo3d.workflows.classification.prediction import classify_objects
from napari_holo3d.workflows.counting.counts import SampleCounts, count_project
from napari_holo3d.workflows.detection.watching import watch_folder
from napari_holo3d.workflows.recordings.runs import Run

# The check is made again each time that the run has this many times the frames.
_CHECK_GROWTH = 3


@dataclass(frozen=True)
class LiveUpdate:
    """The run with its newest frames, its sample's counts and summary so far, and the check."""

    run: Run
    counts: SampleCounts
    summary: pd.DataFrame
    check: Check


def count_live(
    run: Run,
    z_range_um: Iterable[float],
    sampling: Sampling,
    model: Model | None,
    show: Callable[[LiveUpdate], None],
    progress: Progress = silent,
) -> None:
    """Search, classify and count a run's new frames as they come, until `progress` cancels once."""
    project, z_range = run.project, DepthRange.of(z_range_um)
    check, checked_frames = Check([]), 0
    name = project.runs.get(run.run_id).sample
    if any(s.name == name and s.sampling(sampling).pumped_ml for s in project.samples.all()):
        raise InputError("The pumped volume is not known until the end: give the chamber's depth.")

    def update(grown: Run) -> None:
        nonlocal check, checked_frames
        if grown.run_id not in project.runs.searched().run_id.to_numpy():
            return
        objects = project.objects
        objects = objects[objects["sample"] == project.runs.get(grown.run_id).sample]
        if model and len(new := objects.object_id[objects.prediction.isna()]):
            classify_objects(project, model, new, progress)
        if len(grown.frame_ids) >= _CHECK_GROWTH * checked_frames:
            check = check_recording(grown.recording, z_range, progress)
            checked_frames = len(grown.frame_ids)
        counts = count_project(project, sampling, progress)
        folder, summary = project.runs.get(grown.run_id).name, counts.summary
        own = next(each for each in counts.samples.values() if folder in each.sample.folders)
        show(LiveUpdate(grown, own, summary[summary["sample"] == own.sample.name], check))

    settings = run.recording.settings
    watch_folder(project, _folder_of(run), settings, z_range, math.inf, progress, on_search=update)


def _folder_of(run: Run) -> Path:
    frames = run.project.runs.frames(run.run_id)
    is_one_stack = len(frames) > 1 and frames.path.nunique() == 1
    if is_one_stack or len({path.parent for path in frames.path}) > 1:
        raise InputError(
            "These frames are one file, or are in several folders: open the folder that the "
            "camera writes its frames to."
        )
    return frames.path[0].parent
