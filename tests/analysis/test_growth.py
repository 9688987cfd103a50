"""Growth rates from simulated counts."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import PoissonRegressor

from napari_holo3d.analysis.growth import design_of, growth_rates
from napari_holo3d.analysis.intervals import weighted_count
from napari_holo3d.specs import Sample

DAYS, DILUTIONS = np.arange(4.0), np.array([1, 2, 3, 5])


def flasks(rng, first, replicates, spread):
    """Each treatment is one experiment, whose true rate is 0.6."""
    rates = rng.normal(0.6, spread, (replicates, 1))
    counts = rng.poisson(first * np.exp(rates * DAYS) / DILUTIONS)
    columns = weighted_count(counts, counts, 1).times(DILUTIONS).columns("per_ml")
    columns |= {"count": counts, "day": DAYS + 0 * rates}
    table = pd.DataFrame({name: each.ravel() for name, each in columns.items()})
    return table.assign(replicate=table.index // 4, treatment="a", **{"class": "total"})


def test_the_rate_is_that_of_a_poisson_regression():
    rows = flasks(np.random.default_rng(0), 20, 1, 0)
    peer = PoissonRegressor(alpha=0, tol=1e-9).fit(rows[["day"]], rows.per_ml, 1 / DILUTIONS)
    assert growth_rates(rows, "per_ml").growth_per_day[0] == pytest.approx(peer.coef_[0], abs=1e-3)


@pytest.mark.parametrize(
    ("first", "replicates", "spread"), [(300, 3, 0.1), (30, 1, 0), (1.5, 3, 0)]
)
def test_the_interval_covers_the_true_rate(first, replicates, spread):
    rng = np.random.default_rng(1)
    rows = [flasks(rng, first, replicates, spread).assign(treatment=n) for n in range(200)]
    rates = growth_rates(pd.concat(rows), "per_ml")
    assert len(rates) == 200
    assert ((rates.growth_per_day_low < 0.6) & (rates.growth_per_day_high > 0.6)).mean() > 0.91


def test_a_factor_that_lasts_is_a_treatment_and_a_remark_is_not():
    samples = [
        Sample(
            f"{light}{hours}", factors={"Light": light, "Flask": "1", "Hours": hours, "Note": note}
        )
        for light in ("dim", "bright")
        for hours, note in (("0", ""), ("12,0", "foamy"), ("48", ""))
    ]
    design = design_of(samples)
    assert design.treatment.tolist() == ["dim"] * 3 + ["bright"] * 3
    assert design.day.tolist() == [0, 0.5, 2] * 2
    assert set(design.replicate) == {"1"}
