"""The errors that users see."""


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
