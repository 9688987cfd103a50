"""The independent objects behind a project's detections, each with its class and its size."""

import numpy as np
import pandas as pd

from napari_holo3d.analysis.biovolume import biovolumes_um3
from napari_holo3d.data.store.project import Project
from napari_holo3d.workflows.counting.random_sample import RandomSample
from napari_holo3d.workflows.counting.tracks import POOLED_FROM, pooled
from napari_holo3d.workflows.counting.views import Views

COUNTED_FROM = (
    *POOLED_FROM,
    *("cell_count", "focus_at_limit", "unresolved"),
    *("diameter_um", "area_um2", "length_um", "path_length_um"),
)
"""The columns of the object table that counting takes."""


def events_of(objects: pd.DataFrame) -> pd.DataFrame:
    """What `analysis.concentrations` takes."""
    means = "cells", "withheld_cells", "unfamiliar", "chance", "doubt", "biovolume_um3"
    shared = "sample", "by_track", "label", "prediction", "flagged", "sampled", "settled"
    events = objects.groupby(["event", "name"], dropna=False, as_index=False).agg(
        found=("event", "size"),
        diameter_um=("usual_diameter_um", "first"),
        **{name: (name, "mean") for name in means},
        **{name: (name, "first") for name in shared},
    )
    return events.assign(found=events.found.astype(float).mask(events.by_track, 1))


def classified(project: Project, objects: pd.DataFrame, pool: pd.Series) -> pd.DataFrame:
    """Give each detection its `event`, class `name` and `cells`: its track's, where `pool` is true.

    A person's sure label wins over any prediction. Unlabelled, the unfamiliar add no cells.
    """
    alone = -1 - np.arange(len(objects))
    objects = objects.assign(
        label=objects.label.mask(objects.unsure),
        event=objects.track_id.fillna(pd.Series(alone, objects.index)).astype(int),
    )
    cells = {each.name: each.cells for each in project.classes}
    together = pooled(project, objects)
    label, prediction, flagged = (
        together[name].where(pool, objects[name]) for name in ("label", "prediction", "unfamiliar")
    )
    name = label.fillna(prediction.where(prediction.isin(list(cells))))
    exact = objects.cell_count.astype(float).mask(objects.unsure)
    exact = exact.groupby(objects.event).transform("median").where(pool, exact)
    unfamiliar = flagged.fillna(False).astype(bool) & label.isna() & exact.isna()
    guessed = name.map(cells).astype(float).fillna(0)
    return together.assign(
        prediction=together.prediction.where(together.prediction.isin(list(cells))),
        name=name,
        flagged=together.unfamiliar.fillna(False).astype(bool),
        unfamiliar=unfamiliar,
        cells=exact.fillna(guessed.mask(unfamiliar, 0)),
        withheld_cells=guessed * unfamiliar,
    )


def with_sizes(objects: pd.DataFrame) -> pd.DataFrame:
    """Add the `usual_diameter_um` and `biovolume_um3` of each event, by its whole views if any."""
    sizes = pd.DataFrame(
        {"usual_diameter_um": objects.diameter_um, "biovolume_um3": biovolumes_um3(objects)}
    )
    is_cut = objects.cut_by_edge & ~objects.groupby("event").cut_by_edge.transform("all")
    return objects.join(sizes.mask(is_cut).groupby(objects.event).transform("median"))


def with_random_sample(
    project: Project, objects: pd.DataFrame, found: pd.DataFrame
) -> pd.DataFrame:
    """Mark the events that measure the classifier, and those that need no correction."""
    if not project.labels.has_drawn():
        return objects.assign(sampled=False, settled=objects.label.notna())
    sample = RandomSample.of(project, views := Views.of(project, found=found))
    seen = objects.object_id.map(views.with_other_views(project.predictions.trained_on()))
    unmeasurable = seen.astype(bool) | objects.prediction.isna()
    drawn = objects.event.isin(objects.event[objects.object_id.isin(sample.labelled)])
    earlier = objects.object_id.map(views.track).isin(sample.settled)
    return objects.assign(
        sampled=drawn & ~unmeasurable, settled=objects.label.notna() & (earlier | unmeasurable)
    )
