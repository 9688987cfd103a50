"""Following the folder that a camera is writing to."""

import threading
from functools import partial

from psygnal import Signal

from napari_holo3d.errors import Cancelled
from napari_holo3d.gui.session.learning import STARTER, Learning
from napari_holo3d.gui.session.state import State
from napari_holo3d.learn.model import load_model
from napari_holo3d.progress import Progress
from napari_holo3d.specs import DEFAULT_CLASSES, Sampling
from napari_holo3d.workflows.live import LiveUpdate, count_live


class Live:
    """The Live button.

    Attributes
    ----------
    latest : what it has found so far.
    history : at each update, the frames and the objects/mL with their interval.
    """

    changed = Signal()

    def __init__(self, state: State, learning: Learning) -> None:
        self._state, self._learning = state, learning
        self._stopping = threading.Event()
        self.is_running = False
        self.latest: LiveUpdate | None = None
        self.history: list[tuple[int, float, float, float]] = []
        state.opened.connect(self._forget)
        state.jobs.busy_changed.connect(self._end_with_job)

    def start(self, sampling: Sampling) -> None:
        """It classifies with the chosen model, or with the starter if the classes are TRC's."""
        state, jobs = self._state, self._state.jobs
        with jobs.reporting():
            run, range_um, chosen = state.need_run(), state.range_um, self._learning.model
            is_trc = [each.name for each in state.classes] == [c.name for c in DEFAULT_CLASSES]

            def work(progress: Progress) -> None:
                def stoppable(done: int, total: int, activity: str) -> None:
                    # Stop cancels only once, so that the last frames are still searched.
                    if activity.startswith("Waiting") and self._stopping.is_set():
                        raise Cancelled
                    progress(done, total, activity)

                model = chosen or (load_model(STARTER) if is_trc else None)
                count_live(
                    run,
                    range_um,
                    sampling,
                    model,
                    lambda each: jobs.post(partial(self._take, each)),
                    stoppable,
                    lambda grown: jobs.post(partial(state.show_newest, grown)),
                )

            if jobs.start("Following the folder", work, lambda _: None, state.refresh):
                self._stopping.clear()
                self.is_running = True
                self._forget()

    def stop(self) -> None:
        self._stopping.set()

    def _take(self, update: LiveUpdate) -> None:
        total, self.latest = update.summary.iloc[-1], update
        if total.per_ml >= 0:
            self.history.append(
                (update.counts.frames, total.per_ml, total.per_ml_low, total.per_ml_high)
            )
        self.changed.emit()

    def _forget(self) -> None:
        self.latest, self.history = None, []
        self.changed.emit()

    def _end_with_job(self) -> None:
        if self.is_running and not self._state.jobs.busy:
            self.is_running = False
            self.changed.emit()
