"""Simulated labelled crops, as detection would cut them."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray

from napari_holo3d.optics.arrays.fast_math import energy
from napari_holo3d.optics.propagation.kernel import kernel_for
from napari_holo3d.optics.propagation.tiled_fft import fft_size
from napari_holo3d.optics.reconstruction.refocuser import amplitude_and_phase
from napari_holo3d.simulation.microscope import Microscope, PlacedField
from napari_holo3d.simulation.scattering import scattered_field
from napari_holo3d.simulation.specimens import CLASS_NAMES, specimen
from napari_holo3d.specs import DEFAULT_CROP_PX, Optics

# A culture has fewer large conglomerates than small ones.
CULTURE_SHARES = (0.22, 0.19, 0.16, 0.12, 0.08, 0.12, 0.11)

_CENTRING_ERROR_UM = 1.5
_FOCUS_ERROR_UM = 2.5


def simulate_crops(
    optics: Optics,
    count: int,
    seed: int,
    crop_px: int = DEFAULT_CROP_PX,
    kinds: Sequence[str] = CLASS_NAMES,
) -> Iterator[tuple[NDArray[np.float32], str]]:
    """(crop, class) pairs, each from a microscope with its own aperture and noise."""
    rng = np.random.default_rng(seed)
    for kind in rng.choice(kinds, count, p=CULTURE_SHARES if kinds == CLASS_NAMES else None):
        yield simulate_crop(kind, Microscope.random(optics, rng), crop_px, rng), str(kind)


def simulate_crop(
    kind: str, microscope: Microscope, crop_px: int, rng: Generator
) -> NDArray[np.float32]:
    """`(2, crop_px, crop_px)`: amplitude and phase, with twin image, noise and focus error."""
    optics = microscope.optics
    scattered = scattered_field(specimen(kind, rng), optics)
    side = _canvas_px(scattered, crop_px)
    # From just clear of the sensor to as far as the frame still holds the fringes.
    farthest_um = 2 * side * optics.pixel_um**2 / optics.medium_wavelength_um
    z_um = np.exp(rng.uniform(np.log(40), np.log(max(farthest_um, 120))))
    y_px, x_px = rng.normal(0, _CENTRING_ERROR_UM / optics.pixel_um, 2).round()
    own = PlacedField(scattered, int(y_px), int(x_px), z_um)
    return recorded_crop([own], microscope, crop_px, rng.normal(z_um, _FOCUS_ERROR_UM), rng)


def recorded_crop(
    objects: Sequence[PlacedField],
    microscope: Microscope,
    crop_px: int,
    z_um: float,
    rng: Generator,
    twin_share: float = 1.0,
) -> NDArray[np.float32]:
    """A crop reconstructed at `z_um`, of objects whose places count from its middle.

    A smaller `twin_share` stands for an object farther off, and 0 for a complex field.
    """
    side = _canvas_px(objects[0].scattered, crop_px)
    moved = [PlacedField(field, y + side // 2, x + side // 2, z) for field, y, x, z in objects]
    field = microscope.field((side, side), moved, 0)
    seen = microscope.noisy(intensity := energy(field), rng)
    field = seen + (1 - twin_share) * (field - intensity)
    back = kernel_for((side, side), microscope.optics, field.device).transfer(-z_um)
    window = slice((side - crop_px) // 2, (side + crop_px) // 2)
    return amplitude_and_phase(torch.fft.ifft2(torch.fft.fft2(field) * back)[window, window])


def _canvas_px(scattered: torch.Tensor, crop_px: int) -> int:
    return fft_size(max(2 * crop_px, len(scattered)))
