"""Find, focus and crop the objects of a run, a frame at a time and resumably."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from operator import add

import pandas as pd

from napari_holo3d.data.formats import is_lossy_video
from napari_holo3d.data.frames import Frames
from napari_holo3d.data.store.project import Project, locked
from napari_holo3d.errors import InputError, Note, UnknownContrastError, UnreadableFrameError
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import DepthRange, DetectionLimits, RunSettings
from napari_holo3d.wording import counted
from napari_holo3d.workflows.detection.cluster import search_on_cluster
from napari_holo3d.workflows.detection.frame_search import search_frames
from napari_holo3d.workflows.detection.run_recovery import recovery_of, search_method
from napari_holo3d.workflows.detection.still_objects import background_note
from napari_holo3d.workflows.recordings.cutting import placed
from napari_holo3d.workflows.recordings.experiments import split_into_runs
from napari_holo3d.workflows.recordings.given_settings import GivenSettings
from napari_holo3d.workflows.recordings.renewing import renew_crops
from napari_holo3d.workflows.recordings.runs import Run, add_to_run, change_limits, open_run


@dataclass
class DetectionSummary:
    """What a detection did. It prints as a sentence.

    Attributes
    ----------
    searched, already_done, skipped : int
        The frames that were searched now, searched before, and unreadable.
    objects : int
        The objects in all of those frames.
    notes : list of str
        Sentences that the user must see.
    """

    searched: int = 0
    already_done: int = 0
    skipped: int = 0
    objects: int = 0
    notes: list[str] = field(default_factory=list)

    def __add__(self, other: "DetectionSummary") -> "DetectionSummary":
        return DetectionSummary(*map(add, vars(self).values(), vars(other).values()))

    def __str__(self) -> str:
        frames = self.searched + self.already_done
        text = f"{counted(self.objects, 'object')} in {counted(frames, 'frame')}"
        if self.already_done:
            text += f" ({self.already_done} already searched)"
        return text + (f"; {self.skipped} skipped." if self.skipped else ".")


def detect_frames(
    project: Project,
    frames: Frames,
    settings: RunSettings | GivenSettings,
    z_range_um: Iterable[float],
    progress: Progress = silent,
    scheduler: str | None = None,
    tell: Callable[[str], None] | None = None,
    limits: DetectionLimits | None = None,
) -> DetectionSummary:
    """Find, focus and crop the objects in frames, and store them in a project.

    Each folder, stack or video is a run, with its own background and flow, and at first a sample of
    its own. Only these frames are searched, even where they join a longer run. Called again, it
    goes on where it stopped, and keeps people's edits.

    Parameters
    ----------
    project : Project
        An open project.
    frames : Frames
        What `open_frames` gives.
    settings : RunSettings or GivenSettings
        How the frames were recorded. `GivenSettings` overlay those that a run has already.
    z_range_um : (float, float)
        The nearest and the farthest depth to search, in µm.
    progress : callable, optional
        Called with `(done, total, activity)`. It may raise `Cancelled` to stop the job.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then search.
    tell : callable, optional
        Hears what was found out about each run, before any is searched.
    limits : DetectionLimits, optional
        The sensitivity, and the least and greatest size. A run keeps them for when none are given.

    Returns
    -------
    DetectionSummary
        The numbers of frames and objects, and notes.

    Raises
    ------
    InputError
        If the range or the settings don't suit the frames, or no frame can be read.

    Examples
    --------
    >>> with Project.open_or_create("second-culture") as project:
    ...     summary = detect_frames(project, frames, RunSettings(optics), z_range_um=(100, 400))
    >>> summary.searched, summary.skipped
    (8, 0)
    """
    z_range, given = DepthRange.of(z_range_um), GivenSettings.of(settings, limits)
    notes: list[str] = []
    with locked(project.folder, progress):
        # All are taken in first, so that a job that is stopped knows how much it has left.
        runs = {name: (own, given) for name, own in split_into_runs(frames, given).items()}
        wanted, summary = add_runs(project, runs, z_range, progress, tell or notes.append)
        for record in project.runs.all():
            if record.run_id in wanted and record.frame_count:
                run = open_run(project, record.run_id, progress)
                digests = project.runs.index.frames_of(run.run_id).digests
                firsts = enumerate(digests[:: run.recording.frames_each])
                indices = [index for index, digest in firsts if digest in wanted[run.run_id]]
                summary += detect_run(run, z_range, indices, progress, scheduler)
    return replace(summary, notes=list(dict.fromkeys(notes + summary.notes)))


def add_runs(
    project: Project,
    runs: Mapping[str, tuple[Frames, GivenSettings]],
    z_range: DepthRange | None,
    progress: Progress,
    tell: Callable[[str], None],
) -> tuple[dict[int, frozenset[str | None]], DetectionSummary]:
    """Add named runs to a locked project. It gives each one's digests, and what was unreadable."""
    added: dict[int, frozenset[str | None]] = {}
    summary = DetectionSummary()
    for name, (own, given) in runs.items():
        try:
            taken = add_to_run(project, own, given, z_range, progress, tell, name=name)
        except UnreadableFrameError as error:
            if len(runs) == 1:
                raise
            summary += DetectionSummary(skipped=len(own), notes=[f"Skipped a folder: {error}"])
            continue
        assert taken is not None
        added[taken.run_id] = added.get(taken.run_id, frozenset()) | taken.digests
    return added, summary


