"""An object's volume, from its outline in one view."""

import numpy as np
import pandas as pd

from napari_holo3d.specs import DEFAULT_CLASSES

SHAPES = (
    "Biovolume is that of a solid of revolution with the outline's area A and length L, "
    "8A²/3πL, which is exact for spheres, spheroids and chains of spheres. TRC cells are spindles, "
    "3πA²/10L. Where n cells lie side by side, as in TRC conglomerates and in clumps, it is "
    "divided by √n."
)

_SPHEROID, _SPINDLE = 8 / (3 * np.pi), 3 * np.pi / 10
_TRC = [each.name for each in DEFAULT_CLASSES if each.cells]


def biovolumes_um3(objects: pd.DataFrame) -> pd.Series:
    """Of each object, by `SHAPES`. It takes the measurements, the class `name` and the `cells`."""
    length_um, area_um2 = np.fmax(objects.length_um, objects.path_length_um), objects.area_um2
    is_trc, cells = objects.name.isin(_TRC), objects.cells.clip(lower=1)
    # Cells that are end to end make an object at least that many times as long as it is wide.
    abreast = np.where(is_trc | (length_um**2 < cells * area_um2), np.sqrt(cells), 1)
    volumes = np.where(is_trc, _SPINDLE, _SPHEROID) * area_um2**2 / length_um / abreast
    # An object that is too small to measure adds next to nothing.
    return volumes.fillna(0)
