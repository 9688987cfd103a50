"""Concentrations over the depth of the water."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from napari_holo3d.analysis.concentrations import summary_table
from napari_holo3d.specs import ObjectClass
from napari_holo3d.workflows.counting.events import events_of

_BIN_SIZES_M = (1, 2, 5, 10, 20, 50, 100, 200, 500)
_MOST_BINS, _LEAST_FRAMES_A_BIN = 25, 5
# Waves alone move a moored instrument by this much.
_LEAST_CAST_M = 3


def cast_summary(
    frames: pd.DataFrame,
    objects: pd.DataFrame,
    classes: Sequence[ObjectClass],
    dilution: float,
) -> pd.DataFrame | None:
    """A summary for each bin of `water_depth_m`, if one sample's frames were taken through many."""
    frames = frames.dropna(subset=["water_depth_m", "volume_ml"])
    if frames.empty or (span_m := np.ptp(frames.water_depth_m)) < _LEAST_CAST_M:
        return None
    wanted = np.clip(len(frames) / _LEAST_FRAMES_A_BIN, 2, _MOST_BINS)
    size_m = next((each for each in _BIN_SIZES_M if span_m / each <= wanted), _BIN_SIZES_M[-1])
    by_bin = frames.groupby(frames.water_depth_m // size_m)
    volumes = pd.DataFrame({"volume_ml": by_bin.volume_ml.sum() / dilution, "dispersion": 1.0})
    objects = objects.assign(sample=objects.water_depth_m // size_m, sampled=False).dropna(
        subset="sample"
    )
    # An object that is seen in two bins is an event in each.
    objects = objects.assign(event=objects.groupby(["sample", "event"]).ngroup())
    table = summary_table(events_of(objects), classes, volumes)
    bins = table["sample"]
    return table.assign(
        water_depth_m=bins.map(by_bin.water_depth_m.mean()),
        from_m=bins * size_m,
        to_m=(bins + 1) * size_m,
    )
