"""Finding, focusing and cropping every object in a frame."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from napari_holo3d.errors import UnknownContrastError
from napari_holo3d.optics.candidates import THRESHOLD, Sweep
from napari_holo3d.optics.closeup import Closeup, middle_of
from napari_holo3d.optics.device import to_tensor
from napari_holo3d.optics.focus_curve import Peak
from napari_holo3d.optics.grouping import join_pieces
from napari_holo3d.optics.measurement import Measures, measure, window_px
from napari_holo3d.optics.parallel import on_all_cores
from napari_holo3d.optics.passband import Passband
from napari_holo3d.optics.peeling import Piece, peel
from napari_holo3d.optics.refocus import Refocuser, amplitude_and_phase
from napari_holo3d.optics.scattered import Scattered
from napari_holo3d.optics.sharpness import edge_strength
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import DEFAULT_CROP_PX, DepthRange, Optics, checked_crop_px

_COLUMNS = {
    "y_px": float,
    "x_px": float,
    "z_um": float,
    "focus_quality": float,
    "focus_at_limit": bool,
    "radius_px": float,
    "pixel_um": float,
    "signal_to_noise": float,
    **Measures.__annotations__,
}
# A faint patch that never comes to a focus is more often uneven light than an object.
_LEAST_UNFOCUSED_SIGNAL = 3 * THRESHOLD
_DEPTH_RATIO = 5.0
_FOCUS_STEPS = 8
_SPECK_FOCUS_STEPS = 5
_SPECK_PIXELS = 40
_SKIRT_PX = 3


@dataclass(frozen=True)
class Detections:
    """The objects of one frame, from its top to its bottom.

    Attributes
    ----------
    table : a row for each object. `y_px`, `x_px` and `z_um` place its centre. `focus_quality` and
        `focus_at_limit` are as in `Focus`. `radius_px` is that of a circle round it,
        `pixel_um` is that of its crop, and `signal_to_noise` is its peak energy over that of the
        speckle. The other columns are those of `Measures`.
    images : `(N, 2, crop_px, crop_px)`, the amplitude and phase of each object in focus.
    contrast_known : false for a subtracted frame with no level, whose images have arbitrary scale.
    """

    table: pd.DataFrame
    images: NDArray[np.float32]
    contrast_known: bool

    @property
    def crops(self) -> NDArray[np.float32]:
        """`images`, refused if their phase is not known."""
        if not self.contrast_known:
            raise UnknownContrastError
        return self.images


def detect(
    frame: ArrayLike,
    optics: Optics,
    z_range_um: Iterable[float],
    background: ArrayLike | None = None,
    crop_px: int = DEFAULT_CROP_PX,
    background_level: float | None = None,
    source_distance_um: float | None = None,
) -> Detections:
    """Find, focus and crop every object in a frame.

    Parameters
    ----------
    frame : an in-line hologram's intensity, or a complex field.
    optics : the instrument's.
    z_range_um : the nearest and farthest depths to search.
    background : the light with no sample in it. Without one, dust is found as objects.
    crop_px : the side of each crop.
    background_level : the grey level that was taken away, for a background-subtracted frame.
    source_distance_um : from a point source to the sensor. Without it the light is parallel.
    """
    view = Refocuser(frame, optics, background, background_level, source_distance_um)
    return detect_objects(view, z_range_um, crop_px)


def detect_objects(
    view: Refocuser,
    z_range_um: Iterable[float],
    crop_px: int = DEFAULT_CROP_PX,
    progress: Progress = silent,
) -> Detections:
    """`detect`, for a frame that is already open."""
    crop_px = checked_crop_px(crop_px)
    light = Scattered.of(view)
    z_range = light.searchable(view.beam.equivalent_range(DepthRange.of(z_range_um)))
    band = _one_grid(light.passband(z_range), z_range)
    shrinkage = light.shrinkage(band.ceiling)
    coarse = light.coarsened(shrinkage)
    sweep = Sweep.of(coarse, band, band.depths(z_range, beyond=1), progress)
    pieces = peel(coarse, band, sweep.candidates())
    objects = join_pieces(pieces, sweep, band, coarse.optics.pixel_um)
    objects = [
        piece for piece in objects if ((piece.centre > -1) & (piece.centre < coarse.shape)).all()
    ]

    def examine(piece: Piece) -> tuple[tuple[Any, ...], NDArray[np.float32]] | None:
        y_px, x_px = np.clip(piece.centre * shrinkage, 0, np.subtract(view.shape, 1))
        radius_px = piece.radius * shrinkage
        rough = _rough_focus(coarse, band, piece)
        closeup = Closeup.of(view, band, (y_px, x_px), rough, radius_px, crop_px)
        depth_um, quality, at_limit = closeup.focus().within(z_range)
        if at_limit and piece.signal_to_noise < _LEAST_UNFOCUSED_SIGNAL:
            return None
        z_um, side = view.beam.true_um(depth_um), window_px(radius_px)
        field = closeup.crop(depth_um, max(crop_px, side))
        measures = measure(view, (y_px, x_px), z_um, radius_px, crop_px, middle_of(field, side))
        radius_px = float(np.fmax(radius_px, measures.length_um / 2 / view.pixel_um(z_um)))
        found = radius_px, view.pixel_um(z_um), piece.signal_to_noise
        row = y_px, x_px, z_um, quality, at_limit, *found, *measures
        return row, amplitude_and_phase(middle_of(field, crop_px))

    rows, images = [], []
    objects.sort(key=lambda piece: tuple(piece.centre))
    for done, result in enumerate(on_all_cores(examine, objects)):
        progress(done, len(objects), "Focusing")
        if result is not None:
            rows.append(result[0])
            images.append(result[1])
    table = pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)
    crops = np.array(images, np.float32).reshape(-1, 2, crop_px, crop_px)
    distinct = _distinct(table, band, view)
    return Detections(table[distinct].reset_index(drop=True), crops[distinct], view.contrast_known)


def _distinct(table: pd.DataFrame, band: Passband, view: Refocuser) -> NDArray[np.bool_]:
    """False for a second sighting: a round object's rim and its axial spot focus to one place."""
    kept = np.ones(len(table), bool)
    depths_um = np.array([view.beam.equivalent_um(z_um) for z_um in table.z_um])
    places, half_widths = table[["y_px", "x_px"]].to_numpy(), table.width_um / table.pixel_um / 2
    for index in np.argsort(-table.signal_to_noise.to_numpy(), kind="stable"):
        if kept[index]:
            same = np.hypot(*(places - places[index]).T) < np.fmax(half_widths.iloc[index], 2)
            same &= abs(depths_um - depths_um[index]) < 2 * band.step_um(depths_um[index])
            kept[same & (np.arange(len(table)) != index)] = False
    return kept


