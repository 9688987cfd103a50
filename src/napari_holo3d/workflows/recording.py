"""Frames together with the settings that turn them into fields."""

import threading
from collections import Counter
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from napari_holo3d.data.frames import Frames, open_frames
from napari_holo3d.data.image_files import Images
from napari_holo3d.errors import UnreadableFrameError
from napari_holo3d.optics.background import (
    checked_frame,
    estimate_illumination,
    is_subtracted,
    median_background,
)
from napari_holo3d.optics.refocus import Refocuser
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import RunSettings

BackgroundMethod = Literal["given", "median of the run", "estimated from each frame"]

# With fewer frames, objects would leave their mark on the median.
MIN_MEDIAN_FRAMES = 8
_MAX_MEDIAN_FRAMES = 31


class Recording:
    """A run's frames, each ready to refocus against the run's background. Threads may share one.

    Making one reads the background and tries a frame, so bad input fails here, before anything is
    stored.
    """

    def __init__(self, frames: Images, settings: RunSettings, progress: Progress = silent) -> None:
        self.frames, self.settings = frames, settings
        self._lock = threading.Lock()
        self._latest: tuple[int, Refocuser] | None = None
        self._background: NDArray[np.float32] | None = None
        self.background_method: BackgroundMethod = "estimated from each frame"
        if settings.background:
            given = open_frames(settings.background)
            self._background = median_background(given[index] for index in _spread(len(given)))
            self.background_method = "given"
        elif settings.sample == "flowing" and len(frames) >= MIN_MEDIAN_FRAMES:
            self._background = self._run_median(progress)
            if self._background is not None:
                self.background_method = "median of the run"
        self.frame_shape = self._first_readable_view().shape

    def __len__(self) -> int:
        return len(self.frames)

    def view(self, index: int) -> Refocuser:
        """One frame's refocuser. The latest is kept, so asking again costs nothing."""
        with self._lock:
            if self._latest is None or self._latest[0] != index:
                self._latest = index, self._new_view(index)
            return self._latest[1]

    def background(self, index: int) -> NDArray[np.float32]:
        """The background in use for a frame."""
        if self._background is not None:
            return self._background
        return estimate_illumination(checked_frame(np.real(self.frames[index]))).cpu().numpy()

    def frame_name(self, index: int) -> str:
        """How to name a frame to a person."""
        if not isinstance(self.frames, Frames):
            return f"frame {index}"
        path, page = self.frames.sources[index]
        return f"{path.name}, page {page + 1}" if page else path.name

    def _new_view(self, index: int) -> Refocuser:
        frame, background = self.frames[index], self._background
        try:
            if background is not None and background.shape != frame.shape:
                raise UnreadableFrameError(
                    f"The frame is {frame.shape[1]} × {frame.shape[0]} pixels but the background "
                    f"({self.background_method}) is {background.shape[1]} × {background.shape[0]}: "
                    "use frames and a background of one size."
                )
            return Refocuser(
                frame, self.settings.optics, background, self.settings.background_level
            )
        except UnreadableFrameError as error:
            raise UnreadableFrameError(f"{self.frame_name(index)}: {error}") from error

    def _run_median(self, progress: Progress) -> NDArray[np.float32] | None:
        """None where too few frames are raw intensities of one size."""
        indices, raw = _spread(len(self)), list[NDArray[Any]]()
        for done, index in enumerate(indices):
            progress(done, len(indices), "Estimating the background")
            try:
                frame = self.frames[index]
                pixels = checked_frame(frame)
            except UnreadableFrameError:
                continue
            if not pixels.is_complex() and not is_subtracted(pixels) and pixels.any():
                raw.append(frame)
        for shape, count in Counter(frame.shape for frame in raw).most_common(1):
            if count >= MIN_MEDIAN_FRAMES - 1:
                return median_background(frame for frame in raw if frame.shape == shape)
        return None

    def _first_readable_view(self) -> Refocuser:
        errors = []
        for index in _spread(len(self)):
            try:
                return self.view(index)
            except UnreadableFrameError as error:
                errors.append(error)
        raise errors[0]


def _spread(count: int) -> list[int]:
    """Frames from all through a run, so that slow objects don't stay put among them."""
    return np.linspace(0, count - 1, min(count, _MAX_MEDIAN_FRAMES)).round().astype(int).tolist()
