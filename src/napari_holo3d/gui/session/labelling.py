"""Labelling from the keyboard, and the model that learns meanwhile."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd
from psygnal import Signal

from napari_holo3d.data.labels import each_of, is_set_aside
from napari_holo3d.data.project import Project
from napari_holo3d.errors import InputError
from napari_holo3d.gui.session.learning import STARTER, Learning
from napari_holo3d.gui.session.state import State
from napari_holo3d.learn.model import load_model
from napari_holo3d.progress import Progress

if TYPE_CHECKING:
    from napari_holo3d.workflows.assistant import Advice, Assistant

_STEPS_BACK = 500
_LABELS_A_CURVE = 10


class Labelling:
    """The Label step. After each label it moves on: in the gallery, to a proposal, or by frame.

    Attributes
    ----------
    assistant, advice : set while the model learns from each label.
    following : set by the gallery while it leads, to give the object after some others.
    """

    advice_changed = Signal()

    def __init__(self, state: State, learning: Learning) -> None:
        self._state, self._jobs, self._learning = state, state.jobs, learning
        self._lane = state.jobs.lane()
        self.assistant: Assistant | None = None
        self.advice: Advice | None = None
        self.following: Callable[[list[str]], str | None] | None = None
        self._trail: deque[list[str]] = deque(maxlen=_STEPS_BACK)
        self._passed: set[str] = set()
        self._edits = 0
        self._learned_from: object = None
        state.project_left.connect(self._start_over)
        state.objects_changed.connect(self._follow_labels)

    def label(self, position: int) -> None:
        """Give the selection the class at this position."""
        if position < len(classes := self._state.classes):
            name = classes[position].name
            self._edit(
                lambda project, ids: project.labels.set(each_of(ids, name), self._picked(ids))
            )

    def clear(self) -> None:
        self._edit(lambda project, ids: project.set_label(ids, None), move_on=False)

    def accept(self) -> None:
        """Make the prediction that is shown the label."""

        def edit(project: Project, ids: list[str]) -> None:
            guesses = self.with_guesses(self._state.selected).set_index("object_id").prediction
            if guesses.isna().any():
                raise InputError(
                    "There is no prediction to accept: classify, or learn as you label."
                )
            project.labels.set(guesses.to_dict(), self._picked(ids))

        self._edit(edit)

    def count_cells(self, cells: int) -> None:
        self._edit(
            lambda project, ids: project.labels.set_cell_count(ids, cells, self._picked(ids))
        )

    def mark_unsure(self) -> None:
        self._edit(lambda project, ids: project.labels.set_unsure(ids))

    def skip(self) -> None:
        """Go to the next object, leaving the selection as it is."""
        state = self._state
        with self._jobs.reporting():
            here = state.selection
            self._passed.update(here)
            proposals = self.advice.proposals if self.advice else []
            if self.following:
                following = self.following(here)
            else:
                following = next((each for each in proposals if each not in self._passed), None)
                following = following or state.need_project().labels.next_waiting(
                    here[-1] if here else None
                )
            if here:
                self._trail.append(here)
            state.select([] if following is None else [following])
            if following is None and state.object_count:
                self._jobs.say("That was the last object.")

    def go_back(self) -> None:
        if self._trail:
            self._state.select(self._trail.pop())

    def with_guesses(self, objects: pd.DataFrame) -> pd.DataFrame:
        """Rows of the object table, with the learner's predictions in place of stored ones."""
        if self.advice is None or self.advice.guesses.empty or objects.empty:
            return objects
        guesses = self.advice.guesses.reindex(objects.object_id)
        return objects.assign(
            prediction_stale=False, **{name: guesses[name].array for name in guesses}
        )

    def set_learning(self, wanted: bool) -> None:
        """Learn on the features of the model chosen under Classify, or else the starter's."""
        self._start_over()
        if not wanted:
            return

        def work(progress: Progress) -> "Assistant":
            from napari_holo3d.workflows.assistant import Assistant  # scikit-learn takes a second

            return Assistant(project, model or load_model(STARTER), progress)

        def done(assistant: "Assistant") -> None:
            self.assistant = assistant
            self._jobs.say(f"Learning from your labels, on the features of {assistant.model.name}.")
            self.relearn()

        with self._jobs.reporting():
            project, model = self._state.need_project(), self._learning.model
            self._jobs.start("Looking at every object", work, done)

    def relearn(self) -> None:
        if (assistant := self.assistant) is None:
            return
        with_curve = self.advice is None or self._edits % _LABELS_A_CURVE == 0

        def done(advice: "Advice") -> None:
            self.advice = (
                advice
                if with_curve or not self.advice
                else replace(advice, curve=self.advice.curve)
            )
            self.advice_changed.emit()

        self._lane.submit_latest(lambda: assistant.advise(with_curve), done)

    def _follow_labels(self) -> None:
        """Undo, a renamed class or another program changes them as much as a key does."""
        if (labels := (self._state.classes, self._state.counts)) != self._learned_from:
            self._learned_from = labels
            self.relearn()

    def _picked(self, ids: list[str]) -> bool:
        """Objects from the gallery, and proposals not set aside, are no random sample."""
        return bool(self.following or (self.assistant and not all(map(is_set_aside, ids))))

    def _edit(self, edit: Callable[[Project, list[str]], None], move_on: bool = True) -> None:
        state = self._state
        with self._jobs.reporting():
            ids = state.need_selection()
            edit(state.need_project(), ids)
            self._edits += 1
            if self._jobs.notice.is_error:
                self._jobs.say("")
            self.skip() if move_on else state.refresh()

    def _start_over(self) -> None:
        self._lane.drop_results()
        self.assistant = self.advice = None
        self._passed.clear()
        self.advice_changed.emit()
