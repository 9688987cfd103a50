"""Counts and concentrations, by sample and class, and by size.

Both tables are made from `events`, which has a row for each independent object, or for each class
that its views were given:

- `event`, its `sample`, its class `name`, and `found`, which is how many times it counts;
- the means of its views' `cells`, `biovolume_um3` and `diameter_um`, the share of them that are
  `unfamiliar`, and the `withheld_cells` that those would have;
- `chance`, its recovery, and `doubt`, the relative error in that, if they are measured;
- the same in all of an event's rows: its `label` and `prediction` if any; `flagged` if the model
  found it unfamiliar; `sampled` if it is labelled, new to the model and drawn at random; and
  `settled` if that random sample does not stand for it, so that its own label counts.

`volumes` has a row for each sample, by its name: `volume_ml`, before any dilution, which is NaN
where concentrations are withheld, and the `dispersion` of its counts.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from napari_holo3d.analysis.intervals import Estimate, corrected_counts, weighted_count
from napari_holo3d.data.store.classes import TOTAL, UNCLASSIFIED, check_class_names
from napari_holo3d.specs import ObjectClass

LEAST_SAMPLE = 30
# Each bin of diameter then holds spheres of twice the volume of the last.
BINS_AN_OCTAVE = 3

_WEIGHED = ["weight", "cells", "possible_cells", "biovolume_um3"]


def summary_table(
    events: pd.DataFrame, classes: Sequence[ObjectClass], volumes: pd.DataFrame
) -> pd.DataFrame:
    """For each sample, a row a class, then `total`."""
    check_class_names(each.name for each in classes)
    events, cells_of = weighed(events), {each.name: each.cells for each in classes}
    rows = pd.MultiIndex.from_product([volumes.index, [*cells_of, UNCLASSIFIED, TOTAL]])
    sums = _sums(events, []).reindex(rows, fill_value=0)
    samples, names = (rows.get_level_values(level) for level in (0, 1))
    whole, water = sums[names == TOTAL].droplevel(1).loc[samples], volumes.loc[samples]
    whole = whole.set_axis(rows)
    typical = (whole.weight / whole.events).fillna(1)

    def per_ml(column: str, each: pd.Series | float) -> Estimate:
        return _concentration(sums, column, typical * each, water)

    cells_each = pd.Series(names.map(cells_of), rows, float)
    cells_each = cells_each.fillna((sums.cells / sums.weight.clip(lower=1)).clip(lower=1))
    # Unfamiliar objects may yet be what they were taken for.
    cells = per_ml("cells", cells_each)._replace(high=per_ml("possible_cells", cells_each).high)
    # One more object would be of the size that its class has here, or elsewhere, or that any has.
    sizes = sums[["biovolume_um3", "weight"]]
    size_um3 = pd.Series(np.nan, rows)
    for each in (sizes, sizes.groupby(level=1).transform("sum"), sizes.sum()):
        size_um3 = size_um3.where(size_um3 > 0, each.biovolume_um3 / np.maximum(each.weight, 1e-9))
    # Where all are too small to measure, their volume is unknown and not nothing.
    is_measured = (size_um3 > 0) & ((sums.biovolume_um3 > 0) | (sums.events == 0))
    biovolume = per_ml("biovolume_um3", size_um3).times(np.where(is_measured, 1, np.nan))
    counts = pd.DataFrame(
        {
            "class": names,
            "count": sums.found.round().astype(int),
            "independent_objects": sums.events,
        }
        | per_ml("weight", 1).columns("per_ml")
        | cells.times(np.where(sums.unnamed, np.nan, 1)).columns("cells_per_ml")
    )
    further = pd.DataFrame(
        {
            "unfamiliar": sums.unfamiliar.round().astype(int),
            "recovery": (sums.found / sums.weight).mask(sums.unmeasured > 0),
        }
        | biovolume.columns("biovolume_um3_per_ml")
    )
    corrected = _corrected(events, classes, volumes).reindex(rows)
    table = pd.concat([counts, corrected, further], axis=1).assign(sample=samples)
    return table[(names != UNCLASSIFIED) | (sums.events > 0)].reset_index(drop=True)


def size_spectra(events: pd.DataFrame, volumes: pd.DataFrame) -> pd.DataFrame:
    """A row for each sample, class or total, and bin of diameter that holds any object.

    Objects that are too small to measure have a bin from 0 with no upper end.
    """
    with np.errstate(divide="ignore"):
        bins = np.floor(BINS_AN_OCTAVE * np.log2(events.diameter_um.fillna(0)))
    sums = _sums(weighed(events).assign(bin=bins), ["bin"]).reset_index()
    water, typical = volumes.loc[sums["sample"]], sums.weight / sums.events
    low, high = (2 ** ((sums.bin + end) / BINS_AN_OCTAVE) for end in (0, 1))
    table = pd.DataFrame(
        {
            "sample": sums["sample"],
            "class": sums.name,
            "from_um": low,
            "to_um": high.mask(high == 0),
            "count": sums.found.round().astype(int),
        }
        | _concentration(sums, "weight", typical, water).columns("per_ml")
        | _concentration(sums, "biovolume_um3", sums.biovolume_um3 / sums.events, water).columns(
            "biovolume_um3_per_ml"
        )
    )
    order = np.argsort(volumes.index.get_indexer(table["sample"]), kind="stable")
    return table.iloc[order].reset_index(drop=True)


def significant_figures(value: float) -> str:
    """A concentration for people, such as 1,230,000."""
    return f"{float(f'{value:.3g}'):,.12g}"


def weighed(events: pd.DataFrame) -> pd.DataFrame:
    """Each object that was found stands for those like it that were not (Horvitz and Thompson)."""
    return events.assign(weight=events.found / events.chance.fillna(1).clip(lower=0.01))


def _sums(events: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """By sample, class or total, and `keys`: the sums over events, and of the weighed squares."""
    terms = events[["sample", "event", *keys, "found", "weight"]].assign(
        cells=events.weight * events.cells,
        possible_cells=events.weight * (events.cells + events.withheld_cells),
        biovolume_um3=events.weight * events.biovolume_um3,
        doubt=events.weight * events.doubt,
        unfamiliar=events.found * events.unfamiliar,
        unmeasured=events.chance.isna(),
        unnamed=events.name.isna(),
    )
    groups, parts = ["sample", "name", *keys], []
    for names in (events.name.fillna(UNCLASSIFIED), TOTAL):
        each = terms.assign(name=names).groupby([*groups, "event"], sort=False).sum()
        each = each.join((each[_WEIGHED] ** 2).add_suffix("_squares")).assign(events=1)
        parts.append(each.groupby(groups).sum())
    return pd.concat(parts)


def _concentration(
    sums: pd.DataFrame, column: str, typical: pd.Series, water: pd.DataFrame
) -> Estimate:
    count = weighted_count(
        sums[column], sums[f"{column}_squares"], typical, water.dispersion.to_numpy()
    )
    doubt = (sums.doubt / sums.weight).to_numpy(float)
    return count.widened(doubt).times(1 / water.volume_ml.to_numpy(float))


def _corrected(
    events: pd.DataFrame, classes: Sequence[ObjectClass], volumes: pd.DataFrame
) -> pd.DataFrame:
    """By sample and class, once there is a random sample. It is the whole project's."""
    unnamed = set(events["sample"][events.name.isna()])
    doubts = (events.weight * events.doubt).groupby(events["sample"]).sum()
    events = events.assign(**events.groupby("event")[["weight", "found"]].transform("sum"))
    events = events[~events["sample"].isin(unnamed)].drop_duplicates("event")
    if events.sampled.sum() < LEAST_SAMPLE or events.label.notna().all():
        return pd.DataFrame()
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
    worths, tables = np.c_[objects, objects * cells_each], {}
    found, weights = events.found.to_numpy(float), events.weight.to_numpy(float)
    everywhere, rows = (
        np.bincount(strata, minlength=kinds)[:kinds],
        events.groupby("sample").indices,
    )
    for sample in volumes.index.difference(unnamed):
        own, water = rows.get(sample, np.zeros(0, int)), volumes.loc[sample]
        elsewhere = everywhere - np.bincount(strata[own], minlength=kinds)[:kinds]
        # Like `count`, the corrected count is of what was found.
        seen, allowed = (
            corrected_counts(
                each[own],
                strata[own],
                confusion,
                worths,
                water.dispersion,
                # The random sample gives every event the same chance, whatever its weight.
                elsewhere * (each[own].mean() if len(own) else 1),
            )
            for each in (found, weights)
        )
        doubt = doubts.get(sample, 0) / max(weights[own].sum(), 1e-9)
        per_ml, cells = np.split(np.array(allowed.widened(doubt).times(1 / water.volume_ml)), 2, 1)
        tables[sample] = pd.DataFrame(
            {"corrected_count": seen.value[: count + 1]}
            | Estimate(*per_ml).columns("corrected_per_ml")
            | Estimate(*cells).columns("corrected_cells_per_ml"),
            [*names, TOTAL],
        )
    return pd.concat(tables)
