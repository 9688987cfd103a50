"""Searching many frames: on this machine's cores."""

from collections.abc import Generator, Sequence
from concurrent.futures import wait
from functools import partial
from typing import NamedTuple

from napari_holo3d.errors import UnreadableFrameError
from napari_holo3d.objects.detection import detect_objects
from napari_holo3d.objects.detections import Detections
from napari_holo3d.optics.arrays.parallel import in_order, on_all_cores, usable_cores
from napari_holo3d.optics.reconstruction.refocuser import Refocuser
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import DepthRange, DetectionLimits, RunSettings
from napari_holo3d.workflows.detection.processes import worker_processes, workers_that_fit
from napari_holo3d.workflows.recordings.cutting import encoded
from napari_holo3d.workflows.recordings.recording import Recording

# Threads take turns at the search's many small steps. Processes don't, but take seconds to start.
_LEAST_FRAMES_FOR_PROCESSES = 60
_CANCEL_CHECK_S = 0.2

_Opened = tuple[Refocuser, RunSettings]


class Searched(NamedTuple):
    """One frame's objects, or else the `problem` that it had."""

    index_in_run: int
    found: Detections | None = None
    shape: tuple[int, int] = (0, 0)
    problem: str = ""


def search_frames(
    recording: Recording,
    z_range: DepthRange,
    crop_px: int,
    limits: DetectionLimits,
    indices: Sequence[int],
    progress: Progress = silent,
) -> Generator[Searched, None, None]:
    """A frame to a core, in order. A single frame gets them all."""
    opened = partial(_opened, recording)
    search = partial(_search, z_range=z_range, crop_px=crop_px, limits=limits)
    workers = min(usable_cores(), workers_that_fit())
    if len(indices) < _LEAST_FRAMES_FOR_PROCESSES or workers < 2:
        yield from on_all_cores(lambda index: search(opened(index), progress=progress), indices)
    else:
        with worker_processes(workers) as pool:
            frames = on_all_cores(opened, indices)
            for future in in_order(partial(pool.submit, search), workers, frames):
                while not wait([future], _CANCEL_CHECK_S).done:
                    progress(0, 1, "Detecting")
                yield pool.result(future)


def _opened(recording: Recording, index: int) -> tuple[int, _Opened | str]:
    try:
        return index, (recording.new_view(index, lit_only=True), recording.settings)
    except UnreadableFrameError as error:
        return index, str(error)


def _search(
    opened: tuple[int, _Opened | str],
    z_range: DepthRange,
    crop_px: int,
    limits: DetectionLimits,
    progress: Progress = silent,
) -> Searched:
    index, frame = opened
    if isinstance(frame, str):
        return Searched(index, problem=frame)
    view, settings = frame
    found = detect_objects(view, z_range, crop_px, progress, limits)
    return Searched(index, encoded(found, settings), view.shape)
