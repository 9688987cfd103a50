"""What is open, which frame is in view, and which objects are selected."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import pandas as pd
from psygnal import Signal

from napari_holo3d.data.store.project import Project
from napari_holo3d.errors import InputError
from napari_holo3d.gui.jobs import Jobs
from napari_holo3d.specs import DepthRange, ObjectClass
from napari_holo3d.workflows.recordings.runs import Run, grown_run


class State:
    """A view of the project's object table, which is the truth. `refresh` reads it again.

    Attributes
    ----------
    run : None in a project of imported crops, or one whose frames have moved.
    objects : the table's rows for the frame in view.
    selected : the rows of the selected objects, which need not be in that frame.
    range_um : the depth range as the user gave it. The workflows refuse a reversed one.
    is_range_guessed : whether it is only a guess from the optics, which a found range may replace.
    edited : unlike `objects_changed`, it stays silent when only the frame in view has turned.
    """

    opened = Signal()
    project_left = Signal(Project)
    frame_changed = Signal()
    range_changed = Signal()
    objects_changed = Signal()
    edited = Signal()
    selection_changed = Signal()

    def __init__(self) -> None:
        self.jobs = Jobs()
        self._backups, self._growth = self.jobs.task_queue(), self.jobs.task_queue()
        self._may_have_grown = False
        self.project: Project | None = None
        self.run: Run | None = None
        self.frame_index = self._outside_changes = 0
        self.range_um, self.is_range_guessed = (0.0, 1.0), False
        self.classes: tuple[ObjectClass, ...] = ()
        self.counts: dict[str | None, int] = {}
        self.objects = self.selected = pd.DataFrame({"object_id": []})

    @property
    def selection(self) -> list[str]:
        return self.selected.object_id.tolist()

    @property
    def current(self) -> Any:
        """The row of the selected object, or None unless exactly one is selected."""
        return self.selected.iloc[0] if len(self.selected) == 1 else None

    @property
    def object_count(self) -> int:
        return sum(self.counts.values())

    def need_project(self) -> Project:
        if self.project is None:
            raise InputError(
                "No project is open: open holograms or a project under Load.", action="load"
            )
        return self.project

    def need_run(self) -> Run:
        if self.run is None:
            raise InputError("No holograms are open: open some under Load.", action="load")
        return self.run

    def need_selection(self) -> list[str]:
        if self.selected.empty:
            raise InputError("No object is selected: click one in the viewer.")
        return self.selection

    def show(
        self,
        project: Project,
        run: Run | None,
        range_um: tuple[float, float],
        is_guess: bool = False,
    ) -> None:
        """Turn to a project and one of its runs."""
        previous, self.project = self.project, project
        # Or the first look would take the project for changed, and drop a count that was just made.
        self._outside_changes = project.outside_changes()
        if not (run and self.run and previous is project and run.frame_ids == self.run.frame_ids):
            self.frame_index = 0
        self.run, self.range_um, self.is_range_guessed = run, range_um, is_guess
        self._growth.drop_results()
        self.jobs.messages.keep_only_latest()
        self._read([])
        self.opened.emit()
        self.range_changed.emit()
        self.frame_changed.emit()
        self.objects_changed.emit()
        self.edited.emit()
        self.selection_changed.emit()
        if previous not in (None, project):
            self.project_left.emit(previous)

    def show_frame(self, index: int) -> None:
        if self.run is not None and 0 <= index < len(self.run.frame_ids):
            self._turn_to(index, self.selection if index == self.frame_index else [])

    def show_newest(self, run: Run) -> None:
        """Take the open run with the frames that it has gained, and turn to the last."""
        self.run, self.frame_index = run, -1
        self._turn_to(len(run.frame_ids) - 1, [], edited=True)

    def select(self, object_ids: Iterable[str]) -> None:
        """Select objects, and turn to the frame that holds the first."""
        if self.project is None:
            return
        ids, index = list(object_ids), self.frame_index
        if self.run is not None:
            for frame_id in self.project.placements.frames_of(ids[:1]):
                if frame_id in self.run.frame_ids:
                    index = self.run.frame_ids.index(frame_id)
        self._turn_to(index, ids)

    def take_range(self, range_um: tuple[float, float]) -> None:
        """`set_range` for a range that needs no checking, which leaves the notice as it is."""
        self.range_um, self.is_range_guessed = range_um, False
        self.range_changed.emit()

    def set_range(self, near_um: float, far_um: float) -> None:
        self.take_range((near_um, far_um))
        with self.jobs.reporting():
            DepthRange.of(self.range_um)
            self.jobs.say("")

    def refresh(self) -> None:
        """Show what the project now holds."""
        self._turn_to(self.frame_index, self.selection, edited=True)

    def follow_other_programs(self) -> None:
        """Show what another program has changed in the project."""
        if self.project is not None:
            with self.jobs.reporting():
                if (seen := self.project.outside_changes()) != self._outside_changes:
                    self._outside_changes, self._may_have_grown = seen, True
                    self.refresh()
        # A job's result belongs to the run that it started with, so new frames wait for it.
        if self._may_have_grown and self.run and not (self.jobs.busy or self._growth.pending):
            self._may_have_grown = False
            self._growth.submit(partial(_grown, self.run), partial(self._take_grown, self.run))

    def back_up(self) -> None:
        """Back up the work so far, since a viewer may stay open for days."""
        if self.project is not None:
            self._backups.submit(self.project.back_up, lambda _: None)

    def _take_grown(self, old: Run, grown: Run | None) -> None:
        """The frame in view and the selection stay, since the user may be labelling."""
        if grown is None or self.run is not old:
            return
        if self.jobs.busy:
            self._may_have_grown = True
            return
        in_view = old.frame_ids[self.frame_index]
        self.run, self.frame_index = grown, -1
        index = grown.frame_ids.index(in_view) if in_view in grown.frame_ids else 0
        self._turn_to(index, self.selection)

    def _turn_to(self, index: int, object_ids: list[str], edited: bool = False) -> None:
        old_objects, old_counts, old_selection = self.objects, self.counts, self.selection
        turned, self.frame_index = index != self.frame_index, index
        self._read(object_ids)
        if turned:
            self.frame_changed.emit()
        edited, differs = edited or self.counts != old_counts, not self.objects.equals(old_objects)
        if edited or differs:
            self.objects_changed.emit()
        if edited or (differs and not turned):
            self.edited.emit()
        if self.selection != old_selection:
            self.selection_changed.emit()

    def _read(self, object_ids: list[str]) -> None:
        if (project := self.project) is None:
            return
        self.classes, self.counts = project.classes, project.labels.counts()
        if self.run is None:
            self.selected = project.select(object_ids)
            self.objects = self.selected.iloc[:0]
            return
        self.objects = project.select(frame_id=self.run.frame_ids[self.frame_index])
        self.selected = self.objects[self.objects.object_id.isin(object_ids)]
        if len(self.selected) < len(object_ids):
            self.selected = project.select(object_ids)


def _grown(run: Run) -> Run | None:
    """The run as it now is, if the project now holds more of its holograms."""
    holograms = run.project.runs.get(run.run_id).frame_count // run.recording.frames_each
    return grown_run(run) if holograms > len(run.frame_ids) else None
