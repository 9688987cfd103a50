"""Which part of a frame an object covers."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial.distance import cdist
from skimage.measure import find_contours

Point = NDArray[np.float64]

_ALL_NEIGHBOURS = np.ones((3, 3), bool)
# An outline keeps a rim of cells round all that it covers even faintly.
_RIM_CELLS, _FAINT_COVER = 1, 0.04
_STEP_BLUR_CELLS = 0.8
# Distances are taken to no more of an outline's cells than this, to bound the time.
_MOST_POINTS = 500
_ANGLES = np.radians(np.arange(0, 180, 2))
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])


@dataclass(frozen=True, eq=False)
class Outline:
    """The share of each cell of a small grid that an object covers.

    Attributes
    ----------
    cover : from 0 to 1, and somewhere over a half.
    corner_px : the row and column, in the frame, of the first cell's centre.
    cell_px : the side of a cell, in the frame's pixels.
    """

    cover: NDArray[np.float32]
    corner_px: Point
    cell_px: float

    @classmethod
    def of(cls, cover: NDArray[np.float32], corner_px: Point, cell_px: float) -> Self:
        """Without the empty margin. The strongest cells count, however faint they are."""
        cover = cover / min(1, max(float(cover.max()), 1e-6) / 0.6) + np.float32(1e-9)
        inside = cover > _FAINT_COVER
        ends = [np.flatnonzero(inside.any(axis))[[0, -1]] for axis in (1, 0)]
        first = np.maximum([low - _RIM_CELLS for low, _ in ends], 0)
        rows, columns = (
            slice(at, high + _RIM_CELLS + 1) for at, (_, high) in zip(first, ends, strict=True)
        )
        return cls(cover[rows, columns].copy(), corner_px + first * cell_px, cell_px)

    @classmethod
    def of_mask(cls, mask: NDArray[np.bool_], corner_px: Point, cell_px: float) -> Self:
        """With its steps smoothed, which keeps its area."""
        cover = ndimage.gaussian_filter(mask.astype(np.float32), _STEP_BLUR_CELLS)
        return cls.of(cover, corner_px, cell_px)

    @classmethod
    def disc(cls, centre_px: Point, radius_px: float) -> Self:
        """A stand-in for an object of which only the place and the size are known."""
        cover = np.hypot(*(np.indices((21, 21)) - 10)) <= 8
        return cls(cover.astype(np.float32), centre_px - 10 * radius_px / 8, radius_px / 8)

    @cached_property
    def level(self) -> float:
        """The cover at which the outline is drawn."""
        return min(0.5, 0.8 * float(self.cover.max()))

    @cached_property
    def contours_px(self) -> list[NDArray[np.float64]]:
        """Closed lines round it and its holes, each `(N, 2)`."""
        lines = find_contours(np.pad(self.cover, 1), self.level)
        return [(line - 1) * self.cell_px + self.corner_px for line in lines]

    @cached_property
    def points_px(self) -> NDArray[np.float64]:
        """`(N, 2)`: the centres of the cells that it covers."""
        # Rows and columns are each kept together, which makes sums over them quicker.
        return np.array(np.nonzero(self.cover >= self.level)).T * self.cell_px + self.corner_px

    @cached_property
    def middle_px(self) -> Point:
        """Of the box round it."""
        return (self.points_px.min(0) + self.points_px.max(0)) / 2

    @cached_property
    def centroid_px(self) -> Point:
        return self.points_px.mean(0)

    @cached_property
    def radius_px(self) -> float:
        """Of the circle about `middle_px` that holds it."""
        return float(np.hypot(*(self.points_px - self.middle_px).T).max() + self.cell_px / 2)

    @cached_property
    def extents_px(self) -> tuple[float, float]:
        """The greatest and the least, as calipers would measure them."""
        extents = np.ptp(np.vstack(self.contours_px) @ _DIRECTIONS, axis=0)
        # A tapering tip is too thin to cover much. So the length takes in the faintest cover, less
        # what that adds to the width, which is only blur.
        ends = [extents.argmax(), extents.argmin()]
        faint = np.argwhere(self.cover > _FAINT_COVER) @ _DIRECTIONS[:, ends] * self.cell_px
        longer, wider = (np.ptp(faint, axis=0) - extents[ends]).clip(0)
        return float(extents.max() + max(longer - wider, 0)), float(extents.min())

    @cached_property
    def area_px(self) -> float:
        return float(self.cover.sum()) * self.cell_px**2

    @property
    def roundness(self) -> float:
        """The share of its circle that it covers."""
        return self.area_px / (math.pi * self.radius_px**2)

    def distances_px(self, places_px: NDArray[np.float64]) -> NDArray[np.float64]:
        """From each of `(N, 2)` places to the nearest cell that it covers."""
        return cdist(places_px, self.points_px[:: 1 + len(self.points_px) // _MOST_POINTS]).min(1)

    def moved(self, shift_px: Point) -> "Outline":
        return replace(self, corner_px=self.corner_px + shift_px) if shift_px.any() else self

    def resampled(
        self, corner_px: Point, step_px: float, shape: tuple[int, ...], blur_px: float = 0
    ) -> NDArray[np.float32]:
        """The cover on another grid, blurred by at least what keeps it from aliasing."""
        sigma = math.hypot(blur_px, 0.4 * max(step_px, self.cell_px))
        down, across = (
            np.exp(-0.5 * np.minimum((apart / sigma) ** 2, 60), dtype=np.float32)
            for start, own, count, cells in zip(
                corner_px, self.corner_px, shape, self.cover.shape, strict=True
            )
            for apart in [
                (start - own + np.arange(count) * step_px)[:, None]
                - np.arange(cells) * self.cell_px
            ]
        )
        return down @ self.cover @ across.T * np.float32(self.cell_px**2 / (math.tau * sigma**2))

    def shared_with(self, other: "Outline") -> float:
        """The share of this outline that lies within another."""
        if math.dist(self.middle_px, other.middle_px) > self.radius_px + other.radius_px:
            return 0.0
        theirs = other.resampled(self.corner_px, self.cell_px, self.cover.shape)
        return float((theirs * self.cover).sum() / self.cover.sum())

    def gap_px(self, other: "Outline") -> float:
        return float(
            other.distances_px(self.points_px[:: 1 + len(self.points_px) // _MOST_POINTS]).min()
        )

    def joined(self, other: "Outline") -> "Outline":
        """What either covers."""
        both, cell_px = (
            np.vstack([self.points_px, other.points_px]),
            max(self.cell_px, other.cell_px),
        )
        corner = both.min(0) - _RIM_CELLS * cell_px
        shape = tuple(np.ceil(np.ptp(both, axis=0) / cell_px).astype(int) + 2 * _RIM_CELLS + 1)
        covers = [each.resampled(corner, cell_px, shape) for each in (self, other)]
        return Outline.of(np.maximum(*covers), corner, cell_px)


def without_strays(cover: NDArray[np.float32]) -> NDArray[np.float32]:
    """Only the parts of a network's mask that it is sure of somewhere, with their soft edges."""
    parts, count = ndimage.label(is_faint := cover > _FAINT_COVER * cover.max(), _ALL_NEIGHBOURS)
    if count == 1:
        return cover * is_faint
    kept = np.zeros(count + 1, bool)
    kept[parts[cover >= 0.75 * cover.max()]] = True
    kept[0] = False
    return cover * kept[parts]
