"""What a run's own background hides: dust, settled cells, or all of a still slide."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree

from napari_holo3d.errors import Note, UnreadableFrameError
from napari_holo3d.objects.detection import detect_objects
from napari_holo3d.optics.reconstruction.refocuser import Refocuser
from napari_holo3d.specs import CROP_LIMITS_PX, MIN_MEDIAN_FRAMES, DepthRange, DetectionLimits
from napari_holo3d.wording import counted
from napari_holo3d.workflows.recordings.recording import Recording

# Moving objects that are rarer than this, beside the still ones, may all be noise.
_NOTHING_MOVES_SHARE = 0.02
# A still object under this share of the moving ones' usual diameter is taken for dust.
_DUST_SHARE = 0.5
_SAME_PLACE_PX = 6


def background_note(
    recording: Recording,
    z_range: DepthRange,
    limits: DetectionLimits,
    diameters_um: Sequence[float],
    frames: int,
) -> str | None:
    """What the counts leave out or take in, given the objects that were found in some frames."""
    settings = recording.settings
    if settings.sample == "still" or settings.background or len(recording) == 1:
        return None
    if len(recording) < MIN_MEDIAN_FRAMES:
        return Note(
            f"{len(recording)} frames are too few for a median background, so dust and stuck cells "
            f"count in each: give a background, or at least {MIN_MEDIAN_FRAMES} frames.",
            "background",
        )
    if recording.background_method != "median of the run":
        return None

    def found_in(image: NDArray | Refocuser) -> pd.DataFrame:
        if not isinstance(image, Refocuser):
            image = Refocuser(image, settings.optics, None, None, settings.beam.source_distance_um)
        return detect_objects(image, z_range, CROP_LIMITS_PX[0], limits=limits).table

    still = found_in(recording.background(middle := len(recording) // 2))
    moving = len(diameters_um) / max(frames, 1)
    if moving < _NOTHING_MOVES_SHARE * len(still):
        return Note(
            "Nothing moves in these frames. Taken for dust, and left in the background: "
            f"{counted(len(still), 'still object')}. To keep such objects, set the sample to "
            "still, or give a background.",
            "sample",
            "background",
        )
    still = still[still.diameter_um.fillna(0) >= _DUST_SHARE * np.median(diameters_um or 0)]
    with suppress(UnreadableFrameError):
        # The median also holds faint ghosts, which no frame does.
        if len(still) and not recording.has_fields:
            still = still[_is_among(still, found_in(recording.first_frame(middle)))]
        # A slow swimmer leaves a trace in the median, and yet the search finds and counts it.
        if len(still):
            still = still[~_is_among(still, found_in(recording.new_view(middle)))]
    if still.empty:
        return None
    return (
        f"A frame has {moving:.3g} moving objects, which are counted. It has {len(still)} of about "
        "their size that lie still, as settled cells or dirt do, and those are not."
    )


def _is_among(objects: pd.DataFrame, others: pd.DataFrame) -> NDArray[np.bool_]:
    distances_px, _ = KDTree(others[["y_px", "x_px"]]).query(objects[["y_px", "x_px"]])
    return distances_px < _SAME_PLACE_PX
