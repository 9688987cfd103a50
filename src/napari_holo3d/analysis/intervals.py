"""Counts with 95% intervals, from independent objects that each count with a weight.

An object that is seen in five frames is one event of weight five, not five events.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import chdtri, gammaincinv

_DRAWS = 4000
_BLOCKS, _LEAST_BLOCK_FRAMES = 12, 5
_PRIOR = 1.0
_MOST_ROUNDS = 100

Array = NDArray[np.float64]


class Estimate(NamedTuple):
    """A value and its interval, or arrays of them."""

    value: Any
    low: Any
    high: Any

    def times(self, factor: ArrayLike) -> "Estimate":
        return Estimate(*(np.multiply(factor, each) for each in self))

    def widened(self, doubt: ArrayLike) -> "Estimate":
        """For a factor in it that has this relative standard error."""
        with np.errstate(divide="ignore", invalid="ignore"):
            below, above = np.hypot(
                np.log(np.divide(self[1:], self.value)), 1.96 * np.asarray(doubt)
            )
            applies = np.greater(doubt, 0) & np.greater(self.low, 0)
            return Estimate(
                self.value,
                np.where(applies, self.value * np.exp(-below), self.low),
                np.where(applies, self.value * np.exp(above), self.high),
            )

    def columns(self, name: str) -> dict[str, Any]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


def weighted_count(
    total: ArrayLike, squares: ArrayLike, typical: ArrayLike, dispersion: ArrayLike = 1.0
) -> Estimate:
    """The gamma interval of a sum of Poisson events, which is the exact one where all weigh 1.

    `total` and `squares` are the sums of the weights and of their squares. `typical` is the weight
    of one more event, which an empty class might have had (Fay and Feuer, 1997).
    """
    total, squares, typical = (np.asarray(each, float) for each in (total, squares, typical))

    def quantile(share: float, mean: Array, variance: Array) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            scale = np.multiply(dispersion, variance / mean)
            return np.where(mean == 0, 0, gammaincinv(mean / scale, share) * scale)

    high = quantile(0.975, total + typical, squares + typical**2)
    return Estimate(total, quantile(0.025, total, squares), high)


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
    return chi_squared / (blocks - 1) if chi_squared > chdtri(blocks - 1, 0.1) else 1.0


def corrected_counts(
    weights: Array,
    strata: NDArray[np.intp],
    confusion: Array,
    worths: Array,
    dispersion: float = 1.0,
    elsewhere: ArrayLike = 0.0,
) -> Estimate:
    """Counts corrected for a classifier's confusion, with the sample's uncertainty in the interval.

    Parameters
    ----------
    strata : each event's predicted class, or its class plus the number of classes if that is known.
    confusion : a random sample's counts, with a row a prediction and a column a label.
    worths : `(classes, N)`: what an object of each class adds to each of N sums.
    elsewhere : by predicted class, the weight of the other events that the random sample is of.
    """
    classes, rng = len(confusion), np.random.default_rng(0)
    totals = np.bincount(strata, weights, 2 * classes).astype(float)
    scales = dispersion * np.bincount(strata, weights**2, 2 * classes) / totals.clip(min=1e-9)
    drawn = rng.gamma(totals / scales.clip(min=1e-9), scales, (_DRAWS, 2 * classes))
    # A prediction that the sample lacks is taken as it is, and its interval is wide.
    rows = np.where(confusion.any(1, keepdims=True), confusion, np.eye(classes))
    shares = rng.gamma(
        confusion + _PRIOR * (np.eye(classes) / 2 + 1 / classes), size=(_DRAWS, classes, classes)
    )
    shares /= shares.sum(2, keepdims=True)
    values, draws = (
        (_shared_out(own[..., :classes], elsewhere, each) + own[..., classes:]) @ worths
        for own, each in ((totals, rows / rows.sum(1, keepdims=True)), (drawn, shares))
    )
    lows, highs = np.quantile(draws, [0.025, 0.975], axis=0)
    return Estimate(values, np.minimum(lows, values), np.maximum(highs, values))


def _shared_out(predicted: Array, elsewhere: ArrayLike, shares: Array) -> Array:
    """The counts of true classes that would give these predictions.

    `shares` say what each prediction proves to be among all events. Where a class is commoner, more
    of its predictions are right, so only each class's own mistakes carry over (Saerens and others,
    2002).
    """
    counts = np.einsum("...p,...pc->...c", predicted, shares)
    joint = np.add(predicted, elsewhere)[..., None] * shares
    mistakes = joint / joint.sum(-2, keepdims=True).clip(1e-300)
    for _ in range(_MOST_ROUNDS if np.any(elsewhere) else 0):
        expected = np.einsum("...pc,...c->...p", mistakes, counts).clip(1e-300)
        counts = counts * np.einsum("...pc,...p->...c", mistakes, predicted / expected)
    return counts
