"""Finding, focusing and cropping every object in a frame."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from napari_holo3d.errors import UnknownContrastError
from napari_holo3d.optics.candidates import find_candidates
from napari_holo3d.optics.device import to_tensor
from napari_holo3d.optics.fine_focus import Closeup, Peak
from napari_holo3d.optics.grouping import join_pieces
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
    "signal_to_noise": float,
}
_DEPTH_RATIO = 5.0
_FOCUS_STEPS = 8
_SKIRT_PX = 3


@dataclass(frozen=True)
class Detections:
    """The objects of one frame."""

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
) -> Detections:
    """Find, focus and crop every object in a frame."""
    view = Refocuser(frame, optics, background, background_level)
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
    z_range = light.searchable(DepthRange.of(z_range_um))
    band = _one_grid(light.passband(z_range), z_range)
    shrinkage = light.shrinkage(band.ceiling)
    coarse = light.coarsened(shrinkage)
    candidates = find_candidates(coarse, band, band.depths(z_range, beyond=1), progress)
    found = join_pieces(peel(coarse, band, candidates), band, coarse.optics.pixel_um)

    rows, images = [], []
    for piece in found:
        progress(len(rows), len(found), "Focusing")
        centre = np.average(piece.pixels, 0, np.sqrt(piece.energies))
        if not ((centre > -1) & (centre < coarse.shape)).all():
            continue
        y_px, x_px = np.clip(centre * shrinkage, 0, np.subtract(view.shape, 1))
        radius_px = (np.hypot(*(piece.pixels - centre).T).max() + 0.5) * shrinkage
        peak = _rough_focus(coarse, band, piece)
        closeup = Closeup.of(view, y_px, x_px, peak.z_um, radius_px, band, crop_px)
        z_um, quality, at_limit = peak._replace(z_um=closeup.focus()).within(z_range)
        rows.append((y_px, x_px, z_um, quality, at_limit, radius_px, piece.contrast))
        images.append(amplitude_and_phase(closeup.crop(z_um, crop_px)))
    order = sorted(range(len(rows)), key=rows.__getitem__)
    table = pd.DataFrame([rows[index] for index in order], columns=list(_COLUMNS)).astype(_COLUMNS)
    crops = np.array(images, np.float32).reshape(-1, 2, crop_px, crop_px)[order]
    return Detections(table, crops, view.contrast_known)


def _one_grid(band: Passband, z_range: DepthRange) -> Passband:
    """The band, narrowed at near depths so that one coarse grid serves the whole range."""
    near_um, far_um = sorted(map(abs, z_range))
    finest_um = float(np.clip(_DEPTH_RATIO * near_um, far_um / _DEPTH_RATIO, far_um))
    return replace(band, ceiling=band.top(finest_um))


def _rough_focus(light: Scattered, band: Passband, piece: Piece) -> Peak:
    """The focus of a whole object, which was found at the depth of its brightest point."""
    step_um = band.step_um(piece.z_um)
    depths = piece.z_um + step_um * np.arange(-_FOCUS_STEPS, _FOCUS_STEPS + 1)
    if not light.field.is_complex():
        depths = depths[depths * piece.z_um >= 0]
    first, stop = piece.pixels.min(0) - _SKIRT_PX, piece.pixels.max(0) + _SKIRT_PX + 1
    reach_px = min(band.reach_um(piece.z_um) / light.optics.pixel_um, max(light.shape))
    window, corner = light.around(*(first + stop) / 2, (stop - first).max() / 2 + 1 + reach_px)
    box = tuple(map(slice, first - corner, stop - corner))
    outline = np.zeros(stop - first, np.float32)
    outline[*(piece.pixels - first).T] = 1
    weight = to_tensor(ndimage.maximum_filter(outline, 2 * _SKIRT_PX + 1))
    return Peak.of(depths, edge_strength(window, band, depths, box, weight), band)
