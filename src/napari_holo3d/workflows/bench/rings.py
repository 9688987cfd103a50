"""A round object's fringes, averaged round their centre."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

from napari_holo3d.optics.arrays.boxes import overlap, square

_MOST_RINGS, _LEAST_WIDTH_PX = 160, 0.5
_CENTRE_TOLERANCE_PX = 0.05


class Rings(NamedTuple):
    """Each ring's mean radius, its mean scattered light, and how many pixels it has."""

    radii_px: NDArray[np.float64]
    means: NDArray[np.float64] | NDArray[np.complex128]
    counts: NDArray[np.intp]


def rings_round(
    light: NDArray[np.float32] | NDArray[np.complex64],
    near_px: tuple[float, float],
    radius_px: float,
) -> Rings:
    """About the point near `near_px` from which they are most distinct.

    Other objects' fringes cross these rings, and so average out.
    """
    box, _ = overlap((light.shape[0], light.shape[1]), square(near_px, 2 * math.ceil(radius_px)))
    rows, columns = np.mgrid[box]
    is_inside = np.hypot(rows - near_px[0], columns - near_px[1]) < radius_px
    rows, columns, values = rows[is_inside], columns[is_inside], light[box][is_inside]
    width_px = max(_LEAST_WIDTH_PX, radius_px / _MOST_RINGS)

    def about(centre: NDArray[np.float64]) -> Rings:
        radii = np.sqrt((rows - centre[0]) ** 2 + (columns - centre[1]) ** 2)
        ring = (radii / width_px).astype(np.intp)
        counts, sums = np.bincount(ring), np.bincount(ring, values.real)
        total = sums + 1j * np.bincount(ring, values.imag) if np.iscomplexobj(values) else sums
        kept = counts > 0
        return Rings(
            np.bincount(ring, radii)[kept] / counts[kept], total[kept] / counts[kept], counts[kept]
        )

    def dullness(centre: NDArray[np.float64]) -> float:
        _, means, counts = about(centre)
        return -float(counts @ abs(means) ** 2)

    simplex = np.add(near_px, [[0, 0], [1, 0], [0, 1]])
    options = {"initial_simplex": simplex, "xatol": _CENTRE_TOLERANCE_PX, "fatol": math.inf}
    return about(optimize.minimize(dullness, near_px, method="Nelder-Mead", options=options).x)
