"""When each frame of a run was taken, as far as its files say."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_holo3d.data.formats.names import counter_in
from napari_holo3d.data.frames import Frames, FrameSource
from napari_holo3d.data.store.project import Project
from napari_holo3d.errors import UnreadableFrameError


class Clock(NamedTuple):
    """The searched frames' `times` in usual intervals, and that `interval_s` if it is known."""

    times: NDArray[np.float64]
    interval_s: float | None = None


def clock_of(project: Project, run_id: int, frame_ids: list[int], steps: list[int]) -> Clock:
    """By a video's timestamps, else by the numbers in the files' names, else by their order."""
    frames = project.runs.frames(run_id).set_index("frame_id")
    seconds = None
    with suppress(UnreadableFrameError):
        if frames.page.any():
            seconds = Frames(map(FrameSource, frames.path, frames.page)).times_s
    stamps = seconds or counter_in([path.stem for path in frames.path])
    if stamps and len(steps) > 1:
        own = np.array(stamps)[frames.index.get_indexer(frame_ids)]
        if (np.diff(own) > 0).all():
            usual = float(np.median(np.diff(own) / np.diff(steps)))
            return Clock((own - own[0]) / usual, usual if seconds else None)
    return Clock(np.array(steps, float))
