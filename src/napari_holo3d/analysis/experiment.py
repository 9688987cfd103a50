"""The tidy tables of an experiment, from which its figures are drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import pandas as pd

from napari_holo3d.analysis.growth import design_of, growth_rates
from napari_holo3d.data.store.classes import TOTAL
from napari_holo3d.specs import ObjectClass, Sample

MEASURES = {
    "corrected_cells_per_ml": "Cells/mL, corrected",
    "cells_per_ml": "Cells/mL",
    "corrected_per_ml": "Objects/mL, corrected",
    "per_ml": "Objects/mL",
    "biovolume_um3_per_ml": "Biovolume (µm³/mL)",
}
"""The concentrations in a summary, with the one to prefer first."""


@dataclass(frozen=True)
class Experiment:
    """What was counted in all of a project's samples. Intervals are 95%.

    Attributes
    ----------
    samples : sequence of Sample
        In the order of the tables.
    classes : sequence of ObjectClass
        The project's.
    summary : DataFrame
        For each sample, a row a class and a `total`, with the sample's time, depth and factors.
    size_spectra : DataFrame
        A row for each sample, class and logarithmic bin of diameter that holds any object.
    depth_profile : DataFrame
        The summary's rows that have a `water_depth_m`. A cast has rows for each bin of depth.

    Examples
    --------
    >>> from napari_holo3d import Sampling, workflows
    >>> experiment = workflows.count_project(project, Sampling(chamber_depth_um=300)).experiment
    >>> experiment.size_spectra.columns[:5].tolist()
    ['sample', 'class', 'from_um', 'to_um', 'count']
    """

    samples: Sequence[Sample]
    classes: Sequence[ObjectClass]
    summary: pd.DataFrame
    size_spectra: pd.DataFrame
    depth_profile: pd.DataFrame

    def only(self, sample: str) -> Self:
        """The same, of one sample.

        Parameters
        ----------
        sample : str
            Its name.

        Returns
        -------
        Experiment
        """
        summary, spectra, profile = (
            table[table["sample"] == sample]
            for table in (self.summary, self.size_spectra, self.depth_profile)
        )
        own = [each for each in self.samples if each.name == sample]
        return replace(
            self, samples=own, summary=summary, size_spectra=spectra, depth_profile=profile
        )

    @cached_property
    def design(self) -> pd.DataFrame:
        """By sample: its `treatment`, its `replicate`, and its `day` if it has one."""
        return design_of(self.samples)

    @cached_property
    def measures(self) -> list[str]:
        """The concentrations that it has, with the most telling first."""
        totals = self.summary[self.summary["class"] == TOTAL]
        known = {name: totals[name].count() for name in MEASURES if name in totals}
        return sorted(
            [name for name in known if known[name]] or ["per_ml"],
            key=lambda name: (not totals[name].sum() > 0, -known[name]),
        )

    def time_series(self, measure: str) -> pd.DataFrame:
        """The rows of `summary` that have a time, with one measure and the `design`.

        Parameters
        ----------
        measure : str
            One of `measures`.

        Returns
        -------
        DataFrame
        """
        rows = self.summary[["sample", "class", measure, f"{measure}_low", f"{measure}_high"]]
        return rows.join(self.design, "sample").dropna(subset="day")

    def growth_rates(self, measure: str | None = None) -> pd.DataFrame:
        """The growth rate a day and the doubling time, by treatment and class.

        Parameters
        ----------
        measure : str, optional
            One of `measures`. By default, the first.

        Returns
        -------
        DataFrame
            With no rows unless a treatment was counted at two times or more.
        """
        measure = measure or self.measures[0]
        return growth_rates(self.time_series(measure), measure)


def experiment_of(
    samples: Sequence[Sample],
    classes: Sequence[ObjectClass],
    summary: pd.DataFrame,
    spectra: pd.DataFrame,
    casts: Mapping[str, pd.DataFrame | None],
) -> Experiment:
    """Put each sample's time, depth and factors beside its figures. `casts` are by bin of depth."""
    rows = [(each.time and each.time.isoformat(" "), each.water_depth_m) for each in samples]
    facts = pd.DataFrame(rows, [each.name for each in samples], ["time", "water_depth_m"])
    factors = pd.DataFrame([dict(each.factors) for each in samples], facts.index, dtype="str")
    # A factor must not take the place of a result.
    taken = {*summary, *spectra, *facts, *MEASURES, "corrected_count", "from_m", "to_m"}
    factors = factors.rename(columns=lambda name: f"sample {name}" if name in taken else name)
    facts = facts.dropna(axis=1, how="all").join(factors)
    summary, spectra = (each.join(facts, "sample") for each in (summary, spectra))
    binned = {
        name: table.assign(sample=name).join(facts.drop(columns="water_depth_m"), "sample")
        for name, table in casts.items()
        if table is not None
    }
    profile = pd.concat([summary[~summary["sample"].isin(binned)], *binned.values()])
    has_depth = profile.reindex(columns=["water_depth_m"]).water_depth_m.notna().to_numpy()
    return Experiment(samples, classes, summary, spectra, profile[has_depth].reset_index(drop=True))
