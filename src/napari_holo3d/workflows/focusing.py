"""The depth at which each frame is sharpest."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from napari_holo3d.data.frames import Frames
from napari_holo3d.errors import UnreadableFrameError
from napari_holo3d.optics.focus import focus_frame
from napari_holo3d.progress import Progress, holding, silent
from napari_holo3d.specs import DepthRange, RunSettings
from napari_holo3d.workflows.recording import Recording


class FrameFocus(NamedTuple):
    """One frame's focus. Where none was found, `z_um` is NaN and `note` says why."""

    file: str
    frame: int
    z_um: float = math.nan
    focus_quality: float = 0.0
    note: str | None = None


def focus_frames(
    frames: Frames, settings: RunSettings, z_range_um: Iterable[float], progress: Progress = silent
) -> Iterator[FrameFocus]:
    """Focus each frame alone, so the frames may be unrelated and of any size."""
    z_range = DepthRange.of(z_range_um)
    recording = Recording(frames, replace(settings, sample="still"))
    for index, source in enumerate(frames.sources[:: recording.frames_each]):
        step = holding(progress, index, len(recording), "Focusing")
        progress(index, len(recording), "Focusing")
        row = FrameFocus(str(source.path), index * recording.frames_each)
        try:
            focus = focus_frame(recording.view(index), z_range, step)
        except UnreadableFrameError as error:
            yield row._replace(note=f"Skipped {error}")
            continue
        if focus.at_limit:
            yield row._replace(
                note=f"{recording.frame_name(index)} is sharpest at an end of the range "
                f"({focus.z_um:g} µm), so no focus was found: widen the range."
            )
        else:
            yield row._replace(z_um=focus.z_um, focus_quality=focus.quality)
