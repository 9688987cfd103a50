"""Quick reconstructions of only what a screen can show, for while the depth is moving."""

import math
from dataclasses import dataclass
from typing import Self

from napari_holo3d.optics.kernel import spread_px
from napari_holo3d.optics.refocus import Refocuser
from napari_holo3d.optics.scattered import Scattered

_QUICK_PIXELS, _ENOUGH_PIXELS = 1_000_000, 280_000
_MOST_MARGIN_SHARE = 0.4
_LEAST_SIDE_PX = 64


@dataclass(frozen=True)
class Preview:
    """Part of a frame from `corner_px` on, with each pixel `coarseness` of the frame's."""

    view: Refocuser
    corner_px: tuple[int, int] = (0, 0)
    coarseness: float = 1.0

    @classmethod
    def of(cls, view: Refocuser, box_px: tuple[float, ...], farthest_um: float) -> Self:
        """For a box (top, left, bottom, right), with room for the light that spreads into it."""
        if math.prod(view.shape) <= _QUICK_PIXELS:
            return cls(view)
        top, left, bottom, right = box_px
        reach = spread_px(view.beam.equivalent_um(farthest_um), view.optics)
        margin = min(reach, _MOST_MARGIN_SHARE * max(bottom - top, right - left, 512))
        rows = _within(top - margin, bottom + margin, view.shape[0])
        columns = _within(left - margin, right + margin, view.shape[1])
        light = Scattered(view.sensor_field[rows, columns] - view.surround, view.optics)
        widest = math.sqrt(light.field.numel() / _ENOUGH_PIXELS)
        coarseness = light.shrinkage(0.5 / (widest * view.optics.pixel_um))
        light = light.coarsened(coarseness)
        coarse = view.showing(light.field + view.surround, light.optics)
        return cls(coarse, (rows.start, columns.start), coarseness)


def _within(start: float, stop: float, side: int) -> slice:
    first = int(max(0, min(start, side - _LEAST_SIDE_PX)))
    return slice(first, max(first + _LEAST_SIDE_PX, math.ceil(stop)))
