"""The summary table: counts and concentrations by class."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from napari_holo3d.analysis.intervals import Estimate, corrected_counts, weighted_count
from napari_holo3d.data.store.classes import TOTAL, UNCLASSIFIED, check_class_names
from napari_holo3d.specs import ObjectClass

LEAST_SAMPLE = 30


def summary_table(
    events: pd.DataFrame,
    classes: Sequence[ObjectClass],
    volume_ml: float | None,
    dispersion: float = 1,
) -> pd.DataFrame:
    """A row a class, then `total`. Without a volume the concentrations are empty.

    `events` has a row for each independent object, or for each class that its views were given:
    `event`, its `weight`, its `name` and `cells`, the share of its views that are `unfamiliar`, and
    the `withheld_cells` that those would have. `chance` is its recovery and `doubt` the relative
    error in that, if they are measured. The rest are the same in all of an event's rows:
    its `label` and `prediction` if any; `flagged` if the model found it unfamiliar; `sampled` if it
    is labelled, new to the model and drawn at random; and `settled` if that sample does not stand
    for it, so that its own label counts.
    """
    check_class_names(each.name for each in classes)
    per_ml = 1 / volume_ml if volume_ml else np.nan
    # Each object that was found stands for those like it that were not (Horvitz and Thompson).
    events = events.assign(
        found=events.weight, weight=events.weight / events.chance.fillna(1).clip(lower=0.01)
    )
    typical = events.groupby("event").weight.sum().mean() if len(events) else 1.0
    cells_of = {each.name: each.cells for each in classes}
    parts = {name: events[events.name == name] for name in cells_of}
    if events.name.isna().any():
        parts[UNCLASSIFIED] = events[events.name.isna()]
    rows = []
    for name, part in [*parts.items(), (TOTAL, events)]:
        weights, cells, withheld = (
            each.groupby(part.event).sum().to_numpy(float)
            for each in (part.weight, part.weight * part.cells, part.weight * part.withheld_cells)
        )
        cells_each = cells_of.get(name, max(1, cells.sum() / max(weights.sum(), 1)))
        row = {"class": name, "count": round(part.found.sum()), "independent_objects": len(weights)}
        doubt = _doubt(part)
        row |= _columns(
            "per_ml", weighted_count(weights, typical, dispersion).widened(doubt).times(per_ml)
        )
        known = per_ml if part.name.notna().all() else np.nan
        counted, possible = (
            weighted_count(each, typical * cells_each, dispersion).widened(doubt)
            for each in (cells, cells + withheld)
        )
        # Unfamiliar objects may yet be what they were taken for.
        row |= _columns("cells_per_ml", counted._replace(high=possible.high).times(known))
        row["unfamiliar"] = round((part.found * part.unfamiliar).sum())
        is_measured = len(part) and part.chance.notna().all()
        row["recovery"] = part.found.sum() / weights.sum() if is_measured else np.nan
        rows.append(row)
    table = pd.DataFrame(rows)
    whole = events.assign(**events.groupby("event")[["weight", "found"]].transform("sum"))
    whole = whole.drop_duplicates("event")
    if (
        whole.sampled.sum() >= LEAST_SAMPLE
        and events.name.notna().all()
        and whole.label.isna().any()
    ):
        table = table.join(_corrected(whole, classes, per_ml, dispersion))
    return table


def significant_figures(value: float) -> str:
    """A concentration for people, such as 1,230,000."""
    return f"{float(f'{value:.3g}'):,.12g}"


def _doubt(events: pd.DataFrame) -> float:
    return (events.weight * events.doubt).sum() / max(events.weight.sum(), 1e-9)


def _corrected(
    events: pd.DataFrame, classes: Sequence[ObjectClass], per_ml: float, dispersion: float
) -> pd.DataFrame:
    names, count = pd.Index([each.name for each in classes]), len(classes)
    labels, predictions = names.get_indexer(events.label), names.get_indexer(events.prediction)
    # Flagged objects are a kind of their own, with no cells unless the sample shows some.
    flagged = events.flagged.to_numpy(bool)
    predictions, kinds = np.where(flagged, count, predictions), count + flagged.any()
    confusion, sampled = np.zeros((kinds, kinds)), events.sampled.to_numpy()
    np.add.at(confusion, (predictions[sampled], labels[sampled]), 1)
    strata = np.where(events.settled, labels + kinds, predictions)
    objects = np.c_[np.eye(kinds, count), np.ones(kinds)]
    cells_each = np.array([*(each.cells for each in classes), 0])[:kinds, None]
    worths = np.c_[objects, objects * cells_each]
    # Like `count`, the corrected count is of what was found.
    found, estimates = (
        corrected_counts(weights.to_numpy(float), strata, confusion, worths, dispersion)
        for weights in (events.found, events.weight)
    )
    doubt = _doubt(events)
    return pd.DataFrame(
        {"corrected_count": found[at].value}
        | _columns("corrected_per_ml", estimates[at].widened(doubt).times(per_ml))
        | _columns("corrected_cells_per_ml", estimates[count + 1 + at].widened(doubt).times(per_ml))
        for at in range(count + 1)
    )


def _columns(name: str, estimate: Estimate) -> dict[str, float]:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
