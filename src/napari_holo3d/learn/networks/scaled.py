"""The starter's `fast3d`: it sees each object at the object's own scale, and is told the size."""

import math

import torch
from torch import nn
from torch.nn.functional import relu

from napari_holo3d.learn.inputs.volumes import Planes
from napari_holo3d.learn.networks.base import Network
from napari_holo3d.learn.networks.turned import TURNS, TurnedConv

_WIDTHS, _FEATURE_FILTERS = (32, 64, 128, 256), 256
_CHANNELS_EACH = 4
_LEAST_STRENGTH = 0.02
# It was trained on zooms within these, as natural logarithms.
_TOLD_ZOOMS = (-1.5, 3.0)
# Sizes are features too: as logarithms, and as waves of these periods in them, so that a linear
# head can give a class any band of sizes.
_SIZE_PERIODS = (8.0, 4.0, 2.0)


def _normalised(inputs: int, outputs: int, kernel: int, first: bool = False) -> nn.Sequential:
    convolution = TurnedConv(inputs, outputs, kernel, first)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class _Stage(nn.Module):
    """Halves its maps, adds what it is told, and refines them."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.halve, self.refine = _normalised(inputs, outputs, 4), _normalised(outputs, outputs, 3)
        self.told = nn.Sequential(nn.Linear(2, 32), nn.SiLU(), nn.Linear(32, outputs // TURNS))

    def forward(self, maps: torch.Tensor, told: torch.Tensor) -> torch.Tensor:
        maps = relu(self.halve(maps) + self.told(told).repeat(1, TURNS)[..., None, None], True)
        return relu(maps + self.refine(maps), True)


class ScaledNetwork(Network):
    """Its features are pooled from every stage, since the early ones suit new organisms too."""

    disc: torch.Tensor

    def __init__(self, classes: int, side: int, planes: int) -> None:
        super().__init__()
        along = torch.linspace(-1, 1, side)
        # Only the disc is the same in every turn of a view.
        self.register_buffer("disc", (10 * (1.04 - along[:, None].hypot(along))).clamp(0, 1), False)
        self.stem = _normalised(_CHANNELS_EACH * planes, _WIDTHS[0], 4, first=True)
        self.stages = nn.ModuleList(map(_Stage, _WIDTHS, _WIDTHS[1:]))
        self.last = _normalised(_WIDTHS[-1], TURNS * _FEATURE_FILTERS, 1)
        pooled = _FEATURE_FILTERS + sum(_WIDTHS[1:]) // TURNS
        self.sizes = nn.Linear(pooled, 2)
        count = pooled + 2 * (1 + 2 * len(_SIZE_PERIODS))
        self.head = nn.Sequential(nn.Linear(count, classes))

    def features(self, planes: Planes) -> torch.Tensor:
        return self.features_and_sizes(planes)[0]

    def features_and_sizes(self, planes: Planes) -> tuple[torch.Tensor, torch.Tensor]:
        """The sizes are the logarithms of each object's radius and diameter, at a zoom of 1."""
        channels, strengths = self._channels(planes.fields)
        zooms = planes.zooms.log()
        told = torch.stack([zooms.clamp(*_TOLD_ZOOMS), strengths.log() + 2], 1)
        maps, stages = relu(self.stem(channels), True), []
        for stage in self.stages:
            stages.append(maps := stage(maps, told))
        stages.append(relu(self.last(maps), True))
        means = [each.movedim(1, -1).flatten(1, 2).mean(1).float() for each in stages]
        pooled = torch.cat([each.unflatten(1, (TURNS, -1)).mean(1) for each in means], 1)
        sizes = self.sizes(pooled).float() + zooms[:, None]
        known = sizes.detach()
        angles = (known[..., None] * (math.tau / known.new_tensor(_SIZE_PERIODS))).flatten(1)
        return torch.cat([pooled, known, angles.sin(), angles.cos()], 1), sizes

    def _channels(self, fields: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Faint objects are scaled up, and a caustic is softly saturated."""
        real, imaginary = torch.view_as_real(fields).movedim(-1, 0).contiguous()
        energies = real.square().addcmul_(imaginary, imaginary)
        typical = (energies * self.disc).mean((1, 2, 3), keepdim=True) + _LEAST_STRENGTH**2
        gain = (energies + 12 * typical).rsqrt_().mul_(3 * self.disc)
        amplitude = (energies + 1).add_(real, alpha=2).clamp_(min=0).sqrt_().sub_(1)
        channels = torch.stack([real, imaginary, energies.sqrt_(), amplitude], 1).mul_(
            gain[:, None]
        )
        last = channels.flatten(1, 2).contiguous(memory_format=torch.channels_last)
        return last, typical.flatten().sqrt()
