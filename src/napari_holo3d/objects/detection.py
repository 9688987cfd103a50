"""Finding, focusing, outlining and cropping every object in a frame."""

import math
from collections.abc import Iterable

import numpy as np
import torch
from numpy.typing import ArrayLike

from napari_holo3d.objects.detections import Detections, described
from napari_holo3d.objects.refinement import Body
from napari_holo3d.objects.scene import Scene
from napari_holo3d.objects.search import Search
from napari_holo3d.optics.arrays.parallel import in_small_steps
from napari_holo3d.optics.reconstruction.refocuser import Refocuser
from napari_holo3d.optics.reconstruction.scattered_field import ScatteredField
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import (
    DEFAULT_CROP_PX,
    DepthRange,
    DetectionLimits,
    Optics,
    checked_crop_px,
)


def detect(
    frame: ArrayLike,
    optics: Optics,
    z_range_um: Iterable[float],
    background: ArrayLike | None = None,
    crop_px: int = DEFAULT_CROP_PX,
    background_level: float | None = None,
    source_distance_um: float | None = None,
    limits: DetectionLimits | None = None,
) -> Detections:
    """Find, focus and crop every object in a frame.

    Parameters
    ----------
    frame : array_like of shape (H, W)
        An in-line hologram's intensity, or a complex field.
    optics : Optics
        The instrument's.
    z_range_um : pair of float
        The nearest and farthest depths to search, in µm from the sensor.
    background : array_like of shape (H, W), optional
        The light with no sample in it. Without one, dust is found as objects.
    crop_px : int, default 128
        The side of each crop, in pixels.
    background_level : float, optional
        The grey level that was taken away, for a background-subtracted frame.
    source_distance_um : float, optional
        From a point source to the sensor, in µm. Without it the light is parallel.
    limits : DetectionLimits, optional
        The sensitivity, and the least and greatest size.

    Returns
    -------
    Detections
        `table`, with a row an object, and `crops`.

    Raises
    ------
    InputError
        If the frame is no 2D array, or the range is reversed or can't be searched.

    Examples
    --------
    >>> from napari_holo3d import Optics, propagate
    >>> optics = Optics(wavelength_um=0.65, pixel_um=0.5, medium_index=1.333)
    >>> disc = np.hypot(*(np.indices((192, 192)) - 96)) < 6
    >>> frame = abs(propagate(1 - 0.8 * disc, 100.0, optics)) ** 2
    >>> detect(frame, optics, z_range_um=(50, 150)).table.z_um.round(-1).tolist()
    [100.0]
    """
    view = Refocuser(frame, optics, background, background_level, source_distance_um)
    return detect_objects(view, z_range_um, crop_px, limits=limits)


def detect_objects(
    view: Refocuser,
    z_range_um: Iterable[float],
    crop_px: int = DEFAULT_CROP_PX,
    progress: Progress = silent,
    limits: DetectionLimits | None = None,
) -> Detections:
    """`detect`, for a frame that is already open."""
    return model_frame(view, z_range_um, crop_px, progress, limits)[0]


def model_frame(
    view: Refocuser,
    z_range_um: Iterable[float],
    crop_px: int,
    progress: Progress,
    limits: DetectionLimits | None,
) -> tuple[Detections, Scene]:
    """`detect_objects`, with the model of the frame that the search has fitted."""
    search = z_range_um, checked_crop_px(crop_px), progress, limits or DetectionLimits()
    return in_small_steps(lambda: _detect(view, *search))


# Most of a search's steps are so small that torch's bookkeeping for gradients would show.
@torch.inference_mode()
def _detect(
    view: Refocuser,
    z_range_um: Iterable[float],
    crop_px: int,
    progress: Progress,
    limits: DetectionLimits,
) -> tuple[Detections, Scene]:
    light = ScatteredField.of(view)
    scene = Scene(light, light.searchable(view.beam.equivalent_range(DepthRange.of(z_range_um))))

    def is_wanted(body: Body) -> bool:
        centre, depth_um = body.outline.centroid_px, float(np.clip(body.z_um, *scene.z_range))
        pixel_um = view.pixel_um(view.beam.true_um(depth_um))
        is_inside = ((centre > -1) & (centre < view.shape)).all()
        return bool(is_inside) and limits.admits(
            2 * math.sqrt(body.outline.area_px / math.pi) * pixel_um
        )

    bodies = list(filter(is_wanted, Search(scene, limits.sensitivity, progress).run()))
    bodies.sort(key=lambda body: tuple(body.outline.centroid_px))
    centres = [np.clip(body.outline.centroid_px, 0, np.subtract(view.shape, 1)) for body in bodies]
    return described(view, scene, bodies, centres, crop_px), scene
