"""Labelling from the keyboard, and the model that learns meanwhile."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd
from psygnal import Signal

from napari_holo3d.data.store.project import Project
from napari_holo3d.errors import InputError, Note
from napari_holo3d.gui.session.learning import STARTER, Learning
from napari_holo3d.gui.session.state import State
from napari_holo3d.learn.model import load_model
from napari_holo3d.progress import Progress
from napari_holo3d.wording import counted
from napari_holo3d.workflows.counting.random_sample import draw_sample

if TYPE_CHECKING:
    from napari_holo3d.workflows.classification.assistant import Advice, Assistant

_STEPS_BACK = 500
_LABELS_A_CURVE = 10


class Labelling:
    """The Label step. After each label it moves on to the next object.

    That is the next in the gallery, else of a random sample, else of the proposals, else by frame.

    Attributes
    ----------
    assistant, advice : set while the model learns from each label.
    drawn : the objects of a random sample that are still to be shown, and the one on show.
    following : set by the gallery while it leads, to give the object after some others.
    """

    advice_changed = Signal()
    drawn_changed = Signal()

    def __init__(self, state: State, learning: Learning) -> None:
        self._state, self._jobs, self._learning = state, state.jobs, learning
        self._queue, self._looks = state.jobs.task_queue(), state.jobs.task_queue()
        self.assistant: Assistant | None = None
        self.advice: Advice | None = None
        self.following: Callable[[list[str]], str | None] | None = None
        self.drawn: list[str] = []
        self._trail: deque[list[str]] = deque(maxlen=_STEPS_BACK)
        self._passed: set[str] = set()
        self._edits, self._is_curve_due = 0, False
        self._learned_from: object = None
        state.project_left.connect(self._start_over)
        state.project_left.connect(self.end_sample)
        state.objects_changed.connect(self._follow_labels)
        state.selection_changed.connect(self._follow_selection)

    def label(self, position: int) -> None:
        """Give the selection the class at this position."""
        if position < len(classes := self._state.classes):
            name = classes[position].name
            self._edit(lambda project, ids: project.set_label(ids, name))

    def clear(self) -> None:
        self._edit(lambda project, ids: project.set_label(ids, None), move_on=False)

    def accept(self) -> None:
        """Make the prediction that is shown the label."""

        def edit(project: Project, ids: list[str]) -> None:
            guesses = self.with_guesses(self._state.selected).set_index("object_id").prediction
            if guesses.isna().any():
                raise self._no_prediction()
            project.labels.set(guesses.to_dict())

        self._edit(edit)

    def count_cells(self, cells: int) -> None:
        self._edit(lambda project, ids: project.labels.set_cell_count(ids, cells))

    def mark_unsure(self) -> None:
        self._edit(lambda project, ids: project.labels.set_unsure(ids))

    def skip(self) -> None:
        """Go to the next object, leaving the selection as it is."""
        state = self._state
        with self._jobs.reporting():
            here, in_sample = state.selection, bool(self.drawn and not self.following)
            self._passed.update(here)
            proposals = self.advice.proposals if self.advice else []
            if self.following:
                following = self.following(here)
            elif self.drawn:
                following = self._next_drawn(here)
            else:
                following = next((each for each in proposals if each not in self._passed), None)
                following = following or state.need_project().labels.next_waiting(
                    here[-1] if here else None
                )
            if here:
                self._trail.append(here)
            state.select([] if following is None else [following])
            if following is None and state.object_count and not in_sample:
                self._jobs.say("That was the last object.")

    def draw_sample(self) -> None:
        """Draw objects at random, and show them in turn."""

        def done(ids: list[str]) -> None:
            self.drawn, self.following = ids, None
            self._state.select(ids[:1])
            self.drawn_changed.emit()
            self._jobs.say(f"Drew {counted(len(ids), 'object')}: label each, or mark it unsure.")

        with self._jobs.reporting():
            project = self._state.need_project()
            self._jobs.start("Drawing", lambda shown: draw_sample(project, progress=shown), done)

    def end_sample(self) -> None:
        """Go back to the usual order. The next draw starts with those that are left."""
        self.drawn = []
        self.drawn_changed.emit()

    def go_back(self) -> None:
        if self._trail:
            self._state.select(self._trail.pop())

    def with_guesses(self, objects: pd.DataFrame) -> pd.DataFrame:
        """Rows of the object table, with any guesses of the learner in place of predictions."""
        if self.advice is None or self.advice.guesses.empty or objects.empty:
            return objects
        guesses = self.advice.guesses.reindex(objects.object_id).set_axis(objects.index)
        return objects.assign(
            prediction_stale=objects.prediction_stale & guesses.prediction.isna(),
            **{name: guesses[name].fillna(objects[name]) for name in guesses},
        )

    def set_learning(self, wanted: bool) -> None:
        """Learn on the features of the model chosen under Classify, or else the starter's."""
        self._start_over()
        if not wanted:
            return

        def work(progress: Progress) -> "Assistant":
            # scikit-learn takes a second to import.
            from napari_holo3d.workflows.classification.assistant import Assistant

            return Assistant(project, model or load_model(STARTER), progress, gradually=True)

        def done(assistant: "Assistant") -> None:
            self.assistant = assistant
            self._jobs.say(f"Learning from your labels, on the features of {assistant.model.name}.")
            self._look_further(True)

        with self._jobs.reporting():
            project, model = self._state.need_project(), self._learning.model
            self._jobs.start("Looking at objects", work, done)

    def relearn(self) -> None:
        if (assistant := self.assistant) is None:
            return
        self._is_curve_due |= self._edits % _LABELS_A_CURVE == 0
        with_curve, shown = self._is_curve_due, self._state.selection

        def work() -> "Advice":
            assistant.look_at(shown)
            return assistant.advise(with_curve)

        def done(advice: "Advice") -> None:
            self._is_curve_due &= not with_curve
            self.advice = (
                advice
                if with_curve or not self.advice
                else replace(advice, curve=self.advice.curve, measured=self.advice.measured)
            )
            self.advice_changed.emit()

        self._queue.submit_latest(work, done)

    def _look_further(self, has_more: bool) -> None:
        """The learner takes in the rest of the project in short steps, while the user labels."""
        if (assistant := self.assistant) is None:
            return
        self._is_curve_due |= not (self.advice and self.advice.measured)
        self.relearn()
        if has_more:
            self._looks.submit(assistant.look_further, self._look_further)

    def _follow_selection(self) -> None:
        """An object that the learner has not looked at gets its guess when it is selected."""
        guessed = self.advice.guesses.index if self.advice else []
        if len(guessed) and not all(each in guessed for each in self._state.selection):
            self.relearn()

    def _no_prediction(self) -> InputError:
        if self.assistant is None:
            return InputError(
                "There is no prediction to accept: classify, or learn as you label.", action="learn"
            )
        if self.advice is None or self.advice.guesses.empty:
            return InputError(
                "There is no prediction to accept yet: first label objects of two classes."
            )
        return InputError("There is no prediction to accept yet: wait until one is shown.")

    def _next_drawn(self, here: list[str]) -> str | None:
        """One that is skipped comes round again, since the sample ends at the first gap."""
        rows = self._state.need_project().select(self.drawn)
        waiting = set(rows.object_id[rows.label.isna() & ~rows.unsure])
        self.drawn = sorted((each for each in self.drawn if each in waiting), key=here.__contains__)
        self.drawn_changed.emit()
        if not self.drawn:
            self._jobs.say(Note("The random sample is labelled: count again.", action="count"))
        return next(iter(self.drawn), None)

    def _follow_labels(self) -> None:
        """Undo, a renamed class or another program changes them as much as a key does."""
        if (labels := (self._state.classes, self._state.counts)) != self._learned_from:
            self._learned_from = labels
            self.relearn()

    def _edit(self, edit: Callable[[Project, list[str]], None], move_on: bool = True) -> None:
        state = self._state
        with self._jobs.reporting():
            ids = state.need_selection()
            edit(state.need_project(), ids)
            self._edits += 1
            state.edited.emit()
            self._jobs.say(step="Label")
            self.skip() if move_on else state.refresh()

    def _start_over(self) -> None:
        self._queue.drop_results()
        self._looks.drop_results()
        self.assistant = self.advice = None
        self._passed.clear()
        self.advice_changed.emit()
