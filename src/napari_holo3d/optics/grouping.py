"""Joining the pieces of a conglomerate, or of a long object, into one object."""

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from napari_holo3d.optics.passband import Passband
from napari_holo3d.optics.peeling import Piece

_GAP_PERIODS = 3.5
_DEPTH_STEPS = 3.0
_GHOST = 0.15
_GHOST_GAP = 6


def join_pieces(pieces: list[Piece], band: Passband, pixel_um: float) -> list[Piece]:
    if not pieces:
        return []
    groups = DisjointSet(range(len(pieces)))
    centres = np.array([piece.pixels.mean(0) for piece in pieces])
    periods = np.array([1 / (band.top(piece.z_um) * pixel_um) for piece in pieces])
    widest = max(np.ptp(piece.pixels, axis=0).max() for piece in pieces)
    ghosts = set()
    for first, second in sorted(
        KDTree(centres).query_pairs(1.5 * widest + _GHOST_GAP * periods.max())
    ):
        strong, weak = pieces[first], pieces[second]
        gap = cdist(strong.pixels, weak.pixels).min() / periods[first]
        steps = abs(strong.z_um - weak.z_um) / band.step_um(strong.z_um)
        if gap < _GAP_PERIODS and steps < _DEPTH_STEPS:
            groups.merge(first, second)
        elif gap < 1.6 or (gap < _GHOST_GAP and weak.peak < _GHOST * strong.peak):
            ghosts.add(second)
    return [
        _joined([pieces[index] for index in sorted(group)])
        for group in groups.subsets()
        if min(group) not in ghosts
    ]


def _joined(pieces: list[Piece]) -> Piece:
    return Piece(
        np.concatenate([piece.pixels for piece in pieces]),
        np.concatenate([piece.energies for piece in pieces]),
        pieces[0].z_um,
        pieces[0].peak,
        pieces[0].contrast,
    )
