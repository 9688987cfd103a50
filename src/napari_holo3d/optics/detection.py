"""Finding, focusing and cropping every object in a frame."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage
from skimage.feature import peak_local_max

from napari_holo3d.errors import UnknownContrastError
from napari_holo3d.optics.refocus import Refocuser
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import DEFAULT_CROP_PX, DepthRange, Optics, checked_crop_px

_COLUMNS = {
    "y_px": float,
    "x_px": float,
    "z_um": float,
    "focus_quality": float,
    "focus_at_limit": bool,
    "radius_px": float,
}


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
    depths = np.linspace(*DepthRange.of(z_range_um), 25)
    best, plane = np.zeros(view.shape), np.zeros(view.shape, int)
    for index, z in enumerate(depths):
        progress(index, len(depths), "Detecting")
        energy = ndimage.uniform_filter((view._wave.field(-z) - 1).abs().cpu().numpy() ** 2, 5)
        plane[energy > best] = index
        best = np.maximum(best, energy)
    floor = np.median(best) + 1e-5
    rows = []
    for y, x in peak_local_max(best, 32, 20 * floor, exclude_border=False):
        at_limit = plane[y, x] in (0, len(depths) - 1)
        quality = 0 if at_limit else 1 - floor / best[y, x]
        near = best[max(0, y - 32) : y + 32, max(0, x - 32) : x + 32]
        radius = np.sqrt((near > best[y, x] / 4).sum() / np.pi)
        rows.append((y, x, depths[plane[y, x]], quality, at_limit, radius))
    table = pd.DataFrame(sorted(rows), columns=list(_COLUMNS)).astype(_COLUMNS)
    images = np.empty((len(table), 2, crop_px, crop_px), np.float32)
    for index, row in enumerate(table.itertuples()):
        images[index] = view.crop(row.y_px, row.x_px, row.z_um, crop_px)
    return Detections(table, images, view.contrast_known)
