"""Searching many frames: on this machine's cores, or on the workers of a Dask cluster."""

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import groupby, islice
from typing import Any, NamedTuple

from napari_holo3d.data.frames import Frames, FrameSource
from napari_holo3d.errors import InputError, UnreadableFrameError
from napari_holo3d.optics.detection import Detections, detect_objects
from napari_holo3d.optics.parallel import in_order, on_all_cores, usable_cores
from napari_holo3d.optics.refocus import Refocuser
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import DepthRange, RunSettings
from napari_holo3d.workflows.processes import worker_processes, workers_that_fit
from napari_holo3d.workflows.recording import Recording

# Threads take turns at the search's many small steps. Processes don't, but take seconds to start.
_LEAST_FRAMES_FOR_PROCESSES = 60
_CANCEL_CHECK_S = 0.2
_CHUNK_FRAMES = 10
_CHUNKS_A_THREAD = 3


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
    indices: Sequence[int],
    progress: Progress = silent,
) -> Generator[Searched, None, None]:
    """A frame to a core, in order. A single frame gets them all."""
    opened = partial(_opened, recording)
    search = partial(_search, z_range=z_range, crop_px=crop_px)
    workers = min(usable_cores(), workers_that_fit())
    if len(indices) < _LEAST_FRAMES_FOR_PROCESSES or workers < 2:
        yield from on_all_cores(lambda index: search(opened(index), progress=progress), indices)
    else:
        with worker_processes(workers) as pool:
            frames = on_all_cores(opened, indices)
            for future in in_order(partial(pool.submit, search), workers, frames):
                while not wait([future], _CANCEL_CHECK_S).done:
                    progress(0, 1, "Detecting")
                yield future.result()


def _opened(recording: Recording, index: int) -> tuple[int, Refocuser | str]:
    try:
        return index, recording.new_view(index)
    except UnreadableFrameError as error:
        return index, str(error)


def _search(
    opened: tuple[int, Refocuser | str],
    z_range: DepthRange,
    crop_px: int,
    progress: Progress = silent,
) -> Searched:
    index, view = opened
    if isinstance(view, str):
        return Searched(index, problem=view)
    return Searched(index, detect_objects(view, z_range, crop_px, progress), view.shape)


@dataclass(frozen=True)
class _Job:
    sources: tuple[FrameSource, ...]
    settings: RunSettings
    z_range: DepthRange
    crop_px: int


def search_on_cluster(
    address: str, recording: Recording, z_range: DepthRange, crop_px: int, indices: Sequence[int]
) -> Generator[Searched, None, None]:
    """`search_frames` in chunks, in any order. Dask runs a lost worker's chunks again."""
    assert isinstance(recording.frames, Frames)
    job = _Job(recording.frames.sources, recording.settings, z_range, crop_px)
    chunks = (list(chunk) for _, chunk in groupby(indices, lambda index: index // _CHUNK_FRAMES))
    with _client(address) as (client, as_completed):
        submit = partial(
            client.submit, _search_chunk, client.submit(lambda: job, pure=False), pure=False
        )
        # Only a few chunks are out at once, so that finished ones don't pile up in memory.
        ahead = _CHUNKS_A_THREAD * max(2, sum(client.nthreads().values()))
        running = as_completed([submit(chunk) for chunk in islice(chunks, ahead)])
        for future in running:
            yield from future.result()
            running.update([submit(chunk) for chunk in islice(chunks, 1)])


@contextmanager
def _client(address: str) -> Iterator[tuple[Any, Any]]:
    try:
        import distributed
    except ImportError as error:
        raise InputError(
            'A scheduler needs Dask: `pip install ".[cluster]"` in the clone.'
        ) from error
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}: start one, or check it."
        ) from error
    with client:
        yield client, partial(distributed.as_completed, loop=client.loop)


def _search_chunk(job: _Job, indices: list[int]) -> list[Searched]:
    recording = _recording(job.sources, job.settings)
    return list(search_frames(recording, job.z_range, job.crop_px, indices))


@lru_cache(maxsize=1)
def _recording(sources: tuple[FrameSource, ...], settings: RunSettings) -> Recording:
    """A worker that can't see the frames fails here, and the job with it."""
    return Recording(Frames(sources), settings)
