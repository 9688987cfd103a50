"""One small network that focuses and outlines any object, on any instrument.

Each object is resampled to fit a small window. Depths on that grid are in units of
`pixel² / wavelength`, in which diffraction does not depend on the instrument.
"""

from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import safetensors.torch
import torch
from torch import nn
from torch.nn.functional import avg_pool2d, interpolate, pixel_shuffle, relu

from napari_holo3d.optics.arrays.device import default_device
from napari_holo3d.optics.arrays.fast_math import modulus
from napari_holo3d.optics.propagation.kernel import kernel_for
from napari_holo3d.specs import Optics

WEIGHTS_PATH = Path(__file__).with_name("network.safetensors")
WINDOW_PX, WIDE_WINDOW_PX = 48, 96
MARGIN_PX = 8
"""Of field round a window, for the light that moves into it between the planes."""
OVERSAMPLING = 2
"""A mask has this many cells along each of the window's pixels."""

_PLANES = (-16.0, -5.0, 0.0, 5.0, 16.0)
# Any optics with small angles would do.
_GRID = Optics(wavelength_um=0.1, pixel_um=100.0, medium_index=1.0)
_LEAST_STRENGTH = 0.01


class Estimate(NamedTuple):
    """What the network says of a batch of windows.

    Attributes
    ----------
    step : how much deeper the focus lies than the window.
    spread : the scale of the Laplace distribution of that step's error.
    presence : the logit that the hint marks an object, and not a fringe or noise.
    mask : the logits that the object covers each cell.
    """

    step: torch.Tensor
    spread: torch.Tensor
    presence: torch.Tensor
    mask: torch.Tensor


def grid_transfer(side: int, distances: torch.Tensor) -> torch.Tensor:
    """The transfer functions for distances along the light, in the grid's units."""
    unit_um = _GRID.pixel_um**2 / _GRID.medium_wavelength_um
    return kernel_for((side, side), _GRID, distances.device).transfer(distances * unit_um)


def network_input(fields: torch.Tensor, hints: torch.Tensor) -> torch.Tensor:
    """Channels from scattered fields with their margins, and hints of which object is meant."""
    side, inner = fields.shape[-1], slice(MARGIN_PX, -MARGIN_PX)
    spectra = torch.fft.fft2(fields)[:, None] * _plane_transfers(side, fields.device)
    planes = torch.fft.ifft2(spectra, norm="forward")[..., inner, inner]
    amplitudes = modulus(planes)
    energies = amplitudes.square()
    hints = hints / hints.amax((1, 2), keepdim=True).clamp(min=1e-6)
    typical = (energies.mean(1) * hints).sum((1, 2)) / hints.sum((1, 2)).clamp(min=1e-6)
    typical = typical[:, None, None] + _LEAST_STRENGTH**2
    # Faint objects are scaled up, and a caustic is softly saturated so that it does not dominate.
    gain = energies.add_(2 * typical[:, None]).rsqrt_().mul_(2)
    channels = hints.new_empty(len(hints), 3 * len(_PLANES) + 2, *hints.shape[1:])
    for first, part in enumerate((planes.real, planes.imag, amplitudes)):
        torch.mul(part, gain, out=channels[:, first:-2:3])
    channels[:, -2], channels[:, -1] = 2 * hints, typical.log() / 4 + 0.5
    return channels.contiguous(memory_format=torch.channels_last)


class FocusNetwork(nn.Module):
    """A U-Net whose depth is read from the object's own pixels, so it takes any size of window."""

    def __init__(self, normalised: bool = False) -> None:
        super().__init__()

        def stage(*widths: int, stride: int = 1) -> nn.Sequential:
            layers: list[nn.Module] = []
            for before, after in pairwise(widths):
                step = 1 if layers else stride
                convolution = nn.Conv2d(before, after, 2 + step, step, 1, bias=not normalised)
                norm = nn.BatchNorm2d(after) if normalised else nn.Identity()
                layers += [convolution, norm, nn.ReLU(inplace=True)]
            return nn.Sequential(*layers)

        self.half_down = stage(3 * len(_PLANES) + 2, 48, 32, stride=2)
        self.quarter_down, self.eighth = stage(32, 64, 64, stride=2), stage(64, 96, 96, stride=2)
        self.context, self.bottom = nn.Linear(96, 96), stage(96, 96)
        self.to_quarter, self.quarter_up = nn.Conv2d(96, 64, 1), stage(64, 64)
        self.to_half, self.half_up = nn.Conv2d(64, 32, 1), stage(32, 32)
        self.mask = nn.Conv2d(32, (2 * OVERSAMPLING) ** 2, 1)
        self.head = nn.Sequential(nn.Linear(96 + 64 + 32, 128), nn.ReLU(), nn.Linear(128, 3))

    def forward(self, channels: torch.Tensor) -> Estimate:
        hints = channels[:, -2:-1]
        half = self.half_down(channels)
        quarter = self.quarter_down(half)
        eighth = self.eighth(quarter)
        context = self.context(_pooled(eighth, hints))[..., None, None]
        eighth = eighth + self.bottom(relu(eighth + context))
        quarter = self.quarter_up(quarter + interpolate(self.to_quarter(eighth), scale_factor=2))
        half = self.half_up(half + interpolate(self.to_half(quarter), scale_factor=2))
        cells = self.mask(half)
        own = cells.detach().sigmoid().mean(1, keepdim=True) + 0.05 * avg_pool2d(hints, 2)
        pooled = [_pooled(features, own) for features in (eighth, quarter, half)]
        step, spread, presence = self.head(torch.cat(pooled, 1)).float().T
        mask = pixel_shuffle(cells.contiguous(), 2 * OVERSAMPLING)[:, 0].float()
        return Estimate(
            4 * step.clamp(-4, 4).sinh(), 0.05 + spread.clamp(max=5).exp(), presence, mask
        )


@cache
def shipped_network() -> FocusNetwork:
    """The network that `scripts/build_focus_network.py` trains."""
    network = FocusNetwork()
    network.load_state_dict(safetensors.torch.load_file(WEIGHTS_PATH))
    network.to(default_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network.eval().requires_grad_(False)


@cache
def _plane_transfers(side: int, device: torch.device) -> torch.Tensor:
    return grid_transfer(side, -torch.tensor(_PLANES, device=device)) / side**2


def _pooled(features: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    weights = avg_pool2d(weights.float(), weights.shape[-1] // features.shape[-1]).flatten(2)
    weights = (weights / (weights.sum(2, keepdim=True) + 1e-6)).to(features.dtype)
    return (weights @ features.flatten(2).transpose(1, 2))[:, 0]
