"""A simulated growth experiment: flasks of TRC that are sampled each day, and diluted to count."""

from datetime import datetime, timedelta
from itertools import product

import numpy as np
import pandas as pd
import torch
from numpy.random import Generator
from numpy.typing import NDArray

from napari_holo3d.simulation.crops import CULTURE_SHARES
from napari_holo3d.simulation.microscope import Microscope, PlacedField
from napari_holo3d.simulation.scattering import scattered_field
from napari_holo3d.simulation.specimens import CLASS_NAMES, specimen
from napari_holo3d.specs import DepthRange

GROWTH_PER_DAY = {"light": 0.9, "shade": 0.3}

_DAYS, _REPLICATES, _START = range(4), "ABC", datetime(2025, 3, 17, 9)
# Flasks of one treatment differ by these standard deviations.
_RATE_SPREAD, _LOG_INOCULUM_SPREAD = 0.03, 0.1
_DILUTIONS = np.array([1, 2, 3, 5, 10, 20])
# Objects this far outside a frame still throw their fringes into it.
_MARGIN_PX = 32


def planned_samples(first_per_ml: float, rng: Generator) -> pd.DataFrame:
    """A row a sample, with its true `per_ml` and the `dilution` that brings it near the first."""
    rows = []
    for (treatment, rate), replicate in product(GROWTH_PER_DAY.items(), _REPLICATES):
        inoculum, own_rate = rng.normal((0, rate), (_LOG_INOCULUM_SPREAD, _RATE_SPREAD))
        rows += [
            {
                "sample": f"{treatment}_{replicate}_day{day}",
                "treatment": treatment,
                "replicate": replicate,
                "time": f"{_START + timedelta(day):%Y-%m-%d %H:%M}",
                "dilution": _DILUTIONS[abs(np.log(_DILUTIONS) - rate * day).argmin()],
                "per_ml": first_per_ml * np.exp(inoculum + own_rate * day),
                "flask_growth_per_day": own_rate,
                "growth_per_day": rate,
            }
            for day in _DAYS
        ]
    return pd.DataFrame(rows)


def culture_frame(
    microscope: Microscope,
    light: torch.Tensor,
    z_range_um: DepthRange,
    per_frame: float,
    rng: Generator,
) -> tuple[NDArray[np.uint8], int]:
    """A raw frame, and how many objects it holds.

    They lie anywhere, over each other and the edges too, so that their number is truly Poisson.
    """
    height, width = shape = np.array(light.shape)
    count = rng.poisson(per_frame * np.prod(1 + 2 * _MARGIN_PX / shape))
    places = rng.integers(-_MARGIN_PX, shape + _MARGIN_PX, (count, 2))
    objects = (
        PlacedField(
            scattered_field(specimen(str(kind), rng), microscope.optics),
            y_px,
            x_px,
            z_range_um.near_um + np.ptp(z_range_um) * rng.uniform(0.07, 0.93),
        )
        for kind, (y_px, x_px) in zip(
            rng.choice(CLASS_NAMES, count, p=CULTURE_SHARES), places.tolist(), strict=True
        )
    )
    frame = microscope.frame(microscope.intensity((height, width), objects), light, rng)
    return frame, int(((places >= 0) & (places < shape)).all(1).sum())
