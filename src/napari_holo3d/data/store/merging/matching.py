"""Which of two searches' objects in one frame are the same thing."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_holo3d.data.store.placements import LEAST_RADIUS_PX

Row = Mapping[str, Any]

# Searches of different ranges focus one object to within this share of its depth.
_DEPTH_SHARE = 0.2
_APART = 1e6


def matched(own: Sequence[Row], other: Sequence[Row]) -> dict[int, int]:
    """From places in `other` to those in `own`, by where each object is or was first found."""
    from scipy.optimize import linear_sum_assignment  # Opening a project need not wait for it.

    if not own or not other:
        return {}
    offsets = _places(other)[:, None, :, None] - _places(own)[None, :, None, :]
    distances = np.linalg.norm(offsets, axis=-1)
    across = distances.min((2, 3))
    radii = np.fmax(_column(other, "radius_px")[:, None], _column(own, "radius_px"))
    across /= np.fmax(radii, LEAST_RADIUS_PX)
    # A depth that a person set or distrusted may be anywhere.
    theirs, ours = (
        np.where(np.isnan(_column(rows, "manual_z_um")), _column(rows, "auto_z_um"), np.nan)
        for rows in (other, own)
    )
    reach = _DEPTH_SHARE * np.maximum(np.abs(theirs)[:, None], np.abs(ours)).clip(1e-9)
    along = np.nan_to_num(np.abs(theirs[:, None] - ours) / reach, nan=0.5)
    # Two objects hardly ever share a centre, whatever depths they were given.
    costs = np.where((across <= 1) & ((along <= 1) | (across < 0.25)), across + along / 4, _APART)
    # A joined object may lie on one of its own pieces, so where each was first found breaks ties.
    costs += (distances[:, :, 1, 1] / np.fmax(radii, LEAST_RADIUS_PX)).clip(max=1) / 4
    # A copy of a project knows its objects by their ids.
    costs[np.equal.outer(*([row["object_id"] for row in rows] for rows in (other, own)))] = -_APART
    pairs = zip(*linear_sum_assignment(costs), strict=True)
    return {int(at): int(partner) for at, partner in pairs if costs[at, partner] < _APART}


def _column(rows: Sequence[Row], name: str) -> NDArray[np.float64]:
    return np.array([row[name] for row in rows], float)


def _places(rows: Sequence[Row]) -> NDArray[np.float64]:
    names = [["y_px", "x_px"], ["first_y_px", "first_x_px"]]
    return np.array([[_column(rows, name) for name in pair] for pair in names]).transpose(2, 0, 1)
