"""A knock, after which the dust and all else that stays put lies elsewhere in the frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np
import torch
from torch.nn.functional import avg_pool2d, interpolate

from napari_holo3d.optics.arrays.boxes import overlap

# The frames at each end whose median stands for the time before, and for the time after.
_END_FRAMES = 3
_MOST_SHIFT_PX, _LIGHT_CELL_PX = 96, 32
# The shifted pattern must fit this many deviations above chance, and so much better than before.
_OVER_CHANCE, _OVER_UNSHIFTED = 8.0, 1.5
# Every frame must show this share of its side's pattern, as it does not while cells drift by.
_LEAST_SHOWN = 0.3


@dataclass(frozen=True)
class Knock:
    """`shift_px` is down and across. `contrast` is the later pattern less the earlier."""

    shift_px: tuple[int, int]
    contrast: torch.Tensor

    @classmethod
    def among(cls, frames: Sequence[torch.Tensor]) -> Self | None:
        """In intensities that are in order of time. None unless there was one, between the ends."""
        if frames[0].is_complex():
            return None
        before, after = (
            _detail(torch.stack(list(end)).median(0).values)
            for end in (frames[:_END_FRAMES], frames[-_END_FRAMES:])
        )
        cross = torch.fft.rfft2(after) * torch.fft.rfft2(before).conj()
        # Whitening leaves a sharp peak, where fringes would give rings.
        fits = torch.fft.irfft2(cross / (cross.abs() + cross.abs().mean() + 1e-30), before.shape)
        reach = min(_MOST_SHIFT_PX, min(fits.shape) // 4)
        near = fits.roll((reach, reach), (0, 1))[: 2 * reach + 1, : 2 * reach + 1]
        if not near.max() > max(_OVER_CHANCE * near.std(), _OVER_UNSHIFTED * fits[0, 0]):
            return None
        down, across = (int(at) - reach for at in np.unravel_index(int(near.argmax()), near.shape))
        knock = cls((down, across), after - before)
        leans = np.array([knock._lean(frame) for frame in frames])
        is_one_step = np.count_nonzero(np.diff(leans > 0)) == 1
        return (
            knock
            if is_one_step and abs(leans).min() > _LEAST_SHOWN * np.median(abs(leans))
            else None
        )

    def preceded(self, frame: torch.Tensor) -> bool:
        """Whether it came before this frame."""
        return frame.shape == self.contrast.shape and self._lean(frame) > 0

    def aligned(self, frames: Sequence[torch.Tensor], after: bool) -> list[torch.Tensor]:
        """New copies of all the frames, as they would have lain on one side of the knock."""
        is_own = [self.preceded(frame) == after for frame in frames]
        # The strip that the other side did not see is filled in from this side.
        filling = torch.stack(list(compress(frames, is_own))).median(0).values
        (down, across), (height, width) = (
            np.multiply(self.shift_px, 1 if after else -1),
            filling.shape,
        )
        there, here = overlap(
            filling.shape, (slice(down, down + height), slice(across, across + width))
        )
        aligned = [
            (frame if own else filling).clone() for frame, own in zip(frames, is_own, strict=True)
        ]
        for copy, frame, own in zip(aligned, frames, is_own, strict=True):
            if not own:
                copy[there] = frame[here] * (filling[there].mean() / frame[here].mean())
        return aligned

    def _lean(self, frame: torch.Tensor) -> float:
        return (_detail(frame) * self.contrast).sum().item()


def _detail(frame: torch.Tensor) -> torch.Tensor:
    """Only its sign, so that faint dust counts as much as a strong object does."""
    coarse = avg_pool2d(frame[None, None], min(_LIGHT_CELL_PX, *frame.shape), ceil_mode=True)
    return (frame - interpolate(coarse, frame.shape, mode="bilinear")[0, 0]).sign()
