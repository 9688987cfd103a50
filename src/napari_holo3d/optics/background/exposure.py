"""How well frames are exposed, and those that show no water: unlit, or blinded by glare."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

_SAMPLE_SIDE = 256
_LEAST_SIDE = 32
_GLARE_SHARE = 0.5
# Even a dim hologram has under a fifth of its level as noise, and a camera's own offset has more.
_NOISE_OVER_LEVEL = 0.2
# As shares of the run's usual level: unlit in any case, and unlit if it shows only noise.
_DARK, _DIM = 0.1, 0.5
# White noise has an even spectrum. Objects and uneven light raise its middle, and a reference
# beam's fringes raise one point far above the 12 or so times the mean that chance gives.
_MIDDLE_OVER_MEAN, _PEAK_OVER_MEAN = 2.0, 30.0
# More saturated pixels than this clip the fringes, and fewer grey levels than this round them away.
_MOST_SATURATED, _LEAST_LEVEL = 0.05, 6


@dataclass(frozen=True)
class Exposure:
    """The median grey `level`, the camera's `full_scale`, and the share of `saturated` pixels."""

    level: float
    full_scale: float
    saturated: float

    @classmethod
    def of(cls, frames: Iterable[NDArray[Any]]) -> Self | None:
        """None unless they hold a camera's grey levels, which are whole numbers."""
        samples = [each.ravel() for each in map(_sample, frames) if each is not None]
        if not samples or (pixels := np.concatenate(samples)).max() < 1 or (pixels % 1).any():
            return None
        top = pixels.max()
        # A 12-bit camera saturates far below the top of its file's numbers, or just under it.
        is_clipped = pixels.min() < top >= 0.9 * (full_scale := 2 ** max(8, int(top).bit_length()))
        return cls(
            float(np.median(pixels)), full_scale - 1, float((pixels == top).mean() * is_clipped)
        )

    @property
    def too_bright(self) -> str | None:
        if self.saturated <= _MOST_SATURATED:
            return None
        return (
            f"The frames are overexposed, with {self.saturated:.0%} of their pixels saturated: "
            "halve the exposure or the light, and record again."
        )

    @property
    def too_dim(self) -> str | None:
        if self.level >= _LEAST_LEVEL:
            return None
        return (
            f"The frames are underexposed, at a grey level of {self.level:.0f} in "
            f"{self.full_scale:.0f}: give ten times the exposure or the light, and record again."
        )


def usual_levels(frames: Iterable[NDArray[Any]]) -> dict[str, float]:
    """The level of a lit frame among these, for each type of pixel."""
    levels: dict[str, float] = {}
    for frame in frames:
        if (sample := _sample(frame)) is not None and not _is_glare(sample):
            kind = frame.dtype.name
            levels[kind] = max(levels.get(kind, 0), float(sample.mean()))
    return levels


def exposure_fault(frame: NDArray[Any], levels: dict[str, float]) -> str | None:
    """Why a frame shows no water, or None if it does. `levels` is from `usual_levels`."""
    if (sample := _sample(frame)) is None:
        return None
    if _is_glare(sample):
        return "The frame is saturated by glare, so it shows no water."
    level, usual = sample.mean(), levels.get(frame.dtype.name, 0)
    noise = np.diff(sample, axis=1).std() / np.sqrt(2)
    is_faint = level < _DIM * usual or noise > _NOISE_OVER_LEVEL * level
    if level <= _DARK * usual or (is_faint and _is_only_noise(sample)):
        return "The frame has no light, so it shows no water."
    return None


def _sample(frame: NDArray[Any]) -> NDArray[np.float64] | None:
    """None for a field or a background-subtracted frame, whose level says nothing."""
    if np.iscomplexobj(frame) or min(frame.shape) < _LEAST_SIDE:
        return None
    stride = max(1, min(frame.shape) // _SAMPLE_SIDE) | 1
    sample = frame[::stride, ::stride].astype(float)
    return sample if np.isfinite(sample).all() and (sample < 0).mean() < 0.1 else None


def _is_glare(sample: NDArray[np.float64]) -> bool:
    top = sample.max()
    # An even frame is a simulation of empty water, unless it is at a camera's full scale.
    is_full_scale = f"{int(top):b}".rstrip("0") in {"1" * bits for bits in range(8, 17)}
    return (sample == top).mean() > _GLARE_SHARE and (is_full_scale or sample.min() < top)


def _is_only_noise(sample: NDArray[np.float64]) -> bool:
    # A sensor in the dark still shows bands along its rows and columns, so the axes are left out.
    power = np.abs(np.fft.rfft2(sample)[1:, 1:]) ** 2
    middle, mean = power[: len(power) // 16, : len(power) // 16].mean(), power.mean() + 1e-9
    return bool(middle <= _MIDDLE_OVER_MEAN * mean and power.max() <= _PEAK_OVER_MEAN * mean)
