"""Counting a sample while the camera is still recording it."""

import math
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from napari_holo3d.errors import InputError, UnreadableFrameError
from napari_holo3d.learn.model import Model
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import DepthRange, Sampling
from napari_holo3d.workflows.bench.check import Check, check_recording
from napari_holo3d.workflows.classification.prediction import classify_objects
from napari_holo3d.workflows.counting.counts import SampleCounts, count_project
from napari_holo3d.workflows.detection.run_recovery import recovery_of
from napari_holo3d.workflows.detection.watching import WAITING, watch_folder
from napari_holo3d.workflows.recordings.runs import Run

# The check is made again each time that the run has this many times the frames.
_CHECK_GROWTH = 3
# A count goes through the whole project. Once that is slow, it gets only this share of the time.
_SLOW_COUNT_S, _COUNTING_SHARE = 0.5, 0.2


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
    turn: Callable[[Run], None] = lambda run: None,
) -> None:
    """Search, classify and count a run's new frames as they come, until `progress` cancels once.

    `turn` is given the run whenever it has grown, and `show` its counts, which may come less often.
    """
    project, z_range = run.project, DepthRange.of(z_range_um)
    check, checked_frames, newest_crop, due_at = Check([]), 0, 0, -math.inf
    uncounted: Run | None = None
    name = project.runs.get(run.run_id).sample
    if any(s.name == name and s.sampling(sampling).pumped_ml for s in project.samples.all()):
        raise InputError("The pumped volume is not known until the end: give the chamber's depth.")

    def take(grown: Run) -> None:
        nonlocal newest_crop, uncounted
        if model:
            ids, newest = project.placements.cut_since(newest_crop)
            objects = project.select(ids, columns=["object_id", "sample", "prediction"])
            is_own = objects["sample"] == project.runs.get(grown.run_id).sample
            if len(new := objects.object_id[is_own & objects.prediction.isna()]):
                classify_objects(project, model, new, progress)
            newest_crop = newest
        turn(uncounted := grown)
        if time.monotonic() >= due_at:
            count()

    def count() -> None:
        nonlocal check, checked_frames, due_at, uncounted
        grown, uncounted = uncounted, None
        if grown is None or project.runs.searched(grown.run_id).empty:
            return
        recovery = recovery_of(project, grown.run_id, progress, grown)
        if len(grown.frame_ids) >= _CHECK_GROWTH * checked_frames:
            check = check_recording(grown.recording, z_range, progress, recovery)
            checked_frames = len(grown.frame_ids)
        start = time.monotonic()
        counts = count_project(project, sampling, progress)
        spent_s = time.monotonic() - start
        due_at = start + (spent_s / _COUNTING_SHARE if spent_s > _SLOW_COUNT_S else 0)
        folder, summary = project.runs.get(grown.run_id).name, counts.summary
        own = next(each for each in counts.samples.values() if folder in each.sample.folders)
        show(LiveUpdate(grown, own, summary[summary["sample"] == own.sample.name], check))

    def catching_up(done: int, total: int, activity: str) -> None:
        progress(done, total, activity)
        if activity == WAITING and time.monotonic() >= due_at:
            with suppress(UnreadableFrameError):
                count()

    settings = run.recording.settings
    watch_folder(project, _folder_of(run), settings, z_range, math.inf, catching_up, on_search=take)
    count()


def _folder_of(run: Run) -> Path:
    frames = run.project.runs.frames(run.run_id)
    is_one_stack = len(frames) > 1 and frames.path.nunique() == 1
    if is_one_stack or len({path.parent for path in frames.path}) > 1:
        raise InputError(
            "These frames are one file, or are in several folders: open the folder that the "
            "camera writes its frames to."
        )
    return frames.path[0].parent
