"""Which samples are a series through time, and how fast each series grows."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import chdtri, softmax, stdtrit

from napari_holo3d.data.exchange.tables import column_key
from napari_holo3d.errors import InputError
from napari_holo3d.specs import Sample, parse_number

ALL_SAMPLES = "all samples"

_DAYS_IN = {"day": 1.0, "days": 1.0, "hour": 1 / 24, "hours": 1 / 24}
_REPLICATE = ("replicate", "rep", "flask", "bottle", "tank", "well")
# A factor is a treatment if each of its values lasts for this share of the experiment.
_LEAST_SPAN = 0.75
# Samples that were all taken within this many days are of one time.
_LEAST_DAYS = 1 / 12
_COLUMNS = [
    *("treatment", "class", "measure", "replicates", "samples", "first_day", "last_day"),
    *("growth_per_day", "growth_per_day_low", "growth_per_day_high"),
    *("doubling_days", "doubling_days_low", "doubling_days_high", "is_exponential"),
]


class Fit(NamedTuple):
    """A rate a day, its standard error from counting alone, and the misfit with its freedom."""

    rate: float
    error: float
    chi_squared: float
    freedom: int


def design_of(samples: Sequence[Sample]) -> pd.DataFrame:
    """By sample: its `treatment`, its `replicate`, and its `day`, which is NaN if it has none."""
    names = [each.name for each in samples]
    factors = pd.DataFrame([dict(each.factors) for each in samples], names, dtype="str").fillna("")
    keys = {column_key(name): name for name in factors}
    days = _days(samples, factors, keys)
    replicate = next((keys[key] for key in _REPLICATE if key in keys), None)
    chosen = [keys["treatment"]] if "treatment" in keys else []

    def least_span(columns: list[str]) -> float:
        groups = days.groupby([factors[name] for name in columns] or (lambda _: 0))
        return (groups.max() - groups.min()).min()

    for key, name in keys.items():
        if key in _DAYS_IN or name in (replicate, *chosen) or factors[name].nunique() < 2:
            continue
        if 0 < least_span([*chosen, name]) >= _LEAST_SPAN * least_span(chosen):
            chosen.append(name)
    treatments = [", ".join(filter(None, row)) for row in factors[chosen].to_numpy()]
    return pd.DataFrame(
        {
            "treatment": [
                each or ("no treatment" if chosen else ALL_SAMPLES) for each in treatments
            ],
            "replicate": factors[replicate] if replicate else "",
            "day": days,
        },
        names,
    )


def growth_rates(rows: pd.DataFrame, measure: str) -> pd.DataFrame:
    """A row for each treatment and class that was counted at two times or more.

    `rows` are a summary's, with the columns of `design_of`. The rate is the mean of the replicates'
    own, with Student's interval, which is never narrower than counting alone allows. With no
    replicates, the interval is from the scatter about one curve.
    """
    rates = []
    for (treatment, name), own in rows.dropna(subset=["day", measure]).groupby(
        ["treatment", "class"], sort=False
    ):
        if not (whole := _fit(own, measure)):
            continue
        fits = [_fit(each, measure) for _, each in own.groupby("replicate")]
        # Leaving out only the replicates that have no rate would bias the mean.
        series = list(filter(None, fits)) if all(fits) else [whole]
        rate = np.mean([each.rate for each in series])
        chi_squared, freedom = np.sum([each[2:] for each in series], 0)
        error = np.linalg.norm([each.error for each in series]) / len(series)
        if (count := len(series)) > 1:
            scatter = np.std([each.rate for each in series], ddof=1) / np.sqrt(count)
            scatter *= stdtrit(count - 1, 0.975)
        else:
            scatter = freedom and stdtrit(freedom, 0.975) * error * np.sqrt(chi_squared / freedom)
        reach = max(1.96 * error, scatter)
        low, high = rate - reach, rate + reach
        # A culture that may not be growing at all has no longest doubling time.
        doubling = [
            np.log(2) / each if min(rate, each) > 0 else np.nan for each in (rate, high, low)
        ]
        is_exponential = not freedom or chi_squared < chdtri(freedom, 0.001)
        about = treatment, name, measure, count, len(own), own.day.min(), own.day.max()
        rates.append((*about, rate, low, high, *doubling, is_exponential))
    return pd.DataFrame(rates, columns=_COLUMNS)


def _fit(rows: pd.DataFrame, measure: str) -> Fit | None:
    """Poisson regression on time, which takes counts of 0 as they come."""
    value, low, high = (rows[measure + end].to_numpy(float) for end in ("", "_low", "_high"))
    days = rows.day.to_numpy(float) - rows.day.mean()
    if np.ptp(days) < _LEAST_DAYS or len(set(days[value > 0])) < 2:
        return None
    counts = _events_behind(value, low, high)
    # What one event adds to the concentration. An empty count's interval ends at 3.69 events.
    worth = np.where(value > 0, value / counts.clip(1e-9), high / 3.69).clip(1e-300)

    def shares(rate: float) -> NDArray[np.float64]:
        return softmax(rate * days - np.log(worth))

    most = 1000 / np.ptp(days)
    rate = brentq(lambda each: shares(each) @ days - counts @ days / counts.sum(), -most, most)
    expected = counts.sum() * shares(rate)
    information = expected @ (days - shares(rate) @ days) ** 2
    chi_squared = ((counts - expected) ** 2 / expected.clip(1e-9)).sum()
    return Fit(rate, information**-0.5, chi_squared, len(days) - 2)


def _events_behind(
    value: NDArray[np.float64], low: NDArray[np.float64], high: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The Poisson count whose exact interval is as wide, for its size, as each of these."""
    counts = np.geomspace(1e9, 0.1, 400)
    widths = (chdtri(2 * counts + 2, 0.025) - chdtri(2 * counts, 0.975)) / (2 * counts)
    own = np.log((high - low).clip(1e-300) / value.clip(1e-9))
    return np.exp(np.interp(own, np.log(widths), np.log(counts))) * (value > 0)


def _days(samples: Sequence[Sample], factors: pd.DataFrame, keys: dict[str, str]) -> pd.Series:
    """From a column of days or hours, or else since the first sample's time."""
    for key, days_in in _DAYS_IN.items():
        if key in keys:
            with suppress(InputError):
                numbers = [parse_number(text, key) for text in factors[keys[key]]]
                days = pd.Series(numbers, factors.index, float) * days_in
                return days.where(np.isfinite(days))
    times = pd.Series(pd.to_datetime([each.time for each in samples], utc=True), factors.index)
    return (times - times.min()).dt.total_seconds() / 86_400
