"""The part of a frame that lies within outlines, and how it is stored."""

import math
import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

Lines = Sequence[NDArray[np.floating]]

_FINEST_CELL_PX, _MOST_CELLS, _RIM_CELLS = 0.25, 200_000, 3
# The corner's row and column, the cell's side, and the mask's shape. Deflated bits follow.
_HEADER = struct.Struct("<3d2I")


@dataclass(frozen=True, eq=False)
class Region:
    """A mask of cells `cell_px` wide, the first of which has its centre at `corner_px`."""

    mask: NDArray[np.bool_]
    corner_px: NDArray[np.float64]
    cell_px: float

    @classmethod
    def within(cls, *outlines: Lines) -> Self:
        """What any of these outlines holds. Each is closed lines, in the frame's pixels."""
        points = np.vstack([line for lines in outlines for line in lines]).astype(float)
        sides = np.ptp(points, axis=0)
        cell_px = max(_FINEST_CELL_PX, math.sqrt(sides.prod() / _MOST_CELLS))
        corner = points.min(0) - _RIM_CELLS * cell_px
        mask = np.zeros(np.ceil(sides / cell_px).astype(int) + 2 * _RIM_CELLS + 1, bool)
        for lines in outlines:
            mask |= _filled([(line - corner) / cell_px for line in lines], mask.shape)
        return cls(mask, corner, cell_px)

    @classmethod
    def decoded(cls, stored: bytes) -> Self:
        y_px, x_px, cell_px, height, width = _HEADER.unpack_from(stored)
        bits = np.frombuffer(zlib.decompress(stored[_HEADER.size :]), np.uint8)
        mask = np.unpackbits(bits, count=height * width).reshape(height, width)
        return cls(mask.astype(bool), np.array([y_px, x_px]), cell_px)

    def encoded(self) -> bytes:
        header = _HEADER.pack(*self.corner_px, self.cell_px, *self.mask.shape)
        return header + zlib.compress(np.packbits(self.mask).tobytes())

    @cached_property
    def points_px(self) -> NDArray[np.float64]:
        """`(N, 2)`: the centres of its cells."""
        return np.argwhere(self.mask) * self.cell_px + self.corner_px

    def holds(self, points_px: NDArray[np.floating]) -> NDArray[np.bool_]:
        """Whether each of `(N, 2)` points is in it. Its rim is empty, and stands for all beyond."""
        cells = np.round((points_px - self.corner_px) / self.cell_px).astype(int)
        return self.mask[tuple(cells.clip(0, np.array(self.mask.shape) - 1).T)]


def is_claimed(lines: Lines, reshaped: Sequence[Region], rejected: Sequence[Region]) -> bool:
    """Whether a detection is a piece of what people have corrected, or a whole that they split."""
    if not lines:
        return False
    points = np.vstack(lines)

    def near(regions: Sequence[Region]) -> list[Region]:
        return [
            each
            for each in regions
            if (points.max(0) > each.corner_px).all()
            and (points.min(0) < each.corner_px + np.array(each.mask.shape) * each.cell_px).all()
        ]

    if not (claims := near([*reshaped, *rejected])):
        return False
    found = Region.within(lines)
    within = np.any([each.holds(found.points_px) for each in claims], axis=0)
    return _is_mostly(within) or any(
        _is_mostly(found.holds(each.points_px)) for each in near(reshaped)
    )


def _is_mostly(truths: NDArray[np.bool_]) -> bool:
    return 2 * int(truths.sum()) > len(truths)


def _filled(lines: Lines, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """The cells that have an odd number of edges to their left, which leaves holes open."""
    crossings = np.zeros(shape, np.uint8)
    for line in lines:
        (y, x), (next_y, next_x) = line.T, np.roll(line, -1, axis=0).T
        all_rows = np.arange(shape[0])[:, None]
        rows, edges = np.nonzero((y <= all_rows) != (next_y <= all_rows))
        columns = x[edges] + (rows - y[edges]) * (next_x - x)[edges] / (next_y - y)[edges]
        np.add.at(crossings, (rows, np.ceil(columns).astype(int)), 1)
    return crossings.cumsum(1) % 2 == 1
