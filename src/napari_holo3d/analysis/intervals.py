"""Counts with 95% intervals, from independent objects that each count with a weight.

An object that is seen in five frames is one event of weight five, not five events.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

_DRAWS = 4000
_BLOCKS, _LEAST_BLOCK_FRAMES = 12, 5
_PRIOR = 1.0

Array = NDArray[np.float64]


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def times(self, factor: float) -> "Estimate":
        return Estimate(*(factor * each for each in self))

    def widened(self, doubt: float) -> "Estimate":
        """For a factor in it that has this relative standard error."""
        if not (doubt > 0 and self.low > 0):
            return self
        below, above = np.hypot(np.log(np.divide(self[1:], self.value)), 1.96 * doubt)
        return Estimate(self.value, self.value * np.exp(-below), self.value * np.exp(above))


def weighted_count(weights: Array, typical: float, dispersion: float = 1.0) -> Estimate:
    """The gamma interval of a sum of Poisson events, which is the exact one where all weigh 1.

    `typical` is the weight of one more event, which an empty class might have had.
    """
    total, variance = weights.sum(), np.square(weights).sum()

    def quantile(share: float, mean: float, spread: float) -> float:
        scale = dispersion * spread / mean if mean else 0
        return float(stats.gamma.ppf(share, mean / scale, scale=scale)) if scale else 0.0

    high = quantile(0.975, total + typical, variance + typical**2)
    return Estimate(float(total), quantile(0.025, total, variance), high)


def dispersion(
    frames: NDArray[np.intp], events: NDArray[np.intp], weights: Array, frame_count: int
) -> float:
    """How many times too small the Poisson variance is, judged from blocks of frames.

    It is 1 unless the blocks differ beyond doubt, as they do where objects recur unnoticed or come
    in bursts. Each detection has a place among the `frame_count` frames, the number of its event
    from 0, and its share of that event's weight.
    """
    blocks = min(_BLOCKS, frame_count // _LEAST_BLOCK_FRAMES)
    if blocks < 3 or not len(weights):
        return 1.0
    sums = np.bincount(frames * blocks // frame_count, weights, blocks)
    shares = np.bincount(np.arange(frame_count) * blocks // frame_count) / frame_count
    variance = np.square(np.bincount(events, weights)).sum()
    chi_squared = (np.square(sums - shares * sums.sum()) / shares).sum() / variance
    return chi_squared / (blocks - 1) if chi_squared > stats.chi2.ppf(0.9, blocks - 1) else 1.0


def corrected_counts(
    weights: Array,
    strata: NDArray[np.intp],
    confusion: Array,
    worths: Array,
    dispersion: float = 1.0,
) -> list[Estimate]:
    """Counts corrected for a classifier's confusion, with the sample's uncertainty in the interval.

    Parameters
    ----------
    strata : each event's predicted class, or its class plus the number of classes if that is known.
    confusion : a random sample's counts, with a row a prediction and a column a label.
    worths : `(classes, N)`: what an object of each class adds to each of N sums.
    """
    classes, rng = len(confusion), np.random.default_rng(0)
    totals = np.bincount(strata, weights, 2 * classes)
    scales = dispersion * np.bincount(strata, weights**2, 2 * classes) / totals.clip(min=1e-9)
    drawn = rng.gamma(totals / scales.clip(min=1e-9), scales, (_DRAWS, 2 * classes))
    # A prediction that the sample lacks is taken as it is, and its interval is wide.
    rows = np.where(confusion.any(1, keepdims=True), confusion, np.eye(classes))
    shares = rng.gamma(
        confusion + _PRIOR * (np.eye(classes) / 2 + 1 / classes), size=(_DRAWS, classes, classes)
    )
    shares /= shares.sum(2, keepdims=True)
    values = (totals[:classes] @ (rows / rows.sum(1, keepdims=True)) + totals[classes:]) @ worths
    draws = (np.einsum("dp,dpc->dc", drawn[:, :classes], shares) + drawn[:, classes:]) @ worths
    lows, highs = np.quantile(draws, [0.025, 0.975], axis=0)
    return list(map(Estimate, values, np.minimum(lows, values), np.maximum(highs, values)))
