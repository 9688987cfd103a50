"""`fast3d` from nothing, and `fourier`: a stem on each plane, pooling over depth, a 2D body.

Pooling over depth picks out each part of an object wherever it is sharp. That is what a 3D
convolution learns to do, at a small part of its cost.
"""

import torch
from torch import nn
from torch.nn.functional import max_pool2d

from napari_holo3d.learn.inputs.volumes import Planes
from napari_holo3d.learn.networks.base import Network
from napari_holo3d.learn.networks.turned import TURNS, TurnedConv

_STEM, _HIDDEN = 16, 128
_BODY = ((32, True), (48, False), (80, True), (128, False))  # (channels, whether it halves)


class Fast3d(Network):
    """Takes any number of planes. Its maps lie channels-last in memory throughout."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.stem = TurnedConv(2, _STEM, 6, first=True)
        self.body, inputs = nn.Sequential(nn.BatchNorm2d(_STEM), nn.ReLU(inplace=True)), _STEM
        for outputs, halves in _BODY:
            pool = nn.MaxPool2d(2) if halves else nn.Identity()
            layers = TurnedConv(inputs, outputs), pool, nn.BatchNorm2d(outputs), nn.ReLU(True)
            self.body.extend(layers)
            inputs = outputs
        self.head = nn.Sequential(
            nn.BatchNorm1d(inputs),
            nn.Dropout(0.1),
            nn.Linear(inputs, _HIDDEN),
            nn.ReLU(inplace=True),
            nn.Linear(_HIDDEN, classes),
        )

    def features(self, planes: Planes) -> torch.Tensor:
        # A complex image already lies in memory as two channels, last.
        images = torch.view_as_real(planes.fields.flatten(0, 1)).movedim(-1, 1)
        by_plane = self.stem(images).movedim(1, -1).unflatten(0, planes.fields.shape[:2])
        maps = self.body(_largest(by_plane).movedim(-1, 1)).movedim(1, -1).flatten(1, 2)
        by_turn = torch.stack([maps.mean(1), _largest(maps)], 1).unflatten(2, (TURNS, -1))
        return torch.cat([by_turn.mean(2), by_turn.amax(2)], 1).flatten(1)


class FourierNetwork(Fast3d):
    """Makes its own planes, with learned filters on the spectrum. They start as `transfers`."""

    def __init__(self, classes: int, transfers: torch.Tensor) -> None:
        super().__init__(classes)
        self.filters = nn.Parameter(torch.view_as_real(transfers).clone())

    def features(self, planes: Planes) -> torch.Tensor:
        spectra = torch.fft.fft2(planes.fields) * torch.view_as_complex(self.filters)
        return super().features(Planes(torch.fft.ifft2(spectra), planes.zooms))


def _largest(maps: torch.Tensor) -> torch.Tensor:
    """`maps.amax(1)`. Its gradient is slow, so training takes it as a pooling."""
    if not maps.requires_grad:
        return maps.amax(1)
    rows = maps.view(*maps.shape[:2], -1, maps.shape[-1]).movedim(-1, 1)
    return max_pool2d(rows, (maps.shape[1], 1)).movedim(1, -1).view_as(maps[:, 0])
