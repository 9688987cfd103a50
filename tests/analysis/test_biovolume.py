"""Biovolume against the closed forms of solids."""

import numpy as np
import pandas as pd
import pytest
from numpy import pi

from napari_holo3d.analysis.biovolume import biovolumes_um3


@pytest.mark.parametrize(
    ("name", "cells", "area", "length", "path", "volume"),
    [
        ("sphere", 1, pi * 9, 6, np.nan, pi / 6 * 6**3),
        ("spheroid", 0, pi * 10 * 2, 20, np.nan, 4 / 3 * pi * 10 * 2**2),
        ("bent chain", 8, 8 * pi * 4, 20, 32, 8 * pi / 6 * 4**3),
        ("clump", 4, 4 * pi * 4, 8, np.nan, 4 * pi / 6 * 4**3),
        ("1TRC", 1, 2 / 3 * 20 * 3, 20, 20, 2 * pi / 15 * 20 * 3**2),
        ("speck", 0, np.nan, np.nan, np.nan, 0),
    ],
)
def test_it_is_exact_for_spheres_spindles_and_chains(name, cells, area, length, path, volume):
    columns = ["name", "cells", "area_um2", "length_um", "path_length_um"]
    objects = pd.DataFrame([(name, cells, area, length, path)], columns=columns)
    assert biovolumes_um3(objects)[0] == pytest.approx(volume)
