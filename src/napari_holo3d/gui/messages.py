"""What the panel has to tell the user, step by step."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from psygnal import Signal


@dataclass(eq=False)
class Message:
    """One note or error. `text` may be a `Note`, which names its remedies."""

    text: str
    is_error: bool
    step: str
    is_unread: bool


class Messages:
    """Each step keeps the notes of its latest action, until they are dismissed or outdated.

    Attributes
    ----------
    all : the oldest first.
    latest : those that were said last, for a caller that may have to withdraw them.
    step_in_view : its title.
    """

    changed = Signal()

    def __init__(self) -> None:
        self.all: list[Message] = []
        self.latest: list[Message] = []
        self.step_in_view = "Load"
        self._job_step: str | None = None

    @property
    def step(self) -> str:
        """The step that is speaking: the one that started a job, or else the one in view."""
        return self._job_step or self.step_in_view

    def say(self, texts: Iterable[str], is_error: bool = False, step: str | None = None) -> None:
        """Replace a step's notes. An error leaves them, since the action changed nothing.

        Earlier errors go too, but not that of another step's job, which nobody has attended to.
        """
        step = step or self.step

        def is_replaced(old: Message) -> bool:
            if old.is_error:
                return old.step == step or not old.is_unread
            return old.step == step and not is_error

        self.latest = [
            Message(text, is_error, step, step != self.step_in_view)
            for text in dict.fromkeys(texts)
            if text
        ]
        self._keep([*(each for each in self.all if not is_replaced(each)), *self.latest])

    def withdraw(self, messages: Iterable[Message]) -> None:
        gone = set(messages)
        self._keep([each for each in self.all if each not in gone])

    def keep_only_latest(self) -> None:
        self._keep([each for each in self.all if each in self.latest])

    def show_step(self, step: str) -> None:
        """A job that leads on to another step, as opening does, takes its notes along."""
        self.step_in_view = step
        if self._job_step is not None:
            self._job_step = step
            for each in self.latest:
                each.step = step
        for each in self.all:
            each.is_unread &= each.step != step
        self.changed.emit()

    @contextmanager
    def from_job_of(self, step: str) -> Iterator[None]:
        """A block in which a job tells its outcome, wherever the user has gone meanwhile."""
        self._job_step, self.latest = step, []
        try:
            yield
        finally:
            self._job_step = None

    def _keep(self, messages: list[Message]) -> None:
        if messages != self.all:
            self.all = messages
            self.changed.emit()
