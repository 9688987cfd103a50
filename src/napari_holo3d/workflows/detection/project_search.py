"""Searching all of a project's runs in one job."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from napari_holo3d.data.store.project import Project, locked
from napari_holo3d.errors import InputError
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import DepthRange, DetectionLimits
from napari_holo3d.wording import with_names
from napari_holo3d.workflows.detection.run_search import DetectionSummary, detect_run
from napari_holo3d.workflows.recordings.runs import open_run

_STEPS_A_RUN = 100


def detect_project(
    project: Project,
    z_range_um: Iterable[float],
    progress: Progress = silent,
    limits: DetectionLimits | None = None,
) -> DetectionSummary:
    """`detect_run` for every run. One that can't be searched gets a note, and the rest go on."""
    z_range, summary = DepthRange.of(z_range_um), DetectionSummary()
    notes: dict[str, list[str]] = {}
    reached = 0

    def show(at: int, done: int, total: int, activity: str) -> None:
        nonlocal reached
        share = done / total if total and activity == "Detecting" else 0
        reached = max(reached, round((at + share) * _STEPS_A_RUN))
        progress(reached, len(records) * _STEPS_A_RUN, f"Run {at + 1} of {len(records)}")

    with locked(project.folder, progress):
        records = [each for each in project.runs.all() if each.frame_count]
        for at, record in enumerate(records):
            try:
                run = open_run(project, record.run_id, shown := partial(show, at))
                own = detect_run(run, z_range, progress=shown, limits=limits)
            except InputError as error:
                if len(records) == 1:
                    raise
                own = DetectionSummary(skipped=record.frame_count, notes=[f"Not searched: {error}"])
            summary, notes[record.name] = summary + own, own.notes
    return replace(summary, notes=with_names(notes))
