"""A recording as part of a project."""

import hashlib
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import tifffile

from napari_holo3d.data.files import writing
from napari_holo3d.data.formats import Images
from napari_holo3d.data.frames import Frames, open_frames
from napari_holo3d.data.store.project import Project, locked
from napari_holo3d.data.store.runs.frame_index import Match
from napari_holo3d.errors import InputError
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import DepthRange, DetectionLimits, RunSettings, geometry_class
from napari_holo3d.wording import counted
from napari_holo3d.workflows.recordings.experiments import run_name
from napari_holo3d.workflows.recordings.given_settings import GivenSettings, differences
from napari_holo3d.workflows.recordings.recording import Recording


@dataclass(frozen=True)
class Run:
    """A project's run with its frames open. Get one from `open_run` or `attach_run`.

    Attributes
    ----------
    project : Project
        An open project.
    run_id : int
        The run's number in it.
    recording : Recording
        Its holograms.
    frame_ids : list of int
        The project's number for each hologram.
    """

    project: Project
    run_id: int
    recording: Recording
    frame_ids: list[int]


class AddedFrames(NamedTuple):
    """What `add_to_run` added.

    Attributes
    ----------
    run_id : int
        The run that the frames have joined.
    digests : frozenset
        Of the frames' content. An unreadable frame's is None.
    """

    run_id: int
    digests: frozenset[str | None]


