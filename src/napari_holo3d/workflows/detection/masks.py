"""Masks of pieces made into one, and one mask cut into parts."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial.distance import cdist
from skimage.morphology import convex_hull_image, local_maxima, reconstruction
from skimage.segmentation import watershed

Mask = NDArray[np.bool_]

_ALL_NEIGHBOURS = np.ones((3, 3), bool)
# A neck is at most this share as wide as the narrower of the lobes on its two sides.
_NECK_SHARE = 0.85
# What is thinner than this share of the widest lobe is a spine or a ragged edge, and no lobe.
_LEAST_LOBE_SHARE = 0.2


def bridged(mask: Mask) -> Mask:
    """In one piece: the shortest gaps are filled, about as wide as the ends that face them."""
    mask = mask.copy()
    while True:
        pieces, count = ndimage.label(mask, _ALL_NEIGHBOURS)
        if count < 2:
            return mask
        first = pieces == 1
        from_first = ndimage.distance_transform_edt(~first)
        gaps = np.where(pieces > 1, from_first, np.inf)
        second = pieces == pieces.flat[gaps.argmin()]
        inward = ndimage.distance_transform_edt(mask)
        reach = gaps.min() + min(inward[first].max(), inward[second].max()) / 2
        ends = second & (from_first <= reach)
        ends |= first & (ndimage.distance_transform_edt(~second) <= reach)
        mask |= convex_hull_image(ends)


def lobes(mask: Mask) -> NDArray[np.integer]:
    """Numbered from 1, and parted at the necks: a watershed of the distance from the edge."""
    inward = ndimage.distance_transform_edt(ndimage.binary_fill_holes(mask))
    # As a logarithm, a neck is the same step down whatever the size of its lobes.
    height = np.log(np.maximum(inward / inward.max(), _LEAST_LOBE_SHARE))
    tops = local_maxima(reconstruction(height + math.log(_NECK_SHARE), height))
    markers, _ = ndimage.label(tops, _ALL_NEIGHBOURS)
    return _spread(watershed(-inward, markers, mask=inward > 0), mask)


def parts_at(mask: Mask, points: NDArray[np.floating]) -> NDArray[np.integer]:
    """A part for each point, numbered from 1. Points in one lobe part it halfway between them."""
    basins, cells = lobes(mask), np.argwhere(mask)
    distances, cell_basins = cdist(cells, points), basins[mask]
    distances[cell_basins[:, None] != cell_basins[distances.argmin(0)]] = np.inf
    parts = np.zeros_like(basins)
    parts[mask] = np.where(np.isfinite(distances.min(1)), distances.argmin(1) + 1, 0)
    return _spread(parts, mask)


def _spread(parts: NDArray[np.integer], mask: Mask) -> NDArray[np.integer]:
    """Each cell of the mask that is in no part goes to the nearest."""
    _, nearest = ndimage.distance_transform_edt(parts == 0, return_indices=True)
    return parts[tuple(nearest)] * mask
