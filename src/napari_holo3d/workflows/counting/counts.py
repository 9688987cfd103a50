"""From a project's objects to each sample's counts and concentrations."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from napari_holo3d.analysis.concentrations import size_spectra, summary_table
from napari_holo3d.analysis.experiment import Experiment, experiment_of
from napari_holo3d.analysis.intervals import dispersion
from napari_holo3d.analysis.recovery import Recovery
from napari_holo3d.data.store.project import Project
from napari_holo3d.data.store.runs import RunRecord
from napari_holo3d.errors import InputError
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import Sample, Sampling
from napari_holo3d.wording import counted, with_names
from napari_holo3d.workflows.counting.events import (
    COUNTED_FROM,
    classified,
    events_of,
    with_random_sample,
    with_sizes,
)
from napari_holo3d.workflows.counting.misses import count_faults, recovery_notes, with_recovery
from napari_holo3d.workflows.counting.notes import (
    correction_notes,
    tallies,
    tally_notes,
)
from napari_holo3d.workflows.counting.profiles import cast_summary
from napari_holo3d.workflows.counting.tracks import NOT_FOLLOWED, find_tracks
from napari_holo3d.workflows.counting.volume import frame_volumes_ml, sampled_volume_ml
from napari_holo3d.workflows.detection.run_recovery import recovery_of

# Only tracking needs these, and a million rows of each are worth freeing.
_UNCOUNTED = [
    *("y_px", "x_px", "origin", "step", "height_px", "width_px", "place", "stuck"),
    *("carried_y_px", "carried_x_px", "time", "interval_s", "is_followed", "is_distinct"),
]


@dataclass(frozen=True)
class SampleCounts:
    """How one sample was counted.

    Attributes
    ----------
    sample : Sample
        Its name, place, time and factors.
    sampling : Sampling
        The volume and the dilution that were used for it.
    frames : int
        How many were searched.
    volume_ml : float or None
        The water that its counts are from, as diluted. None if its concentrations are withheld.
    dispersion : float
        How many times more its counts vary through the run than chance explains.
    method : str
        What was counted, and in what volume.
    faults : list of str
        Why its concentrations are withheld, or what else the user must see.
    checks : list of str
        What else bears on them.
    recoveries : dict of str to Recovery
        By the name of each run whose recovery is measured.
    """

    sample: Sample
    sampling: Sampling
    frames: int
    volume_ml: float | None
    dispersion: float
    method: str
    faults: list[str]
    checks: list[str]
    recoveries: dict[str, Recovery]


@dataclass(frozen=True)
class Counts:
    """A project's counts and concentrations, which are per mL.

    Attributes
    ----------
    experiment : Experiment
        The tables: `summary`, `size_spectra`, `growth_rates` and `depth_profile`.
    samples : dict of str to SampleCounts
        By name, how each was counted.
    frames : DataFrame
        The searched frames, each with its `run_id`, size, depth range and `limits`.
    objects : DataFrame
        The counted detections, each with its class as `name`, its `event` (the same for all views
        of one object), that event's `label`, `prediction`, `usual_diameter_um` and `biovolume_um3`,
        and `sampled` if it measures the classifier.
    sampling : Sampling
        The volume and the dilution of the samples that have none of their own.
    method : str
        What was counted, and in what volume.
    notes : list of str
        Sentences that the user must see.
    """

    experiment: Experiment
    samples: dict[str, SampleCounts]
    frames: pd.DataFrame
    objects: pd.DataFrame
    sampling: Sampling
    method: str
    notes: list[str]

    @property
    def summary(self) -> pd.DataFrame:
        """The table of `summary.csv`: for each sample, a row a class, and a total."""
        return self.experiment.summary


def count_project(
    project: Project, sampling: Sampling | None = None, progress: Progress = silent
) -> Counts:
    """Count the objects of all searched frames, by sample and class.

    Parameters
    ----------
    project : Project
        An open project.
    sampling : Sampling, optional
        The volume and the dilution of each sample that has none of its own. The project then
        remembers them. By default, those last given. With no volume, there are no concentrations.
    progress : callable, optional
        Called with `(done, total, activity)`. It may raise `Cancelled` to stop the job.

    Returns
    -------
    Counts
        The tables, and how they were made.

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
        raise InputError(
            "No frame has been searched, so there is nothing to count: detect first.",
            action="detect",
        )
    usual, notes = sampling or project.sampling, []
    try:
        project.sampling = usual
    except InputError:
        notes.append("The project can't be written to, so it won't remember this volume.")
    counter = _Counter(project, usual, frames, progress)
    samples = {}
    for done, sample in enumerate(counter.samples):
        progress(done, len(counter.samples), "Counting")
        samples[sample.name] = counter.count(sample)
    volumes = pd.DataFrame(
        [((s.volume_ml or np.nan) / s.sampling.dilution, s.dispersion) for s in samples.values()],
        list(samples),
        ["volume_ml", "dispersion"],
    )
    events = events_of(objects := counter.objects)
    summary = summary_table(events, project.classes, volumes)
    casts = {name: counter.cast(name) for name, each in samples.items() if each.volume_ml}
    experiment = experiment_of(
        counter.samples, project.classes, summary, size_spectra(events, volumes), casts
    )
    notes += with_names({name: each.faults for name, each in samples.items()})
    first, *others = samples.values()
    if others:
        notes += tally_notes(counter.tallies.sum())
        notes += recovery_notes(counter.recoveries, counter.searched_names)
    else:
        notes += first.checks
    notes += correction_notes(objects, summary)
    method = first.method
    if others:
        units = {each.method.partition(".")[0] for each in samples.values()}
        method = f"{counted(len(samples), 'sample')}, each with its own volume. "
        method += f"{units.pop()}." if len(units) == 1 else "Some count tracks, some detections."
    return Counts(experiment, samples, frames, objects, usual, method, notes)


