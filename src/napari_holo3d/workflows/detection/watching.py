"""Following a folder that a camera is still writing to."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from napari_holo3d.data.arrivals import Arrivals
from napari_holo3d.data.formats import is_image_file
from napari_holo3d.data.store.project import Project, locked
from napari_holo3d.errors import Cancelled, InputError, UnreadableFrameError
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import DepthRange, DetectionLimits, RunSettings
from napari_holo3d.workflows.detection.growing import GrowingRun
from napari_holo3d.workflows.detection.run_search import DetectionSummary, detect_run
from napari_holo3d.workflows.recordings.given_settings import GivenSettings
from napari_holo3d.workflows.recordings.runs import Run, open_run

WAITING = "Waiting for frames"

_POLL_S, _TICK_S = 1.0, 0.1


def watch_folder(
    project: Project,
    folder: Path,
    settings: RunSettings | GivenSettings,
    z_range_um: Iterable[float],
    idle_s: float,
    progress: Progress = silent,
    tell: Callable[[str], None] = lambda note: None,
    limits: DetectionLimits | None = None,
    on_search: Callable[[Run], None] = lambda run: None,
) -> DetectionSummary:
    """Search frames as they come, until cancelled or until none has come for `idle_s`.

    The newest frames are searched again at the end, once their backgrounds are complete, which
    gives the table of a plain run. Frames that are cleared away after their search still count.

    Parameters
    ----------
    project : Project
        An open project.
    folder : Path
        Where the camera writes.
    settings : RunSettings or GivenSettings
        How the frames were recorded. `GivenSettings` overlay those that a run has already.
    z_range_um : (float, float)
        The nearest and the farthest depth to search, in µm.
    idle_s : float
        How long to wait for a new frame, in seconds.
    progress : callable, optional
        Called with `(done, total, activity)`. It may raise `Cancelled` to stop the job.
    tell : callable, optional
        Hears what was found out about the run.
    limits : DetectionLimits, optional
        The sensitivity, and the least and greatest size. A run keeps them for when none are given.
    on_search : callable, optional
        Called with the run each time that its new frames have been searched.

    Returns
    -------
    DetectionSummary
        Of the whole run.

    Raises
    ------
    InputError
        If `folder` is not a folder, or no readable frame came into it.

    Examples
    --------
    >>> summary = watch_folder(project, Path("run"), RunSettings(optics), (100, 400), idle_s=0)
    >>> summary.searched + summary.already_done
    8
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder, so it can't be watched: give the camera's.")
    z_range, arrivals = DepthRange.of(z_range_um), Arrivals(folder)
    growing = GrowingRun(project, GivenSettings.of(settings, limits), z_range, progress, tell)

    def search(take: Callable[[], Run | None]) -> None:
        # Files may be unreadable as yet, or cleared away since they were listed.
        with suppress(UnreadableFrameError), locked(project.folder, progress):
            if run := take():
                on_search(run)

    changed_at = time.monotonic()
    with suppress(Cancelled):
        while time.monotonic() - changed_at < idle_s:
            if new := arrivals.look():
                search(lambda: growing.take_later(new) or growing.take_all(arrivals.taken()))
            if new or arrivals.is_stirring:
                changed_at = time.monotonic()
            for _ in range(round(_POLL_S / _TICK_S)):
                progress(len(arrivals), len(arrivals), WAITING)
                time.sleep(_TICK_S)
    search(lambda: growing.take_all(filter(is_image_file, folder.iterdir())))
    if (run_id := growing.run_id) is None:
        raise InputError(
            f"No frame that can be read came into {folder}: check the camera's folder."
        )
    try:
        summary = detect_run(run := open_run(project, run_id, progress), z_range, progress=progress)
    except UnreadableFrameError:  # All have been cleared away.
        frames = project.runs.frames(run_id).query("status == 'done'")
        objects, _ = project.placements.count(frames.frame_id)
        return DetectionSummary(already_done=len(frames), objects=objects)
    on_search(run)
    return summary
