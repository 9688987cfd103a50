"""The errors and notes that users see. They name settings, and never command-line flags."""

import re
from typing import Self


class Note(str):
    """A sentence for the user that knows which settings it concerns.

    Parameters
    ----------
    text : str
        The sentence, in words that suit the viewer, the command line and Python alike.
    *settings : str
        The settings' Python names. The command line adds their flags to the sentence.
    action : str, optional
        The name of a remedy that is no setting, such as "classify". The viewer has a button for
        it, as it has for the settings.

    Examples
    --------
    >>> Note("Give the pumped volume.", "pumped_ml").settings
    ('pumped_ml',)
    """

    settings: tuple[str, ...]
    action: str

    def __new__(cls, text: str, *settings: str, action: str = "") -> Self:
        note = super().__new__(cls, text)
        note.settings, note.action = settings, action
        return note


class InputError(ValueError):
    """A problem that the user can put right.

    Examples
    --------
    >>> from napari_holo3d import open_frames
    >>> try:
    ...     open_frames("nowhere")
    ... except InputError as error:
    ...     print(error)
    nowhere does not exist: check the path.
    """

    def __init__(self, message: str, *settings: str, action: str = "") -> None:
        super().__init__(message)
        self.note = Note(message, *settings, action=action)


class UnreadableFrameError(InputError):
    """One frame is damaged or does not belong in its run. A batch names it and goes on."""


class UnknownContrastError(InputError):
    """A phase or a class was asked of frames that have lost the scale of their contrast."""

    def __init__(
        self,
        message: str = "The frames are background-subtracted, so their phase and class are "
        "unknown: give the grey level that was subtracted as the background level.",
    ) -> None:
        super().__init__(message, "background_level")


class Cancelled(Exception):
    """The user stopped a job. A progress callback raises it.

    Examples
    --------
    >>> from napari_holo3d import workflows
    >>> def stop(done, total, activity):
    ...     raise Cancelled
    >>> workflows.track_project(project, progress=stop)
    Traceback (most recent call last):
    napari_holo3d.errors.Cancelled
    """


def sentence_for(error: Exception) -> str | None:
    """What to tell a user whose input or machine caused an error.

    Parameters
    ----------
    error : Exception
        Any error.

    Returns
    -------
    str or None
        One sentence, or None if the error is a bug of ours.

    Examples
    --------
    >>> sentence_for(InputError("Give a depth.")), sentence_for(KeyError())
    ('Give a depth.', None)
    """
    if isinstance(error, InputError):
        return error.note
    # Torch reports a failed allocation as a RuntimeError.
    if isinstance(error, MemoryError) or re.search("out of memory|allocate memory", str(error)):
        return "There is not enough memory for that: close other programs and try again."
    if isinstance(error, OSError):
        return f"{error}: check the path, its permissions and the free disk space."
    return None
