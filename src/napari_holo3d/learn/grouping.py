"""Which objects to show together, so that one key can label them all."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from napari_holo3d.learn.active_learning import Array, LinearProbe, standardised

# Two screenfuls of the gallery on a small laptop.
GROUP_SIZE = 24

_CORE = 14
_DIRECTIONS = 24
_SIZE_WEIGHT = 0.2
_LABEL_WEIGHT = 0.3
_SHOWN_BEFORE = 0.7
_NO_DISTANCE = 1e-6


@dataclass(frozen=True)
class Pool:
    """Objects to group, a row each.

    Attributes
    ----------
    features, sizes_um : a model's features, and lengths that are NaN where none was measured.
    targets : a number for each label, and -1 for none.
    waiting : whether it may be put in a group. At least one may.
    shown : how often it has been in a group.
    """

    features: Array
    sizes_um: Array
    targets: NDArray[np.intp]
    waiting: NDArray[np.bool_]
    shown: NDArray[np.intp]

    def next_group(self) -> NDArray[np.intp]:
        """The rows round a few that are much alike, and unlike all that have labels.

        The most typical come first, so the strays gather at the end, where one click drops them.
        """
        points, rows = self._points(), np.flatnonzero(self.waiting)
        apart, labelled = cdist(points[rows], points[rows]), points[self.targets >= 0]
        novelty = _SHOWN_BEFORE ** self.shown[rows]
        if len(labelled):
            novelty = novelty * cdist(points[rows], labelled, "sqeuclidean").min(1)
        cores = apart.argsort(1)[:, :_CORE]
        spread = np.take_along_axis(apart, cores, 1).mean(1) + _NO_DISTANCE
        core = cores[(novelty[cores].mean(1) / spread).argmax()]
        return rows[apart[core].mean(0).argsort()[:GROUP_SIZE]]

    def _points(self) -> Array:
        """Places at which distance is unlikeness: in looks, in size, and in the likely class."""
        features, known = standardised(self.features), self.targets >= 0
        scores, spreads, _ = np.linalg.svd(features, full_matrices=False)
        # Half whitened, since the strongest directions would otherwise drown the rest.
        looks = (scores * np.sqrt(spreads))[:, :_DIRECTIONS]
        looks /= np.linalg.norm(looks, axis=1, keepdims=True) + _NO_DISTANCE
        parts = [looks, _SIZE_WEIGHT * standardised(np.log1p(np.nan_to_num(self.sizes_um)))]
        if probe := LinearProbe.fit(features[known], self.targets[known], self.targets.max() + 1):
            parts.append(_LABEL_WEIGHT * probe.predict(features))
        return np.hstack(parts)
