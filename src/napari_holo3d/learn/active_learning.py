"""Active learning with a linear probe of a model's features, which fits in milliseconds."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from threadpoolctl import ThreadpoolController

MOST_LABELS = 4000

_INVERSE_PENALTY = 0.15
_FOLDS = 5
_CANDIDATES = 8
_CURVE_POINTS = 7
_THREADS = ThreadpoolController()

Array = NDArray[np.floating]


@dataclass(frozen=True)
class LinearProbe:
    """Make one with `fit`. It gives `classes` probabilities, whichever have labels so far."""

    regression: LogisticRegression
    classes: int

    @classmethod
    def fit(cls, features: Array, targets: NDArray[np.intp], classes: int) -> Self | None:
        """None until two classes have labels."""
        features, targets = features[-MOST_LABELS:], targets[-MOST_LABELS:]
        if len(set(targets)) < 2:
            return None
        regression = LogisticRegression(C=_INVERSE_PENALTY, max_iter=300)
        # NumPy's and SciPy's BLAS threads fight for the cores, which makes a fit 40 times as slow.
        with _THREADS.limit(limits=1, user_api="blas"):
            return cls(regression.fit(features, targets), classes)

    def predict(self, features: Array) -> NDArray[np.float32]:
        probabilities = np.zeros((len(features), self.classes), np.float32)
        if len(features):
            probabilities[:, self.regression.classes_] = self.regression.predict_proba(features)
        return probabilities


def standardised(features: Array) -> NDArray[np.float32]:
    spread = features.std(0)
    return ((features - features.mean(0)) / (spread + 0.1 * spread.mean() + 1e-9)).astype(
        np.float32
    )


def uncertainty_sampling(
    features: Array, probabilities: Array | None, waiting: NDArray[np.bool_], count: int
) -> list[int]:
    """The rows most worth labelling: close calls between two classes, each unlike the others.

    With no probabilities yet, they are only spread over all kinds of object.
    """
    rows = np.flatnonzero(waiting)
    if probabilities is None:
        rows = rows[:: max(1, len(rows) // 2000)]
    else:
        best_two = np.partition(probabilities[rows], -2)[:, -2:]
        rows = rows[np.argsort(best_two[:, 1] - best_two[:, 0])[: _CANDIDATES * count]]
    chosen, apart = list[int](), np.full(len(rows), np.inf)
    for _ in range(min(count, len(rows))):
        chosen.append(int(rows[apart.argmax()]))
        apart = np.minimum(apart, np.square(features[rows] - features[chosen[-1]]).sum(1))
    return list(dict.fromkeys(chosen))


def label_error_scores(
    features: Array, targets: NDArray[np.intp], tracks: NDArray[np.intp], classes: int
) -> Array:
    """For each label, how improbable a probe that never saw its track finds it: from 0 to 1."""
    scores, (distinct, place) = np.zeros(len(targets)), np.unique(tracks, return_inverse=True)
    folds = np.random.default_rng(0).permutation(len(distinct))[place] % _FOLDS
    if len(distinct) >= _FOLDS:
        for fold in range(_FOLDS):
            kept, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            if probe := LinearProbe.fit(features[kept], targets[kept], classes):
                probabilities = probe.predict(features[held])
                scores[held] = 1 - probabilities[np.arange(len(held)), targets[held]]
    return scores


def learning_curve(
    training: tuple[Array, NDArray[np.intp]], test: tuple[Array, NDArray[np.intp]], classes: int
) -> dict[int, float]:
    """The accuracy on `test` after the first so many training labels."""
    features, targets = training
    counts = {len(targets) * point // _CURVE_POINTS for point in range(1, _CURVE_POINTS + 1)}
    probes = {
        count: LinearProbe.fit(features[:count], targets[:count], classes)
        for count in sorted(counts)
    }
    return {
        count: float(np.mean(probe.predict(test[0]).argmax(1) == test[1]))
        for count, probe in probes.items()
        if probe and len(test[1])
    }