def add_to_run(
    project: Project,
    frames: Frames,
    given: GivenSettings,
    z_range: DepthRange | None,
    progress: Progress,
    tell: Callable[[str], None],
    watched: bool = False,
    name: str | None = None,
) -> AddedFrames | None:
    """Make frames a run of a locked project.

    Parameters
    ----------
    project : Project
        An open project.
    frames : Frames
        The frames to add.
    given : GivenSettings
        Laid over the run's settings and limits.
    z_range : DepthRange or None
        The depths that will be searched, in µm, if they are known.
    progress : Progress
        Called as the work goes on. It may raise `Cancelled`.
    tell : callable
        Takes each sentence that the user must see.
    watched : bool, default False
        Take only whole holograms, as from a folder that is still filling.
    name : str, optional
        For a new run and its sample. By default, that of the frames' folder.

    Returns
    -------
    AddedFrames or None
        None until a watched run has a whole hologram.

    Raises
    ------
    InputError
        If the frames can't be searched with the settings, or are of runs whose settings
        differ.
    """
    runs = project.runs
    identified = runs.index.identify(frames, progress)
    if not any(identified.digests):
        identified[0]  # This raises the cause.
    match = runs.index.match(identified)
    is_new = not any(row.digest for row in match.stored.values())
    others = runs.settings_in_use()
    settings, *rivals = (
        given.completed(identified, stored, others, is_new, tell)
        for stored in runs.settings_of(match) or (None,)
    )
    if rival := next((each for each in rivals if each != settings), None):
        raise InputError(
            f"These files are runs with different settings ({differences(settings, rival)}): "
            "detect them one at a time, or give the settings that they share."
        )
    if settings.geometry.has_steps:
        each = settings.geometry.known_steps if watched else None
        if not (identified := identified[: len(identified) // (each or 1) * (each or 1)]):
            return None
        match = runs.index.match(identified, keep_repeats=True)
    stored_limits = runs.get(match.run_ids[0]).limits if match.run_ids else None
    limits = given.completed_limits(stored_limits)
    # A still sample needs no median, so this tries the frames quickly.
    trial = Recording(match.frames, replace(settings, sample="still"))
    if z_range:
        trial.check_searchable(z_range)
    kind = settings.geometry.kind
    tell(f"Optics: {settings.optics}{'' if kind == geometry_class().kind else f', {kind}'}.")
    if not watched and set(identified.sources).isdisjoint(match.frames.sources):
        original = runs.get(match.run_ids[0]).name
        tell(f"These frames are a copy of the run {original}, so they count once.")
    run_id = _register(project, match, settings, tell, watched, name)
    if (change := change_limits(project, run_id, limits)) and stored_limits:
        tell(change)
    return AddedFrames(run_id, frozenset(identified.digests))


def change_limits(project: Project, run_id: int, limits: DetectionLimits) -> str | None:
    """Store a run's limits. They leave its crops as they are.

    Parameters
    ----------
    project : Project
        An open project.
    run_id : int
        As in `project.runs.all()`.
    limits : DetectionLimits
        For its searches from now on.

    Returns
    -------
    str or None
        A sentence that says what has changed, if anything has.
    """
    if (run := project.runs.get(run_id)).limits == limits:
        return None
    project.runs.set_limits(run_id, limits)
    return f"Changed the limits of {run.name}: {differences(run.limits, limits)}."


def attach_run(project: Project, recording: Recording, progress: Progress = silent) -> Run:
    """Add a recording to a project, or give the run that holds its frames these settings.

    Call `renew_crops` next, or `detect_run`, which does.

    Parameters
    ----------
    project : Project
        An open project.
    recording : Recording
        Frames that have no file get one inside the project.
    progress : Progress, optional
        Called as the work goes on. It may raise `Cancelled`.

    Returns
    -------
    Run
        With all of its frames, in natural order.

    Raises
    ------
    InputError
        If the project can't be written to.

    Examples
    --------
    >>> attach_run(project, Recording(frames, RunSettings(optics))).run_id
    1
    """
    frames, settings, index = recording.frames, recording.settings, project.runs.index
    if not isinstance(frames, Frames):
        frames = _store_frames(project, frames, progress)
    with locked(project.folder, progress):
        match = index.match(index.identify(frames, progress), settings.geometry.has_steps)
        return open_run(project, _register(project, match, settings, lambda _: None), progress)


def open_run(project: Project, run_id: int, progress: Progress = silent) -> Run:
    """Open a run's frames with its stored settings.

    Parameters
    ----------
    project : Project
        An open project.
    run_id : int
        As in `project.runs.all()`.
    progress : Progress, optional
        Called as the work goes on. It may raise `Cancelled`.

    Returns
    -------
    Run

    Raises
    ------
    InputError
        If its frames or its background can't be read.

    Examples
    --------
    >>> run = open_run(project, 1)
    >>> run.recording.view(0).field(250).shape
    (256, 256)
    """
    frames, ids = project.runs.index.frames_of(run_id), project.runs.index.ids_of(run_id)
    recording = Recording(frames, project.runs.get(run_id).settings, progress)
    return Run(project, run_id, recording, ids[:: recording.frames_each])


def grown_run(run: Run, progress: Progress = silent) -> Run:
    """A run as its project now holds it. Frames that came at its end are all that it reads.

    Parameters
    ----------
    run : Run
        From `open_run`. It stays as it is.
    progress : Progress, optional
        Called as the work goes on. It may raise `Cancelled`.

    Returns
    -------
    Run

    Examples
    --------
    >>> len(grown_run(open_run(project, 1)).frame_ids)
    8
    """
    runs, old, known = run.project.runs, run.recording, len(run.recording.frames)
    ids = runs.index.ids_of(run.run_id)
    end = runs.index.frames_of(run.run_id, ids[known - 1 :])
    is_same = ids[: known : old.frames_each] == run.frame_ids
    is_in_place = isinstance(old.frames, Frames) and end.sources[:1] == old.frames.sources[-1:]
    if not (is_same and is_in_place and runs.get(run.run_id).settings == old.settings):
        return open_run(run.project, run.run_id, progress)
    recording = old.grown(end[1:], progress) if len(end) > 1 else old
    return Run(run.project, run.run_id, recording, ids[:: recording.frames_each])


def _register(
    project: Project,
    match: Match,
    settings: RunSettings,
    tell: Callable[[str], None],
    watched: bool = False,
    name: str | None = None,
) -> int:
    stored = next((old for old in project.runs.settings_of(match) if old != settings), settings)
    # New settings cut the labelled crops again.
    with project.irreversibly("changing settings") if stored != settings else nullcontext():
        name = "" if match.run_ids else name or run_name(match.frames)
        run_id = project.runs.register(match, settings, name, watched)
    name = project.runs.get(run_id).name
    if stored != settings:
        tell(f"Changed the settings of {name}: {differences(stored, settings)}.")
    if match.copies:
        tell(f"{name}: left out {counted(len(match.copies), 'frame')} as copies of counted ones.")
    if gone := sum(row.status == "done" for row in match.gone):
        tell(
            f"{name}: {counted(gone, 'searched frame')} changed or went missing, and left the "
            "counts. Labelled objects stay as crops to train on."
        )
    return run_id


def _store_frames(project: Project, frames: Images, progress: Progress) -> Frames:
    """Frames that have no file, such as a napari layer's, get one inside the project."""
    # Named by content, so that taking the same layer again finds the same run.
    digest = hashlib.sha256()
    for index in range(len(frames)):
        progress(index, 2 * len(frames), "Copying the frames into the project")
        digest.update(np.ascontiguousarray(frames[index]).data)
    path = project.folder / "frames" / f"layer-{digest.hexdigest()[:12]}.tif"
    if not path.exists():
        with writing(path) as partial, tifffile.TiffWriter(partial, bigtiff=True) as tiff:
            for index in range(len(frames)):
                progress(
                    len(frames) + index, 2 * len(frames), "Copying the frames into the project"
                )
                tiff.write(frames[index], contiguous=True)
    return open_frames(path)
