"""Simulated holograms of dark discs, whose places a test chooses."""

import imageio.v3 as iio
import numpy as np

from napari_holo3d import Optics, propagate

OPTICS = Optics(wavelength_um=0.65, pixel_um=0.5, medium_index=1.333)
SHAPE = (192, 256)
Z_UM = 90.0
Z_RANGE_UM = (50.0, 140.0)
LEVEL = 120.0
PAIR = ((60, 70), (130, 185))


def hologram(centres, seed=0, shape=SHAPE):
    """An 8-bit frame with camera noise, of discs at these (y_px, x_px) and at `Z_UM`."""
    y, x = np.indices(shape)
    mask = np.zeros(shape, bool)
    for centre_y, centre_x in centres:
        mask |= np.hypot(y - centre_y, x - centre_x) <= 5
    return hologram_of(mask, seed)


def hologram_of(mask, seed=0):
    """The same of any dark shape."""
    transmission = np.where(mask, 0.3, 1.0)
    intensity = LEVEL * np.abs(propagate(transmission, Z_UM, OPTICS)) ** 2
    return np.random.default_rng(seed).normal(intensity, 1.5).round().clip(0, 255).astype(np.uint8)


def drifting(count):
    """Frames of one disc that is somewhere else in each."""
    return [hologram([(45 + 50 * (n % 3), 45 + 55 * (n // 3 % 4))], n) for n in range(count)]


def write_frames(folder, frames):
    folder.mkdir(exist_ok=True)
    for number, frame in enumerate(frames):
        suffix = "png" if frame.dtype == np.uint8 else "tif"
        iio.imwrite(folder / f"frame_{number}.{suffix}", frame)
    return folder