class _Counter:
    """What is read and worked out once for all of a project's samples."""

    def __init__(
        self, project: Project, usual: Sampling, frames: pd.DataFrame, progress: Progress
    ) -> None:
        self.samples, self._classes = project.samples.all(), project.classes
        self._samplings = {each.name: each.sampling(usual) for each in self.samples}
        self._is_tracked, self._warnings = project.is_tracked, project.runs.warnings()
        self._holograms = project.runs.hologram_counts()
        self._runs: dict[str, list[RunRecord]] = {name: [] for name in self._samplings}
        runs, depths_um = {}, {}
        for run in project.runs.all():
            if run.sample is not None:
                self._runs[run.sample].append(run)
                runs[run.run_id] = run
                depths_um[run.run_id] = self._samplings[run.sample].chamber_depth_um
        frames = frames.assign(
            sample=frames.run_id.map({run_id: run.sample for run_id, run in runs.items()}),
            volume_ml=frame_volumes_ml(frames, runs, depths_um),
        )
        self._frames = frames.assign(order=frames.groupby("sample").cumcount())
        self.searched_names = {run_id: runs[run_id].name for run_id in frames.run_id.unique()}

        # Tracks are found in any case, since the intervals must know which objects recur.
        found = find_tracks(project, progress, COUNTED_FROM, frames)
        for name in ("order", "water_depth_m"):
            found[name] = found.frame_id.map(self._frames.set_index("frame_id")[name])
        self._unfollowed = set(found["sample"][~found.is_followed.astype(bool)])
        found["by_track"] = found["sample"].isin(list(filter(self._is_by_track, self._samplings)))
        objects = found.drop(columns=_UNCOUNTED)
        objects = objects[np.where(found.by_track, found.track_id.notna(), ~found.stuck)]
        found = found[["object_id", "sample", "label", "unsure", "track_id", "place", "stuck"]]
        pool = objects.by_track | (self._is_tracked & ~objects["sample"].isin(self._unfollowed))
        measured = {each: recovery_of(project, each, progress) for each in self.searched_names}
        self.recoveries = {run_id: each for run_id, each in measured.items() if each}
        objects = with_recovery(with_sizes(classified(project, objects, pool)), self.recoveries)
        self.objects = with_random_sample(project, objects, found)

        reasons = project.runs.skipped()
        skipped = {
            name: sum(len(reasons.get(run.run_id, ())) for run in own)
            for name, own in self._runs.items()
        }
        self.tallies = tallies(found, self.objects, skipped, self._is_tracked)
        self._frame_rows = self._frames.groupby("sample").indices
        self._object_rows = self.objects.groupby("sample").indices
        self._motions = self.objects[["event", "order", "z_um", "transit_frames"]]

    def count(self, sample: Sample) -> SampleCounts:
        name, runs = sample.name, self._runs[sample.name]
        sampling, by_track = self._samplings[name], self._is_by_track(name)
        frames = self._frames.iloc[self._frame_rows.get(name, [])]
        objects = self._motions.iloc[self._object_rows.get(name, [])]
        numbers = pd.factorize(objects.event)[0]
        shares = 1 / np.bincount(numbers)[numbers] if by_track else np.ones(len(objects))
        spread = dispersion(objects.order.to_numpy(int), numbers, shares, len(frames))
        holograms = [self._holograms[run.run_id] for run in runs if run.run_id in self._holograms]
        volume_ml, method = sampled_volume_ml(frames, holograms, sampling, objects)
        names = {run.run_id: run.name for run in runs if run.run_id in self.searched_names}
        recoveries = {each: self.recoveries[each] for each in names if each in self.recoveries}
        is_followed = name not in self._unfollowed
        if faults := count_faults(recoveries, names, is_followed or sampling.pumped_ml is None):
            volume_ml, method = None, " ".join(["There are no concentrations.", *faults])
        faults = [] if volume_ml else [method]
        faults += [
            f"{run.name}: " * (len(runs) > 1) + self._warnings[run.run_id]
            for run in runs
            if run.run_id in self._warnings
        ]
        if self._is_tracked and not is_followed and sampling.pumped_ml is None:
            faults.append(f"There is no count of unique objects. {NOT_FOLLOWED}")
        span_um = np.ptp(np.quantile(objects.z_um, [0.05, 0.95])) if len(objects) else 0
        if volume_ml and span_um > (sampling.chamber_depth_um or np.inf):
            faults.append(
                f"The objects span {span_um:.0f} µm of depth, more than the chamber has, so the "
                "concentrations are too high: check the chamber's depth and the optics."
            )
        checks = tally_notes(self.tallies.loc[name])
        if spread > 1:
            checks.append(
                f"Counts vary through the run, so the intervals are {spread**0.5:.1f} times as "
                "wide."
            )
        checks += recovery_notes(recoveries, names) if volume_ml else []
        unit = "unique tracks" if by_track else "detections"
        method = f"Counts are of {unit}. {method if volume_ml else ''}"
        named = {names[run_id]: each for run_id, each in recoveries.items()}
        return SampleCounts(
            sample, sampling, len(frames), volume_ml, spread, method, faults, checks, named
        )

    def cast(self, name: str) -> pd.DataFrame | None:
        """A sample's summary for each depth of water that its frames pass through."""
        rows = self._frame_rows[name]
        if np.isnan(self._frames.water_depth_m.to_numpy()[rows]).all():
            return None
        objects = self.objects.iloc[self._object_rows.get(name, [])]
        dilution = self._samplings[name].dilution
        return cast_summary(self._frames.iloc[rows], objects, self._classes, dilution)

    def _is_by_track(self, name: str) -> bool:
        sampling = self._samplings[name]
        return name not in self._unfollowed and (
            sampling.pumped_ml is not None
            or (self._is_tracked and sampling.chamber_depth_um is None)
        )
