"""Small crops of two plain shapes, which a network learns in a second or two."""

import numpy as np

from napari_holo3d import Optics

OPTICS = Optics(wavelength_um=0.65, pixel_um=1.0, medium_index=1.333)


def shape_crops(count, seed, sizes_px=None):
    """`(count, 2, 32, 32)` phase objects with noise, and their names, in turn."""
    sizes_px = sizes_px or {"dot": (2.5, 2.5), "rod": (9, 1.5)}
    rng, names = np.random.default_rng(seed), np.resize(list(sizes_px), count)
    crops = rng.normal(0, 0.03, (count, 2, 32, 32)).astype(np.float32)
    y, x = np.indices((32, 32)) - 15.5
    for crop, name in zip(crops, names, strict=True):
        turned = (x + 1j * y) * np.exp(1j * rng.uniform(0, np.pi))
        length, width = sizes_px[name]
        crop[0] += 1
        crop[1] += rng.uniform(0.6, 1) * np.exp(
            -((turned.real / length) ** 2 + (turned.imag / width) ** 2)
        )
    return crops, names
