"""Correcting what the detector took for one object, for several, or for an object at all."""

from collections.abc import Sequence

import pandas as pd
from psygnal import Signal

from napari_holo3d.errors import InputError
from napari_holo3d.gui.session.editing import Editing
from napari_holo3d.gui.session.labelling import Labelling
from napari_holo3d.gui.session.state import State
from napari_holo3d.wording import counted
from napari_holo3d.workflows.detection.reshaping import join_objects, split_object


class Corrections:
    """Each correction is one step to undo.

    Attributes
    ----------
    marks : `(y_px, x_px)` in each part of the object to split, or None unless a person is marking.
    moves_on : whether the next object is shown after one is rejected, as it is after a label.
    """

    marking_changed = Signal()

    def __init__(self, state: State, editing: Editing, labelling: Labelling) -> None:
        self._state, self._jobs = state, state.jobs
        self._editing, self._labelling = editing, labelling
        self.marks: list[tuple[float, float]] | None = None
        self.moves_on = True
        state.selection_changed.connect(self._stop_marking)
        state.opened.connect(self._stop_marking)

    def reject(self, object_ids: Sequence[str] | None = None) -> None:
        """Mark these as no objects, or else the selection and then move on."""
        state = self._state
        with self._jobs.reporting():
            ids = object_ids or state.need_selection()
            state.need_project().delete(ids)
            self._jobs.say(f"Marked {len(ids)} as not an object. Undo restores.")
            if self.moves_on and object_ids is None:
                state.edited.emit()
                self._labelling.skip()
        state.refresh()

    def join(self) -> None:
        def done(whole: str) -> None:
            self._state.select([whole])
            self._jobs.say(f"Joined {counted(len(ids), 'piece')} into one object.")

        with self._jobs.reporting():
            ids = self._state.need_selection()
            self._editing.queue(lambda run: join_objects(run, ids), done)

    def split(self) -> None:
        """Split the selected object between the marks, or with none at its necks."""

        def done(parts: list[str]) -> None:
            self._state.select(parts)
            text = f"Split into {counted(len(parts), 'object')}."
            self._jobs.say(text + f" Label each: the whole was {label}." * pd.notna(label))

        with self._jobs.reporting():
            object_id, points = self._need_one(), self.marks or None
            label = self._state.current.label
            self._editing.queue(lambda run: split_object(run, object_id, points), done)

    def toggle_marking(self) -> None:
        """Let a person click in each part of the selected object, or give that up."""
        if self.marks is not None:
            self._stop_marking()
            return
        with self._jobs.reporting():
            self._state.need_run()
            self._need_one()
            self.marks = []
            self._jobs.say("Click once in each part in the viewer, then press Split.")
        self.marking_changed.emit()

    def _need_one(self) -> str:
        object_id, *more = self._state.need_selection()
        if more:
            raise InputError("Several objects are selected: select the one to split.")
        return object_id

    def _stop_marking(self) -> None:
        if self.marks is not None:
            self.marks = None
            self.marking_changed.emit()
