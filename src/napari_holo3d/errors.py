"""The errors that users see."""

import re


class InputError(ValueError):
    """A problem that the user can put right. One sentence names the cause and the remedy."""


class UnreadableFrameError(InputError):
    """One frame is damaged or does not belong in its run. A batch names it and goes on."""


class UnknownContrastError(InputError):
    """A phase or a class was asked of frames that have lost the scale of their contrast."""

    def __init__(
        self,
        message: str = "The frames are background-subtracted, so their phase and class are "
        "unknown: give the grey level that was subtracted as the background level "
        "(--background-level).",
    ) -> None:
        super().__init__(message)


class Cancelled(Exception):
    """The user stopped a job. A progress callback raises it."""


def sentence_for(error: Exception) -> str | None:
    """What to tell a user whose input or machine caused an error. None if it is a bug of ours."""
    if isinstance(error, InputError):
        return str(error)
    # Torch reports a failed allocation as a RuntimeError.
    if isinstance(error, MemoryError) or re.search("out of memory|allocate memory", str(error)):
        return "There is not enough memory for that: close other programs and try again."
    if isinstance(error, OSError):
        return f"{error}: check the path, its permissions and the free disk space."
    return None
