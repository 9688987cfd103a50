"""A sweep through depth for the points at which light comes to a focus."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage

from napari_holo3d.optics.passband import Passband, high_pass, low_pass
from napari_holo3d.optics.scattered import Scattered, energy, speckle_level
from napari_holo3d.progress import Progress

# Speckle energy is exponential, so noise passes this once in e^25 = 7e10 resolution cells.
THRESHOLD = 25.0
# A frame with no noise still has rounding errors and ripples. This is a contrast of 0.2%.
LEAST_SPECKLE = 0.002**2
_KNEE = 0.5
_OUTSIDE_PX = 12
_APART_PX = 5
_GLOW_PX = 15
_GAIN = 6.0


class Candidate(NamedTuple):
    """A peak of energy, at a pixel of the swept grid. It may lie just outside the frame."""

    row: int
    column: int
    z_um: float
    energy: float
    speckle: float


def spot_gain(light: Scattered, top: float) -> torch.Tensor:
    """The filter under which objects are sought: the band, less uneven illumination."""
    return low_pass(light.frequencies, top) * high_pass(light.frequencies, _KNEE * top)


def find_candidates(
    light: Scattered, band: Passband, depths_um: NDArray[np.float64], progress: Progress
) -> list[Candidate]:
    """The peaks that stand out of the speckle, strongest first. Fringes are still among them."""
    height, width = (side + 2 * _OUTSIDE_PX for side in light.shape)
    padded = light.window(-_OUTSIDE_PX, -_OUTSIDE_PX, height, width)
    padded = padded.padded(max(map(band.reach_um, depths_um)) * 2 / 3)
    spectrum = torch.fft.fft2(padded.field)
    # A non-negative float sorts like its bits, so the lowest bits can carry the plane's number.
    plane_bits = (1 << len(depths_um).bit_length()) - 1
    best = torch.zeros(height, width, dtype=torch.int32, device=spectrum.device)
    total = torch.zeros_like(best, dtype=torch.float32)
    filtered, filtered_top, speckles = spectrum, None, []
    for index, z_um in enumerate(depths_um):
        progress(index, len(depths_um), "Detecting")
        if (top := band.top(z_um)) != filtered_top:
            filtered, filtered_top = spectrum * spot_gain(padded, top), top
        field = torch.fft.ifft2(padded.kernel.transfer(-z_um).mul_(filtered))
        plane = energy(field[:height, :width])
        inside = plane[_OUTSIDE_PX:-_OUTSIDE_PX, _OUTSIDE_PX:-_OUTSIDE_PX]
        speckles.append(max(speckle_level(inside).item(), LEAST_SPECKLE))
        total += plane
        tagged = plane.view(torch.int32).bitwise_and_(~plane_bits).bitwise_or_(index)
        torch.maximum(best, tagged, out=best)

    planes = (best & plane_bits).cpu().numpy()
    peak = best.view(torch.float32).cpu().numpy()
    speckle = np.array(speckles)[planes]
    glow = ndimage.uniform_filter(total.cpu().numpy(), _GLOW_PX) / len(depths_um)
    rows, columns = np.nonzero(
        (peak > THRESHOLD * speckle)
        & (peak == ndimage.maximum_filter(peak, _APART_PX))
        & (peak > _GAIN * glow)
    )
    order = np.argsort(-peak[rows, columns], kind="stable")
    return [
        Candidate(
            int(row) - _OUTSIDE_PX,
            int(column) - _OUTSIDE_PX,
            float(depths_um[planes[row, column]]),
            float(peak[row, column]),
            float(speckle[row, column]),
        )
        for row, column in zip(rows[order], columns[order], strict=True)
    ]
