"""The objects in a few frames of a recording, found without being told where to look."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from napari_holo3d.errors import UnreadableFrameError
from napari_holo3d.objects.detection import detect_objects
from napari_holo3d.objects.focus import focus_frame
from napari_holo3d.optics.background.rolling import spread_over
from napari_holo3d.optics.reconstruction.passband import depth_of_field_um, highest_frequency
from napari_holo3d.optics.reconstruction.refocuser import Refocuser
from napari_holo3d.progress import Progress, holding, silent
from napari_holo3d.specs import CROP_LIMITS_PX, DepthRange
from napari_holo3d.workflows.bench.foci import focus_depths, reachable_range
from napari_holo3d.workflows.recordings.recording import Recording

# These bound the time. Of a larger frame, or one with more foci, only the middle is searched.
_MOST_FRAMES, _MOST_PIXELS, _ENOUGH_FOCI = 8, 1536**2, 200
# So many foci say enough, once they come from the start, the end and the middle of a run.
_ENOUGH_FOCI_OF_A_RUN, _LEAST_FRAMES = 100, 3
# A focus may be an object's caustic, so the search goes this share of its depth to either side.
_BEYOND_FOCI, _STRAY_PERCENT = 0.4, 2
_LEAST_FOCUS_QUALITY = 0.3


class Survey(NamedTuple):
    """What a few frames hold.

    Attributes
    ----------
    views : the frames that were searched, or their middles.
    objects : the detector's table, with `view` for the place of each object's frame in `views`.
    sharpest_um : the depth at which the first frame is sharpest, if there is a distinct one.
    frame_shape : that of a whole frame.
    """

    views: list[Refocuser]
    objects: pd.DataFrame
    sharpest_um: float | None
    frame_shape: tuple[int, int]


def survey(
    recording: Recording, progress: Progress = silent, most_frames: int = _MOST_FRAMES
) -> Survey:
    """Find the objects at any depth, in frames from all through a recording."""
    views: list[Refocuser] = []
    foci = np.empty(0)

    def step(*_: object) -> None:
        progress(len(views), min(len(recording), most_frames), "Finding the depths")

    for whole in _lit_views(recording, most_frames):
        view = _middle(whole, _MOST_PIXELS / math.prod(whole.shape))
        own = focus_depths(view, step)
        views.append(_middle(view, _ENOUGH_FOCI / max(len(own), 1)))
        foci = np.r_[foci, own]
        if len(foci) >= (_ENOUGH_FOCI if len(views) < _LEAST_FRAMES else _ENOUGH_FOCI_OF_A_RUN):
            break
    sharpest_um = _sharpest_um(views[0], step)
    if not len(foci) and sharpest_um is None:
        nothing = pd.DataFrame({"z_um": [], "signal_to_noise": []})
        return Survey(views, nothing, None, recording.frame_shape)
    z_range = _range_round(views[0], foci, sharpest_um)
    tables = [
        detect_objects(
            view,
            z_range,
            CROP_LIMITS_PX[0],
            holding(progress, at, len(views), "Finding the objects"),
        ).table.assign(view=at)
        for at, view in enumerate(views)
    ]
    objects = pd.concat(tables, ignore_index=True)
    return Survey(views, objects[~objects.focus_at_limit], sharpest_um, recording.frame_shape)


def _lit_views(recording: Recording, most: int) -> Iterator[Refocuser]:
    """The ends and the middle come first, so that any few of them span the run."""
    indices = spread_over(range(len(recording)), most)
    errors = []
    wanted = dict.fromkeys([indices[0], indices[-1], indices[len(indices) // 2], *indices])
    indices = [index for index in wanted if not recording.is_background(index)] or indices
    for index in indices:
        try:
            yield recording.new_view(index, lit_only=True)
        except UnreadableFrameError as error:
            errors.append(error)
    if len(errors) == len(indices):
        raise errors[0]


def _middle(view: Refocuser, share: float) -> Refocuser:
    """The middle of a frame, with this share of its area."""
    if share >= 1:
        return view
    margins = (round(side * (1 - math.sqrt(share)) / 2) for side in view.shape)
    box = tuple(slice(each, side - each) for each, side in zip(margins, view.shape, strict=True))
    field = view.sensor_field[box].clone()
    background = None if field.is_complex() else torch.ones_like(field)
    return Refocuser(field, view.optics, background, None, view.beam.source_distance_um)


def _sharpest_um(view: Refocuser, progress: Progress) -> float | None:
    """A target or a tissue has a focus as a whole, but no foci that stand apart."""
    focus = focus_frame(view, map(view.beam.true_um, reachable_range(view)), progress)
    return focus.z_um if focus.quality >= _LEAST_FOCUS_QUALITY else None


def _range_round(
    view: Refocuser, foci_um: NDArray[np.float64], sharpest_um: float | None
) -> DepthRange:
    ends = [] if sharpest_um is None else [view.beam.equivalent_um(sharpest_um)]
    if len(foci_um):
        ends += np.percentile(
            foci_um, [_STRAY_PERCENT, 100 - _STRAY_PERCENT], method="nearest"
        ).tolist()
    field_um = depth_of_field_um(highest_frequency(view.optics), view.optics)
    near, far = min(ends), max(ends)
    wider = near - _BEYOND_FOCI * abs(near) - field_um, far + _BEYOND_FOCI * abs(far) + field_um
    return DepthRange(*view.beam.true_um(np.clip(wider, *reachable_range(view))).tolist())
