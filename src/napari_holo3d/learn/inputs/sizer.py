"""How wide a view each object needs, judged from its crop alone, so that it can be imported."""

from itertools import pairwise

import torch
from torch import nn
from torch.nn.functional import avg_pool2d, pad

WINDOW_PX = 128
"""The side of the field that it judges from."""

# A view is this many times its object's radius, with a margin for the blur and a shifted centre.
_RADII, _MARGIN_PX, _LEAST_VIEW_PX = 2.3, 18, 26
# A little more than the crop, whose corners hold some more of a large object.
_WIDEST_SHARE = 1.15
_BLOCK_PX, _WIDTHS = 4, (3, 16, 32, 32, 48)


def fitting_view_px(radius_px: torch.Tensor) -> torch.Tensor:
    """The view that the sizer is trained to give."""
    return (_RADII * radius_px + _MARGIN_PX).clamp(_LEAST_VIEW_PX, 1.3 * WINDOW_PX)


class Sizer(nn.Module):
    """A tiny network that tells an object in focus from its twin image's rings and neighbours."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for before, after in pairwise(_WIDTHS):
            convolution = nn.Conv2d(before, after, 3, 2 if len(self.layers) else 1, 1)
            self.layers.extend([convolution, nn.ReLU(inplace=True)])
        self.layers.extend(
            [nn.Flatten(), nn.Linear(16 * _WIDTHS[-1], 64), nn.ReLU(), nn.Linear(64, 1)]
        )

    @staticmethod
    def maps(windows: torch.Tensor) -> torch.Tensor:
        """For each block of a scattered field's pixels: its mean, and how much detail it holds."""
        blocks = windows.unflatten(2, (-1, _BLOCK_PX))
        means, squares = (
            avg_pool2d(each.mean(3), (1, _BLOCK_PX)) for each in (blocks, blocks.square())
        )
        detail = (squares - means.square()).sum(1, keepdim=True).clamp(min=0)
        return torch.cat([(8 * means).asinh(), (detail + 1e-4).log() / 2 + 3], 1)

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        """The logarithm of each view, as a share of the window."""
        return self.layers(maps.contiguous(memory_format=torch.channels_last))[:, 0] - 0.7

    @torch.no_grad()
    def views_px(self, scattered: torch.Tensor) -> torch.Tensor:
        """For fields of any size. What overflows the window is judged again at half the size."""
        crop_px = max(scattered.shape[-2:])
        rows, columns = (WINDOW_PX - side for side in scattered.shape[-2:])
        margins = columns // 2, columns - columns // 2, rows // 2, rows - rows // 2
        windows = pad(scattered, margins) if rows or columns else scattered
        views = WINDOW_PX * self(self.maps(windows)).exp().nan_to_num(1)
        if crop_px > WINDOW_PX and (overflows := views > WINDOW_PX).any():
            wider = 2 * self.views_px(avg_pool2d(scattered[overflows], 2))
            views[overflows] = torch.maximum(views[overflows], wider)
        return views.clamp(min=_LEAST_VIEW_PX).clamp(max=_WIDEST_SHARE * crop_px)