def detect_run(
    run: Run,
    z_range_um: Iterable[float],
    indices: Iterable[int] | None = None,
    progress: Progress = silent,
    scheduler: str | None = None,
    growing: bool = False,
    limits: DetectionLimits | None = None,
) -> DetectionSummary:
    """Store the objects in a run's frames, or in those at `indices`.

    Each frame is stored whole or not at all, and one already searched in the same way is passed
    over. Objects that a person has labelled, moved, refocused, added or deleted stay as they are.

    With a Dask `scheduler`, its workers search, and only this process writes. In a `growing` run,
    frames whose background may yet change are searched again later. `limits` replace those that the
    run has stored.
    """
    z_range = DepthRange.of(z_range_um)
    with locked(run.project.folder, progress):
        change = None if limits is None else change_limits(run.project, run.run_id, limits)
        summary = _detect(run, z_range, indices, progress, scheduler, growing)
    return replace(summary, notes=[change, *summary.notes]) if change else summary


def _detect(
    run: Run,
    z_range: DepthRange,
    indices: Iterable[int] | None,
    progress: Progress,
    scheduler: str | None,
    growing: bool,
) -> DetectionSummary:
    project, summary = run.project, DetectionSummary(notes=run.recording.notes)
    wanted = list(range(len(run.frame_ids)) if indices is None else dict.fromkeys(indices))
    ids = [run.frame_ids[index] for index in wanted]
    frames = project.runs.frames(run.run_id, ids).set_index("frame_id").reindex(ids)
    record = project.runs.get(run.run_id)
    if frames.status.isna().any() or record.settings != run.recording.settings:
        raise InputError(
            "Another program has changed this run's frames or settings: open it again."
        )
    _leave_changed_holograms(run)
    frames = frames.set_axis(wanted).query("status != 'copy'")
    wanted = frames.index.tolist()
    for index in filter(run.recording.is_background, wanted):
        with project.transaction():
            project.placements.replace_detections(run.frame_ids[index], [])
            project.runs.mark_background(run.frame_ids[index])
    wanted = list(filterfalse(run.recording.is_background, wanted))
    method = search_method(run.recording, z_range, record.limits)
    keys = _search_keys(run, method, frames[frames.index.isin(wanted)], growing)
    summary.already_done, contrast_known = len(wanted) - len(keys), True

    def show(*_: object) -> None:
        progress(summary.searched + summary.skipped, len(keys), "Detecting")

    show()
    search = run.recording, z_range, project.crop_px, record.limits, list(keys)
    results = (
        search_on_cluster(scheduler, *search, show) if scheduler else search_frames(*search, show)
    )
    with closing(results):
        for index, found, shape, problem in results:
            frame_id = run.frame_ids[index]
            if found is None:
                project.runs.mark_skipped(frame_id, problem)
                summary.skipped += 1
                summary.notes.append(f"Skipped {problem}")
            else:
                with project.transaction():
                    project.placements.replace_detections(frame_id, placed(found, record.settings))
                    project.runs.mark_searched(frame_id, shape, z_range, keys[index])
                summary.searched += 1
                contrast_known &= found.contrast_known
            show()
    if growing:
        return summary
    renew_crops(run, progress)

    summary.objects, at_limit = project.placements.count(run.frame_ids[index] for index in wanted)
    if at_limit:
        summary.notes.append(
            Note(
                f"Flagged {counted(at_limit, 'object')} as sharpest at an end of the depth range: "
                "widen it.",
                action="widen_range",
            )
        )
    if summary.searched and not summary.skipped and is_lossy_video(frames.path[max(keys)]):
        summary.notes.append(
            "This video's codec usually compresses with loss, and its artefacts can be counted as "
            "objects: record with a lossless one, such as FFV1."
        )
    if not contrast_known:
        summary.notes.append(UnknownContrastError().note)
    # One frame of a longer run is only a trial, and should be quick.
    if len(wanted) > 1 or len(run.frame_ids) == 1:
        recovery = recovery_of(project, run.run_id, progress, run)
        summary.notes += [recovery.fault] if recovery and recovery.fault else []
    if len(wanted) > 1 or not summary.objects:
        sizes_um = project.placements.diameters_um(run.frame_ids[index] for index in wanted)
        warning = background_note(run.recording, z_range, record.limits, sizes_um, len(wanted))
        if len(wanted) > 1:  # One frame says too little of its run.
            project.runs.set_warning(run.run_id, warning)
        summary.notes += [warning] if warning else []
    return summary


def _leave_changed_holograms(run: Run) -> None:
    """Objects are stored with a hologram's first step, and leave when it has other steps."""
    if (each := run.recording.frames_each) == 1:
        return
    frames = run.project.runs.frames(run.run_id).query("status in ('done', 'skipped')")
    for place, frame_id, key in zip(
        frames.index, frames.frame_id, frames.search_key.fillna(""), strict=True
    ):
        steps = key.split(" ")[1:2]
        if place % each or (any(steps) and steps != [run.recording.steps_key(place // each)]):
            with run.project.transaction():
                run.project.placements.detach(frame_id)
                run.project.runs.mark_pending(frame_id)


def _search_keys(run: Run, method: str, frames: pd.DataFrame, growing: bool) -> dict[int, str]:
    """Of the frames that need searching: how they are searched, and against which background."""
    recording, keys = run.recording, {}
    for index, path, old in zip(
        frames.index, frames.path, frames.search_key.fillna(""), strict=True
    ):
        search = f"{method} {recording.steps_key(index)} "
        key = search + recording.background_key(index)
        # One that was searched before there was any median has counted the dust.
        can_wait = growing and old.startswith(search) and old != search
        can_wait = can_wait and not recording.is_settled(index)
        # A frame whose file has been cleared away keeps what was found in it.
        if key != old and not can_wait and (not old or path.exists()):
            keys[index] = key
    return keys
