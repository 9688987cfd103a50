"""Work off the Qt thread. Results, progress and errors come back on it."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from psygnal import Signal
from superqt.utils import ensure_main_thread

from napari_holo3d.errors import Cancelled, InputError, sentence_for
from napari_holo3d.gui.messages import Messages
from napari_holo3d.progress import Progress

T = TypeVar("T")

_PROGRESS_INTERVAL_S = 0.1
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Notice:
    """All that was said of the latest action, as one text."""

    text: str = ""
    is_error: bool = False


@dataclass(frozen=True)
class Activity:
    """How far the running job is. `total` is 0 until the job has said."""

    title: str
    done: int = 0
    total: int = 0


def error_message(error: Exception) -> str:
    """Any error as one sentence."""
    if sentence := sentence_for(error):
        return sentence
    cause = (str(error).splitlines() or [""])[0].rstrip(".")
    _log.error("Unexpected error", exc_info=error)
    return f"That failed ({type(error).__name__}: {cause}), but your work is saved."


class TaskQueue:
    """One thread, which does its tasks in order. Make one with `Jobs.task_queue`."""

    def __init__(self, jobs: "Jobs") -> None:
        self._jobs = jobs
        self._thread = ThreadPoolExecutor(1, "holo3d")
        self._generation = self._oldest_wanted = 0
        self.pending = 0

    def submit(
        self,
        work: Callable[[], T],
        done: Callable[[T], object],
        always: Callable[[], object] | None = None,
        within: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> None:
        """Do `work`. Then, on the Qt thread, call `always`, and `done` if there is a result.

        Both are called, and any error is reported, inside the block that `within` gives.
        """
        self._generation += 1
        self.pending += 1
        generation = self._generation

        def deliver(outcome: Callable[[], object]) -> None:
            self.pending -= 1
            with within(), self._jobs.reporting():
                if always is not None:
                    always()
                if generation >= self._oldest_wanted:
                    outcome()

        def run() -> None:
            outcome: Callable[[], object]
            try:
                outcome = partial(done, work())
            except Exception as error:
                outcome = partial(self._jobs.report, error)
            self._jobs.post(partial(deliver, outcome))

        self._thread.submit(run)

    def submit_latest(self, work: Callable[[], T], done: Callable[[T], object]) -> None:
        """Like `submit`, but skipped if a newer task comes before this one starts.

        One that has started still delivers: otherwise nothing would show while a slider moves.
        """
        generation = self._generation + 1
        self.submit(
            lambda: [work()] if generation >= self._generation else [],
            lambda results: [done(result) for result in results],
        )

    def drop_results(self) -> None:
        """Discard the results of all that has been submitted so far."""
        self._oldest_wanted = self._generation + 1

    def finish(self) -> None:
        self._thread.shutdown()


class Jobs:
    """A session's threads: one long job at a time, and queues for short work beside it."""

    activity_changed = Signal()
    busy_changed = Signal()

    def __init__(self) -> None:
        self.activity: Activity | None = None
        self.notice, self.messages = Notice(), Messages()
        self._is_open = True
        self._cancel = threading.Event()
        self._queues: list[TaskQueue] = []
        self._long_jobs = self.task_queue()

    @property
    def busy(self) -> bool:
        """Whether a long job is running."""
        return self.activity is not None

    @property
    def idle(self) -> bool:
        """Whether all work, long and short, has been delivered."""
        return not any(queue.pending for queue in self._queues)

    def task_queue(self) -> TaskQueue:
        self._queues.append(TaskQueue(self))
        return self._queues[-1]

    def post(self, function: Callable[[], Any]) -> None:
        """Have the Qt thread call a function. A worker's calls arrive in order, until `close`."""
        self._call_if_open(function)

    @ensure_main_thread
    def _call_if_open(self, function: Callable[[], Any]) -> None:
        if self._is_open:
            function()

    def start(
        self,
        title: str,
        work: Callable[[Progress], T],
        done: Callable[[T], object],
        refresh: Callable[[], object] = lambda: None,
    ) -> bool:
        """Start a long job, unless one is running. `refresh` shows what it has stored so far."""
        if self.activity is not None:
            self.report(InputError("Another job is running: wait for it, or cancel it."))
            return False
        self._cancel.clear()
        self.say("")
        self._show(Activity(title))
        last_shown = 0.0

        def advance(activity: Activity) -> None:
            if activity != self.activity and not self._cancel.is_set():
                self._show(activity)
                with self.reporting():
                    refresh()

        def progress(steps: int, total: int, activity: str) -> None:
            nonlocal last_shown
            if self._cancel.is_set():
                raise Cancelled
            if time.monotonic() - last_shown > _PROGRESS_INTERVAL_S:
                last_shown = time.monotonic()
                self.post(partial(advance, Activity(activity, steps, total)))

        def end() -> None:
            self._show(None)
            refresh()

        in_its_step = partial(self.messages.from_job_of, self.messages.step)
        self._long_jobs.submit(partial(work, progress), done, end, in_its_step)
        return True

    def cancel(self) -> None:
        """Stop the long job at its next step."""
        self._cancel.set()
        if self.busy:
            self._show(Activity("Stopping"))

    def say(self, *sentences: str, is_error: bool = False, step: str | None = None) -> None:
        """Give each sentence a line in its step, in place of what that step last said."""
        self.notice = Notice(" ".join(sentences).strip(), is_error)
        self.messages.say(sentences, is_error, step)

    def report(self, error: Exception) -> None:
        if isinstance(error, Cancelled):
            self.say("Cancelled. What was finished is saved.")
        else:
            self.say(error_message(error), is_error=True)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """A block whose error becomes a sentence in the panel."""
        try:
            yield
        except Exception as error:
            self.report(error)

    def close(self) -> None:
        """Stop the long job, and wait until it and every queued edit are on disk."""
        self._is_open = False
        self._cancel.set()
        for queue in self._queues:
            queue.finish()

    def _show(self, activity: Activity | None) -> None:
        was_busy, self.activity = self.busy, activity
        self.activity_changed.emit()
        if self.busy != was_busy:
            self.busy_changed.emit()
