"""From a project's objects to counts and concentrations."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from napari_holo3d.analysis.concentrations import LEAST_SAMPLE, summary_table
from napari_holo3d.analysis.intervals import dispersion
from napari_holo3d.analysis.recovery import Recovery
from napari_holo3d.data.store.project import Project
from napari_holo3d.errors import InputError
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import Sampling
from napari_holo3d.workflows.counting.misses import count_faults, recovery_notes, with_recovery
from napari_holo3d.workflows.counting.random_sample import RandomSample
from napari_holo3d.workflows.counting.tracks import NOT_FOLLOWED, find_tracks, pooled
from napari_holo3d.workflows.counting.views import Views
from napari_holo3d.workflows.counting.volume import sampled_volume_ml
from napari_holo3d.workflows.detection.run_recovery import recovery_of


@dataclass(frozen=True)
class Counts:
    """A project's counts and concentrations.

    Attributes
    ----------
    summary : DataFrame
        A row a class, and a total: the table of `summary.csv`. Concentrations are per mL.
    objects : DataFrame
        The counted detections, each with its class as `name`, its `event` (the same for all views
        of one object), that event's `label` and `prediction`, and `sampled` if it measures the
        classifier.
    sampling : Sampling
        The volume and the dilution that were used.
    method : str
        What was counted, and in what volume.
    notes : list of str
        Sentences that the user must see.
    recoveries : dict of str to Recovery
        By the name of each run whose recovery is measured.
    """

    summary: pd.DataFrame
    objects: pd.DataFrame
    sampling: Sampling
    method: str
    notes: list[str]
    recoveries: dict[str, Recovery]


def count_project(
    project: Project, sampling: Sampling | None = None, progress: Progress = silent
) -> Counts:
    """Count the objects of all searched frames, by class.

    Parameters
    ----------
    project : Project
        An open project.
    sampling : Sampling, optional
        The volume and the dilution, which the project then remembers. By default, those last given.
        With no volume, there are no concentrations.
    progress : callable, optional
        Called with `(done, total, activity)`. It may raise `Cancelled` to stop the job.

    Returns
    -------
    Counts
        The table, and how it was made.

    Raises
    ------
    InputError
        If no frame has been searched.

    Examples
    --------
    >>> counts = count_project(project, Sampling(chamber_depth_um=300))
    >>> print(counts.method)
    Counts are of detections. They are from 8 frames of a chamber 300 µm deep: 3.932e-05 mL.
    """
    frames = project.runs.searched()
    if frames.empty:
        raise InputError("No frame has been searched, so there is nothing to count: detect first.")
    sampling, notes = sampling or project.sampling, []
    try:
        project.sampling = sampling
    except InputError:
        notes.append("The project can't be written to, so it won't remember this volume.")
    # Tracks are found in any case, since the intervals must know which objects recur.
    found = find_tracks(project, progress)
    is_followed = bool(found.is_followed.all())
    by_track = is_followed and (
        sampling.pumped_ml is not None or (project.is_tracked and sampling.chamber_depth_um is None)
    )
    objects = found[found.track_id.notna() if by_track else ~found.stuck]
    objects = _classified(project, objects, pool=by_track or (project.is_tracked and is_followed))
    runs = {run.run_id: run.name for run in project.runs.all() if run.run_id in set(frames.run_id)}
    measured = {run_id: recovery_of(project, run_id, progress) for run_id in runs}
    recoveries = {run_id: each for run_id, each in measured.items() if each}
    objects = with_recovery(objects, recoveries, by_track)
    objects = _with_sample(project, objects, Views.of(project, found=found))
    events = _events(objects)
    if by_track:
        events["weight"] = 1
    numbers = pd.factorize(objects.event)[0]
    shares = 1 / np.bincount(numbers)[numbers] if by_track else np.ones(len(objects))
    spread = dispersion(objects.order.to_numpy(int), numbers, shares, len(frames))
    volume_ml, method = sampled_volume_ml(project, frames, sampling, objects)
    named = {runs[run_id]: each for run_id, each in recoveries.items()}
    if faults := count_faults(recoveries, runs, is_followed or sampling.pumped_ml is None):
        volume_ml, method = None, " ".join(["There are no concentrations.", *faults])
    summary = summary_table(
        events, project.classes, volume_ml and volume_ml / sampling.dilution, spread
    )
    notes += [] if volume_ml else [method]
    notes += _notes(project, found, objects, spread, "corrected_count" in summary)
    notes += recovery_notes(recoveries, runs) if volume_ml else []
    if project.is_tracked and not is_followed and sampling.pumped_ml is None:
        notes.append(f"There is no count of unique objects. {NOT_FOLLOWED}")
    depths_um = objects.z_um.quantile([0.05, 0.95])
    if volume_ml and np.ptp(depths_um) > (sampling.chamber_depth_um or np.inf):
        notes.append(
            f"The objects span {np.ptp(depths_um):.0f} µm of depth, more than the chamber has, so "
            "the concentrations are too high: check the chamber's depth and the optics."
        )
    unit = "unique tracks" if by_track else "detections"
    return Counts(
        summary,
        objects,
        sampling,
        f"Counts are of {unit}. {method if volume_ml else ''}",
        notes,
        named,
    )


def _events(objects: pd.DataFrame) -> pd.DataFrame:
    """What `summary_table` takes."""
    means = "cells", "withheld_cells", "unfamiliar", "chance", "doubt"
    shared = "label", "prediction", "flagged", "sampled", "settled"
    return objects.groupby(["event", "name"], dropna=False, as_index=False).agg(
        weight=("event", "size"),
        **{name: (name, "mean") for name in means},
        **{name: (name, "first") for name in shared},
    )


def _classified(project: Project, objects: pd.DataFrame, pool: bool) -> pd.DataFrame:
    """A person's sure label wins over any prediction. Unlabelled, the unfamiliar add no cells."""
    alone = -1 - np.arange(len(objects))
    objects = objects.assign(
        label=objects.label.mask(objects.unsure),
        event=objects.track_id.fillna(pd.Series(alone, objects.index)),
    )
    cells = {each.name: each.cells for each in project.classes}
    together = pooled(project, objects)
    own = together if pool else objects
    name = own.label.fillna(own.prediction.where(own.prediction.isin(list(cells))))
    exact = objects.cell_count.astype(float).mask(objects.unsure)
    exact = exact.groupby(objects.event).transform("median") if pool else exact
    unfamiliar = own.unfamiliar.fillna(False).astype(bool) & own.label.isna() & exact.isna()
    guessed = name.map(cells).astype(float).fillna(0)
    return together.assign(
        prediction=together.prediction.where(together.prediction.isin(list(cells))),
        name=name,
        flagged=together.unfamiliar.fillna(False).astype(bool),
        unfamiliar=unfamiliar,
        cells=exact.fillna(guessed.mask(unfamiliar, 0)),
        withheld_cells=guessed * unfamiliar,
    )