def _one_grid(band: Passband, z_range: DepthRange) -> Passband:
    """The band, narrowed at near depths so that one coarse grid serves the whole range."""
    near_um, far_um = sorted(map(abs, z_range))
    finest_um = float(np.clip(_DEPTH_RATIO * near_um, far_um / _DEPTH_RATIO, far_um))
    return replace(band, ceiling=band.top(finest_um))


def _rough_focus(light: Scattered, band: Passband, piece: Piece) -> Peak:
    """The focus of a whole object, which was found at the depth of its brightest point."""
    step_um = band.step_um(piece.seed.z_um)
    steps = _SPECK_FOCUS_STEPS if len(piece.pixels) < _SPECK_PIXELS else _FOCUS_STEPS
    depths = piece.seed.z_um + step_um * np.arange(-steps, steps + 1)
    if band.has_twin:
        depths = depths[depths * piece.seed.z_um >= 0]
    first, stop = piece.pixels.min(0) - _SKIRT_PX, piece.pixels.max(0) + _SKIRT_PX + 1
    reach_px = min(band.reach_um(piece.seed.z_um) / light.optics.pixel_um, max(light.shape))
    row, column = (first + stop) / 2
    window, corner = light.around(row, column, (stop - first).max() / 2 + 1 + reach_px)
    rows, columns = map(slice, first - corner, stop - corner)
    outline = np.zeros(stop - first, np.float32)
    outline[*(piece.pixels - first).T] = 1
    weight = to_tensor(ndimage.maximum_filter(outline, 2 * _SKIRT_PX + 1))
    return Peak.of(depths, edge_strength(window, band, depths, (rows, columns), weight), band)
