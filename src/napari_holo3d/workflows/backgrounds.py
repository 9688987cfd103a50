"""A run's own background, which follows drift through a long run in bounded memory."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import torch

from napari_holo3d.errors import UnreadableFrameError
from napari_holo3d.optics.common_light import common_light
from napari_holo3d.progress import Progress, silent

# With fewer frames, objects would leave their mark on the median.
MIN_MEDIAN_FRAMES = 8
BLOCK_FRAMES = 50

_MOST_SAMPLES = 25
_WINDOW_FRAMES = 2 * BLOCK_FRAMES


class RunBackground:
    """For each block of 50 frames, what is common to the 100 frames round it.

    It depends only on the frames and the index, so any order of asking gives the same answers.
    `read` gives None for a hologram that is not raw.
    """

    def __init__(self, read: Callable[[int], torch.Tensor | None], count: int) -> None:
        self._read, self._count = read, count
        self._progress: Progress = silent
        self._of_window = lru_cache(maxsize=3)(self._estimate)

    def at(self, index: int, progress: Progress = silent) -> torch.Tensor | None:
        """None where too few holograms are raw and of one size."""
        self._progress = progress
        return self._of_window(window_of(index, self._count))

    def _estimate(self, window: range) -> torch.Tensor | None:
        indices, raw = spread_over(window), list[torch.Tensor]()
        for done, index in enumerate(indices):
            self._progress(done, len(indices), "Estimating the background")
            try:
                hologram = self._read(index)
            except UnreadableFrameError:
                continue
            if hologram is not None:
                raw.append(hologram)
        for shape, count in Counter(each.shape for each in raw).most_common(1):
            if count >= MIN_MEDIAN_FRAMES - 1:
                return common_light([each for each in raw if each.shape == shape])
        return None


def window_of(index: int, count: int) -> range:
    """The frames of a run of `count` that one frame's background comes from."""
    middle = index // BLOCK_FRAMES * BLOCK_FRAMES + BLOCK_FRAMES // 2
    first = max(0, min(middle - _WINDOW_FRAMES // 2, count - _WINDOW_FRAMES))
    return range(first, min(first + _WINDOW_FRAMES, count))


def spread_over(frames: Sequence[int]) -> list[int]:
    """Up to 25 from all through, so that slow objects don't stay put among them."""
    places = np.linspace(0, len(frames) - 1, min(len(frames), _MOST_SAMPLES))
    return [frames[round(place)] for place in places]
