"""A run's own background, which follows drift through a long run in bounded memory."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np
import torch
from scipy.ndimage import minimum_filter1d

from napari_holo3d.errors import UnreadableFrameError
from napari_holo3d.optics.background.knocks import Knock
from napari_holo3d.optics.background.median import median_background
from napari_holo3d.optics.background.slow_objects import without_slow_objects, without_stalls
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import MIN_MEDIAN_FRAMES, short_hash

_MOST_SAMPLES = 25
_KEPT = 3
_BLOCK_FRAMES = 50
_WINDOW_FRAMES = 2 * _BLOCK_FRAMES


class Windows:
    """Which holograms each one's background comes from: the 100 round the middle of its block.

    Copies count once. Blocks of about 50 lie round the holograms with the lowest digests, and not
    at fixed places, so that adding or deleting a frame changes only the backgrounds near it.
    """

    def __init__(self, digests: Sequence[str]) -> None:
        firsts: dict[str, int] = {}
        for index, digest in enumerate(digests):
            firsts.setdefault(digest, index)
        self.distinct, self._digests = list(firsts.values()), list(firsts)
        ranks = {digest: rank for rank, digest in enumerate(firsts)}
        self._ranks = [ranks[digest] for digest in digests]
        order = np.argsort(np.argsort(self._digests))
        self._middles = np.flatnonzero(order == minimum_filter1d(order, _BLOCK_FRAMES + 1))
        self._bounds = (self._middles[1:] + self._middles[:-1]) / 2
        self._key = lru_cache(maxsize=3)(self._hash)

    def of(self, index: int) -> range:
        """Places in `distinct`."""
        count = len(self.distinct)
        first = max(0, min(self._middle(index) - _BLOCK_FRAMES, count - _WINDOW_FRAMES))
        return range(first, min(first + _WINDOW_FRAMES, count))

    def key(self, index: int) -> str:
        """What changes when a hologram's background does."""
        return self._key(self.of(index))

    def is_settled(self, index: int) -> bool:
        """Whether more frames at the end would leave a hologram's background as it is."""
        rank = self._ranks[index]
        return rank + abs(rank - self._middle(index)) + _WINDOW_FRAMES <= len(self.distinct)

    def _middle(self, index: int) -> int:
        return int(self._middles[np.searchsorted(self._bounds, self._ranks[index])])

    def _hash(self, window: range) -> str:
        return short_hash(self._digests[window.start : window.stop])


class RunBackground:
    """What is common to the holograms in each window.

    It depends only on the frames and the index, so any order of asking gives the same answers.
    `read` gives None for a hologram that is not raw.
    """

    def __init__(self, read: Callable[[int], torch.Tensor | None], windows: Windows) -> None:
        self._read, self._windows = read, windows
        self._progress: Progress = silent
        self._latest: dict[range, tuple[list[torch.Tensor], Knock | None]] = {}

    def grown(
        self, read: Callable[[int], torch.Tensor | None], windows: Windows
    ) -> "RunBackground":
        """That of the same run with more holograms at its end, which keeps what is worked out."""
        grown = RunBackground(read, windows)
        grown._latest = self._latest.copy()
        return grown

    def at(self, index: int, progress: Progress = silent) -> torch.Tensor | None:
        """None where too few holograms are raw and of one size."""
        self._progress = progress
        is_kept = (window := self._windows.of(index)) in self._latest
        backgrounds, knock = self._latest.pop(window) if is_kept else self._estimate(window)
        self._latest = dict([*self._latest.items(), (window, (backgrounds, knock))][-_KEPT:])
        with suppress(UnreadableFrameError):
            if knock and (hologram := self._read(index)) is not None and knock.preceded(hologram):
                return backgrounds[1]
        return backgrounds[0] if backgrounds else None

    def _estimate(self, window: range) -> tuple[list[torch.Tensor], Knock | None]:
        """The background, or those before and after a knock."""
        preferred, raw = spread_over(window), dict[int, torch.Tensor]()
        # Others stand in for frames that are dark, damaged or cleared away.
        for place in dict.fromkeys([*preferred, *window]):
            self._progress(len(raw), len(preferred), "Estimating the background")
            try:
                hologram = self._read(self._windows.distinct[place])
            except UnreadableFrameError:
                continue
            if hologram is not None:
                raw[place] = hologram
            if len(raw) == len(preferred):
                break
        for shape, count in Counter(each.shape for each in raw.values()).most_common(1):
            if count >= MIN_MEDIAN_FRAMES - 1:
                frames: Sequence[torch.Tensor] = [
                    raw[place] for place in sorted(raw) if raw[place].shape == shape
                ]
                knock = Knock.among(frames := without_stalls(frames))
                sides = (
                    (knock.aligned(frames, after) for after in (False, True)) if knock else [frames]
                )
                return [without_slow_objects(median_background(s), s) for s in sides], knock
        return [], None


def spread_over(frames: Sequence[int], most: int = _MOST_SAMPLES) -> list[int]:
    """Some from all through, so that slow objects don't stay put among them."""
    places = np.linspace(0, len(frames) - 1, min(len(frames), most))
    return [frames[round(place)] for place in places]
