"""Objects that move so slowly that they show in a run's median, where they do not belong."""

from collections.abc import Sequence
from itertools import compress

import torch
from torch.nn.functional import avg_pool2d, interpolate, max_pool2d

from napari_holo3d.optics.arrays.parallel import on_all_cores
from napari_holo3d.optics.background.normalisation import estimate_illumination

_CELL_PX = 12
# A frame lacks a pattern if it has lost this share of it, and that loss is most of how it differs.
_LOST_SHARE, _LEAST_CORRELATION = 0.3, 0.5
# Passing objects mimic a loss as often as a gain. One with this share more losses is moving.
_LEAST_FRAMES_SHARE, _LEAST_FRAMES = 0.15, 3
_LEAST_CONTRAST = 0.02
# In a stall, a frame differs from the last by under this share of what it does from the median.
_STALL_CELL_PX, _STALL_SHARE = 4, 0.1


def without_stalls(frames: Sequence[torch.Tensor]) -> Sequence[torch.Tensor]:
    """One frame of each stall, since what stood in it would otherwise pass for background."""
    if frames[0].is_complex():
        return frames
    coarse = torch.cat([avg_pool2d(frame[None], _STALL_CELL_PX) for frame in frames]).flatten(1)
    coarse /= coarse.mean(1, keepdim=True)
    from_median = (coarse - coarse.median(0).values).square().mean(1)
    is_new = coarse.diff(dim=0).square().mean(1) > _STALL_SHARE * from_median[1:]
    kept = list(compress(frames, [True, *is_new.tolist()]))
    return kept if len(kept) >= len(frames) / 3 and len(kept) > 2 * _LEAST_FRAMES else frames


def without_slow_objects(median: torch.Tensor, frames: Sequence[torch.Tensor]) -> torch.Tensor:
    """Dust is the same in every frame. Where some frames lack a pattern, only the light is kept."""
    if median.is_complex() or min(median.shape) < 4 * _CELL_PX:
        return median
    light = estimate_illumination(median)
    pattern = median - light
    strength = _local_mean(pattern.square())

    def loss_or_gain(frame: torch.Tensor) -> torch.Tensor:
        change = frame - median
        along = _local_mean(change * pattern)
        least = _LEAST_CORRELATION * (_local_mean(change.square_()) * strength).sqrt()
        return along.sign() * (along.abs() > torch.maximum(least, _LOST_SHARE * strength))

    losses = -torch.stack(list(on_all_cores(loss_or_gain, frames))).sum(0)
    is_slow = losses >= max(_LEAST_FRAMES, _LEAST_FRAMES_SHARE * len(frames))
    is_slow &= strength > (_LEAST_CONTRAST * _local_mean(light)).square()
    if not is_slow.any():
        return median
    share = interpolate(max_pool2d(is_slow.float(), 3, 1, 1), median.shape, mode="bilinear")[0, 0]
    return torch.where(light > 0, median - share * pattern, median)


def _local_mean(image: torch.Tensor) -> torch.Tensor:
    cells = avg_pool2d(image[None, None], _CELL_PX, ceil_mode=True)
    return avg_pool2d(cells, 3, 1, 1, count_include_pad=False)
