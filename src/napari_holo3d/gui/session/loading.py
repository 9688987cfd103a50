"""Choosing holograms, and opening them or a project."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from psygnal import Signal

from napari_holo3d.data.files import unused_path
from napari_holo3d.data.formats import Stack
from napari_holo3d.data.frames import Frames, open_frames
from napari_holo3d.data.store.classes import check_class_names
from napari_holo3d.data.store.project import Project, is_project
from napari_holo3d.errors import InputError
from napari_holo3d.gui.metadata import METADATA_KEY
from napari_holo3d.gui.session import sources
from napari_holo3d.gui.session.opening import (
    OpenedProject,
    open_experiment,
    open_with_new_crops,
    reopen_run,
    share_optics,
)
from napari_holo3d.gui.session.sources import Source
from napari_holo3d.gui.session.state import State
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import RunSettings
from napari_holo3d.workflows.merging import agreement_of, merge_projects
from napari_holo3d.workflows.recordings import projects
from napari_holo3d.workflows.recordings.experiments import split_into_runs
from napari_holo3d.workflows.recordings.recording import Recording
from napari_holo3d.workflows.recordings.renewing import converted_depth
from napari_holo3d.workflows.recordings.runs import Run, attach_run


class Loading:
    """The Load step.

    Attributes
    ----------
    source : the chosen holograms, which may not be open yet.
    is_waiting : whether they have yet to be opened.
    settings, settings_origin : what the form should show, and where its optics came from.
    folder : where the project is, or will be made.
    run_id : the open project's run that was asked for, even if its frames are missing.
    """

    chosen = Signal()
    source_changed = Signal()
    settings_changed = Signal()
    optics_recorded = Signal(dict)
    compared = Signal(list, int)

    def __init__(self, state: State) -> None:
        self._state, self._jobs = state, state.jobs
        self.source: Source | None = None
        self.settings: RunSettings | None = None
        self.settings_origin = ""
        self.folder: Path | None = None
        self.run_id: int | None = None
        self._users_folder: Path | None = None
        self.is_waiting = False
        self._range_um: tuple[float, float] | None = None

    def choose_paths(
        self,
        paths: Sequence[Path],
        settings: RunSettings | None = None,
        range_um: tuple[float, float] | None = None,
        folder: Path | None = None,
    ) -> None:
        """Open a project, or choose files and folders. With `settings` they open at once."""
        if len(paths) == 1 and is_project(paths[0]):
            self.open_project(paths[0], range_um=range_um)
            return
        if folder is not None:
            self.set_folder(folder)
        whole = (paths[0] if len(paths) == 1 else paths[0].parent).expanduser().absolute()
        wanted, current = self._users_folder, self._state.project

        def work(_: Progress) -> tuple[Source, Path, RunSettings | None, dict[str, float]]:
            frames = open_frames(paths)
            source = Source(whole.name, frames, sources.first_readable(frames))
            target = wanted or sources.own_project(frames, whole, current)
            return source, target, sources.stored_settings(target, frames), frames.recorded_optics

        def done(result: tuple[Source, Path, RunSettings | None, dict[str, float]]) -> None:
            source, target, stored, recorded = result
            self._take(source, target, range_um)
            if settings is not None:
                self.open(settings, "the command line")
            elif stored is not None:
                self.open(stored, "the project", keep=True)
            elif recorded:
                self.optics_recorded.emit(recorded)

        self._jobs.start("Reading the holograms", work, done)

    def choose_layer(self, layer: Any) -> None:
        """Choose an Image layer's frames. Sample data brings its optics."""
        data = layer.data[0] if layer.multiscale else layer.data
        name, facts = layer.name, layer.metadata.get(METADATA_KEY, {})

        def work(_: Progress) -> Source:
            frames = Stack(data)
            return Source(name, frames, frames[0], layer)

        def done(source: Source) -> None:
            # A layer's name says too little to tell whether an earlier project is its own.
            target = self._users_folder or unused_path(sources.suggested_folder(name))
            self._take(source, target, facts.get("z_range_um"))
            if "settings" in facts:
                self.offer_settings(facts["settings"], "the simulation")
                self._jobs.say("The sample brings its own optics: press Open.")

        self._jobs.start("Reading the layer", work, done)

    def offer_settings(self, settings: RunSettings, origin: str) -> None:
        self.settings, self.settings_origin = settings, origin
        self.settings_changed.emit()

    def set_folder(self, folder: Path | None) -> None:
        """Choose the project folder, for the next holograms that are opened and no later ones."""
        self.folder = self._users_folder = folder
        self.source_changed.emit()

    @property
    def can_add(self) -> bool:
        """Whether the chosen holograms would go to another project than the open one."""
        project = self._state.project
        return project is not None and self.is_waiting and self.folder != project.folder

    def open(
        self,
        settings: RunSettings,
        origin: str,
        crop_px: int | None = None,
        add: bool = False,
        keep: bool = False,
        classes: Mapping[str, int | None] | None = None,
    ) -> None:
        """Open the chosen holograms, or give the open ones new settings.

        With `add` they join the open project. With `keep`, of several runs only the new ones take
        these settings. `crop_px` and `classes` are for a project that is new.
        """
        source, range_um = self.source, self._range_um
        folder = self._state.need_project().folder if add else self.folder
        self.offer_settings(settings, origin)

        def work(progress: Progress) -> OpenedProject:
            if source is None:
                raise InputError("No holograms are chosen: drop them here, or choose a folder.")
            if folder is None:
                raise InputError("The project needs a folder: choose one.")
            frames, is_new = source.frames, not is_project(folder)
            runs = split_into_runs(frames, settings) if isinstance(frames, Frames) else {}
            recording = None if len(runs) > 1 else Recording(frames, settings, progress)
            check_class_names(classes or ())

            def attach(project: Project) -> OpenedProject:
                if is_new and classes:
                    project.class_list.set_named(classes)
                if recording is None:
                    return open_experiment(project, runs, settings, keep, progress)
                return open_with_new_crops(attach_run(project, recording, progress), progress)

            return self._within(folder, attach, crop_px if is_new else None)

        def done(opened: OpenedProject) -> None:
            # Of an experiment, the form goes on to stand for the run in view.
            (self._resume if opened.notes else self._show)(opened, range_um)

        self._jobs.start("Opening", work, done)

    def share_optics(self, settings: RunSettings) -> None:
        """Give every run of the open project these optics."""
        self._change_runs(
            "Changing the optics",
            lambda project, progress: share_optics(project, settings, progress),
        )

    def open_project(
        self, path: Path, run_id: int | None = None, range_um: tuple[float, float] | None = None
    ) -> None:
        """Open a project on one of its runs: by default the latest that has frames."""

        def work(progress: Progress) -> OpenedProject:
            if not is_project(path):
                raise InputError(f"{path} is not a Holo3D project: choose a project's folder.")
            return self._within(path, lambda project: reopen_run(project, run_id, progress))

        self._jobs.start("Opening the project", work, lambda opened: self._resume(opened, range_um))

    def relink(self, folder: Path) -> None:
        """Point the open project at raw frames that have moved."""
        self._change_runs(
            "Finding the frames",
            lambda project, progress: [projects.relink(project, folder, progress)],
        )

    def merge(self, other: Path) -> None:
        """Bring another project's work into the open one, and say how far the two agree."""

        def work(project: Project, progress: Progress) -> list[str]:
            summary = merge_projects(project, [other], progress)
            self._jobs.post(self.compare)
            return [str(summary), *summary.notes]

        self._change_runs("Merging", work)

    def compare(self) -> None:
        with self._jobs.reporting():
            project = self._state.need_project()
            self.compared.emit(agreement_of(project), project.merges.dispute_count())

    def remove_run(self, run_id: int) -> None:
        """Take a run out of the open project, which is backed up first."""
        self._change_runs(
            "Removing the run",
            lambda project, progress: [projects.remove_run(project, run_id, progress)],
        )

    def _change_runs(self, title: str, change: Callable[[Project, Progress], list[str]]) -> None:
        """Change the open project, then show it afresh with the sentences that `change` gives."""

        def work(project: Project, progress: Progress) -> tuple[list[str], OpenedProject]:
            sentences = change(project, progress)
            # The change is made, so the view must follow it even if Cancel is pressed.
            return sentences, reopen_run(project, self.run_id, silent)

        def done(result: tuple[list[str], OpenedProject]) -> None:
            self._resume(result[1], None, result[0])

        with self._jobs.reporting():
            self._jobs.start(title, partial(work, self._state.need_project()), done)

    def _resume(
        self, opened: OpenedProject, range_um: tuple[float, float] | None, notes: Sequence[str] = ()
    ) -> None:
        self.source, self._range_um = opened.source, None
        if opened.run is not None:
            self.offer_settings(opened.run.recording.settings, "the project")
        self._show(opened, range_um, notes)

    def _take(self, source: Source, folder: Path, range_um: tuple[float, float] | None) -> None:
        self.source, self.folder, self._range_um = source, folder, range_um
        self.is_waiting = True
        self.source_changed.emit()
        self.chosen.emit()
        if self.settings is not None:
            # Optics usually carry over to the next run. Its background does not.
            kept = replace(self.settings, background=(), background_level=None)
            self.offer_settings(kept, "the previous holograms")
        self._jobs.say("Give the optics, then press Open.")

    def _within(
        self, folder: Path, work: Callable[[Project], OpenedProject], crop_px: int | None = None
    ) -> OpenedProject:
        """Do `work` in a project, which is not left open if that fails."""
        current = self._state.project
        if current is not None and current.folder == folder.expanduser().resolve():
            return work(current)
        project = Project.open_or_create(folder, crop_px)
        try:
            return work(project)
        except Exception:
            project.close()
            raise

    def _range_of_others(self, run: Run) -> tuple[float, float] | None:
        """The range in view, or else the one last searched, of a run with the same instrument."""
        state, own = self._state, run.recording.settings
        ranges = [(each.settings, each.z_range_um) for each in run.project.runs.all()]
        known = [r for s, r in ranges if r and (s.optics, s.geometry) == (own.optics, own.geometry)]
        if state.run and state.project is run.project and not state.is_range_guessed:
            shown = state.run.recording.settings
            if (shown.optics, shown.geometry) == (own.optics, own.geometry):
                return state.range_um
        return known[-1] if known else None

    def _show(
        self, opened: OpenedProject, range_um: tuple[float, float] | None, notes: Sequence[str] = ()
    ) -> None:
        state, project, run = self._state, opened.project, opened.run
        if run is not None:
            range_um = range_um or project.runs.get(run.run_id).z_range_um
            if state.run and state.project is project and state.run.run_id == run.run_id:
                old, new = state.run.recording.settings, run.recording.settings
                near, far = sorted(converted_depth(z_um, old, new) for z_um in state.range_um)
                is_kept = old.geometry.kind == new.geometry.kind and not state.is_range_guessed
                range_um = (near, far) if is_kept else None
            else:
                range_um = range_um or self._range_of_others(run)
        self.folder, self._users_folder, self.is_waiting = project.folder, None, False
        self.run_id = opened.run_id
        self._jobs.say(
            *notes,
            *opened.notes,
            *([opened.problem] if run is None or opened.problem else run.recording.notes),
            is_error=bool(opened.problem),
        )
        near, far = range_um or (sources.guessed_range(run.recording) if run else state.range_um)
        state.show(project, run, (near, far), is_guess=range_um is None)
        self.source_changed.emit()