def _with_sample(project: Project, objects: pd.DataFrame, views: Views) -> pd.DataFrame:
    """Mark the events that measure the classifier, and those that need no correction."""
    sample = RandomSample.of(project, views)
    seen = objects.object_id.map(views.with_other_views(project.predictions.trained_on()))
    unmeasurable = seen.astype(bool) | objects.prediction.isna()
    drawn = objects.event.isin(objects.event[objects.object_id.isin(sample.labelled)])
    earlier = objects.object_id.map(views.track).isin(sample.settled)
    return objects.assign(
        sampled=drawn & ~unmeasurable, settled=objects.label.notna() & (earlier | unmeasurable)
    )


def _notes(
    project: Project, found: pd.DataFrame, objects: pd.DataFrame, spread: float, corrected: bool
) -> list[str]:
    guessed = objects[objects.label.isna()]
    numbers = {
        "Detections of stuck objects, which are left out": found.stuck.sum(),
        "Detections to classify before cells can be counted": objects.name.isna().sum(),
        "Detections unlike those that the model knows, which add no cells until you label them": (
            objects.unfamiliar.sum()
        ),
        "Tracks with several labels, which take the commonest": (
            found.label.mask(found.unsure).groupby(found.track_id).nunique().gt(1).sum()
            * project.is_tracked
        ),
        "Detections with no focus within the range": objects.focus_at_limit.sum(),
        "Skipped frames, which are left out of the volume": len(project.runs.skipped()),
    }
    notes = project.runs.warnings() + [f"{text}: {n}." for text, n in numbers.items() if n]
    if spread > 1:
        notes.append(
            f"Counts vary through the run, so the intervals are {spread**0.5:.1f} times as wide."
        )
    if guessed.name.notna().any() and not corrected:
        notes.append(
            "The classes are not corrected for the classifier's mistakes: draw a random sample, "
            f"and label at least {LEAST_SAMPLE} objects of it that the model was not trained on. "
            f"There are {objects.event[objects.sampled].nunique()}."
        )
    return notes
