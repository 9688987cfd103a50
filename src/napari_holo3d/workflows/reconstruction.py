"""A recording's fields at one depth, as a file."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from napari_holo3d.data.field_files import write_fields
from napari_holo3d.data.frames import PathLike
from napari_holo3d.errors import InputError, UnreadableFrameError
from napari_holo3d.progress import Progress, silent
from napari_holo3d.workflows.recording import Recording


def reconstruct(
    recording: Recording,
    z_um: float,
    path: PathLike,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[str]:
    """Write `.npy` (complex) or `.tif` (amplitude and phase), holding one frame at a time.

    An unreadable frame keeps its place, filled with NaN. Returns sentences that the user must see.
    """
    notes, frame_shape = [], recording.frame_shape

    def fields() -> Iterator[NDArray[np.complex64]]:
        for index in range(len(recording)):
            progress(index, len(recording), "Reconstructing")
            try:
                view = recording.view(index)
            except UnreadableFrameError as error:
                notes.append(f"Frame {index} is filled with NaN: {error}")
                yield np.full(frame_shape, np.nan, np.complex64)
                continue
            if view.shape != frame_shape:
                raise InputError(
                    f"{recording.frame_name(index)} differs in size from the frames before it: "
                    "reconstruct each size into a file of its own."
                )
            yield view.field(z_um)

    shape = frame_shape if len(recording) == 1 else (len(recording), *frame_shape)
    write_fields(Path(path), fields(), shape, recording.settings.optics.pixel_um, overwrite)
    if recording.background_method == "median of the run":
        notes.append(
            "Whatever does not move was taken for background: to keep it, set the sample to "
            "still (--sample still), or give a background."
        )
    return notes
