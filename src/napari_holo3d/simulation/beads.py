"""Polystyrene beads of one size, as they are sold for calibration."""

import math

import torch
from numpy.random import Generator

from napari_holo3d.errors import InputError
from napari_holo3d.optics.propagation.tiled_fft import fft_size
from napari_holo3d.simulation.mie import sphere_field
from napari_holo3d.specs import Optics

POLYSTYRENE_INDEX = 1.59
_SIZE_SPREAD = 0.01
_MOST_WIDTH_PX, _ROOM_PX = 160, 64


def bead_field(diameter_um: float, optics: Optics, rng: Generator) -> torch.Tensor:
    """A bead's scattered field. Diameters vary by 1%, as those of a size standard do."""
    if not 0 < (width_px := diameter_um / optics.pixel_um) <= _MOST_WIDTH_PX:
        raise InputError(
            f"A simulated bead is above 0 and up to {_MOST_WIDTH_PX} pixels across, "
            f"not {width_px:.3g}: give its diameter in µm.",
            "bead_um",
        )
    own_um = diameter_um * rng.normal(1, _SIZE_SPREAD)
    side = fft_size(math.ceil(2 * width_px) + _ROOM_PX)
    return sphere_field(own_um, POLYSTYRENE_INDEX, optics, side)
