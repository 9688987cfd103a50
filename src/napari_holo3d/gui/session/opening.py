"""The part of opening a project that is done off the Qt thread."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from napari_holo3d.data.frames import Frames
from napari_holo3d.data.store.project import Project, locked
from napari_holo3d.errors import Cancelled, InputError, Note
from napari_holo3d.gui.session.sources import Source, first_readable
from napari_holo3d.progress import Progress
from napari_holo3d.specs import RunSettings
from napari_holo3d.wording import counted
from napari_holo3d.workflows.detection.run_search import add_runs
from napari_holo3d.workflows.recordings.given_settings import GivenSettings
from napari_holo3d.workflows.recordings.renewing import renew_crops
from napari_holo3d.workflows.recordings.runs import Run, open_run


@dataclass(frozen=True)
class OpenedProject:
    """A project to show. With a `run_id` and no `run`, `problem` says why that did not open."""

    project: Project
    run_id: int | None = None
    run: Run | None = None
    problem: str = ""
    source: Source | None = None
    notes: tuple[str, ...] = ()


def open_with_new_crops(run: Run, progress: Progress) -> OpenedProject:
    """Cut a run's outdated crops again. It has its new settings, so it opens even if cancelled."""
    opened = OpenedProject(run.project, run.run_id, run)
    try:
        renew_crops(run, progress)
    except Cancelled:
        return replace(opened, problem="Some crops still have the old optics: press Open again.")
    return opened


def open_experiment(
    project: Project,
    runs: Mapping[str, Frames],
    settings: RunSettings,
    keep: bool,
    progress: Progress,
) -> OpenedProject:
    """Add several runs, and open the first. With `keep`, known ones keep their own settings."""
    index = project.runs.index

    def given(frames: Frames) -> GivenSettings:
        is_kept = keep and index.match(index.identify(frames, progress)).run_ids
        return GivenSettings() if is_kept else GivenSettings.of(settings)

    run_ids, notes = _add(project, {n: (own, given(own)) for n, own in runs.items()}, progress)
    if not run_ids:
        raise InputError(" ".join(notes))
    opened = reopen_run(project, run_ids[0], progress)
    return replace(opened, notes=(f"Opened {counted(len(run_ids), 'run')}.", *notes))


def share_optics(project: Project, settings: RunSettings, progress: Progress) -> list[str]:
    """Give every run these optics and this geometry. Each keeps its background."""
    runs = {
        each.name: (
            project.runs.index.frames_of(each.run_id),
            GivenSettings.of(
                replace(each.settings, optics=settings.optics, geometry=settings.geometry)
            ),
        )
        for each in project.runs.all()
        if each.frame_count
    }
    run_ids, notes = _add(project, runs, progress)
    return [f"Gave these optics to {counted(len(run_ids), 'run')}.", *notes]


def _add(
    project: Project, runs: Mapping[str, tuple[Frames, GivenSettings]], progress: Progress
) -> tuple[list[int], list[str]]:
    notes: list[str] = []
    with locked(project.folder, progress):
        added, skipped = add_runs(project, runs, None, progress, notes.append)
        for run_id in added:
            if len(project.placements.outdated(run_id)):
                renew_crops(open_run(project, run_id, progress), progress)
    # The form shows the optics.
    notes = [each for each in dict.fromkeys(notes) if not each.startswith("Optics:")]
    return list(added), skipped.notes + notes


def reopen_run(project: Project, run_id: int | None, progress: Progress) -> OpenedProject:
    """Open one of a project's runs: failing that one, the latest that has frames."""
    runs = {each.run_id: each for each in project.runs.all() if each.frame_count}
    if not runs:
        return OpenedProject(project)
    record = runs[run_id if run_id in runs else max(runs)]
    try:
        run = open_run(project, record.run_id, progress)
    except InputError as error:
        problem = Note(f"{error} The crops can still be labelled.", action="relink")
        return OpenedProject(project, record.run_id, problem=problem)
    frames = run.recording.frames
    source = Source(record.name, frames, first_readable(frames))
    return replace(open_with_new_crops(run, progress), source=source)
