"""A crop at depths round its focus."""

import numpy as np
import torch
from numpy.typing import NDArray

from napari_holo3d.optics.arrays.device import to_tensor
from napari_holo3d.optics.propagation.angular_spectrum import Wave
from napari_holo3d.optics.reconstruction.passband import depth_of_field_um, highest_frequency
from napari_holo3d.optics.reconstruction.refocuser import amplitude_and_phase
from napari_holo3d.specs import Optics


def focal_step_um(optics: Optics) -> float:
    """How far an object must move to look different."""
    return 1.25 * depth_of_field_um(highest_frequency(optics) / 2, optics)


def refocused(crop: NDArray[np.floating], farther_um: float, optics: Optics) -> NDArray[np.float32]:
    """A crop's amplitude and phase in a plane farther from the sensor, or if negative nearer."""
    return amplitude_and_phase(Wave(torch.polar(*to_tensor(crop)), optics).field(-farther_um))
