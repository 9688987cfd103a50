"""How long jobs report progress, and how they are cancelled."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[int, int, str], None]
"""Called with (steps done, steps in all, the activity). It raises `Cancelled` to stop the job."""


def silent(done: int, total: int, activity: str) -> None:
    """The `Progress` that shows nothing and never cancels."""


def holding(progress: Progress, done: int, total: int, activity: str) -> Progress:
    """The `Progress` for one step of a job. It can cancel, but the bar stays where it is."""
    return lambda *_: progress(done, total, activity)
