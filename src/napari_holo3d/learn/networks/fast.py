"""`fast3d` and `fourier`: a light stem on each plane, pooling over depth, then a 2D body.

Pooling over depth picks out each part of an object wherever it is sharp. That is what a 3D
convolution learns to do, at a small part of its cost.
"""

import torch
from torch import nn
from torch.nn.functional import conv2d, max_pool2d

from napari_holo3d.learn.networks.base import Network

_TURNS = 4
_STEM, _HIDDEN = 16, 128
_BODY = ((32, True), (48, False), (80, True), (128, False))  # (channels, whether it halves)


class TurnedConv(nn.Module):
    """A convolution that uses each of its filters in all four quarter turns.

    An object has no up or down, so this learns from a quarter of the weights, and needs fewer
    labels (Cohen and Welling, ICML 2016). Channels are ordered by turn, then by filter.
    """

    copies: torch.Tensor

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, first: bool = False) -> None:
        super().__init__()
        self.weight = nn.Conv2d(inputs, outputs // _TURNS, kernel, bias=False).weight
        self.stride, self.padding = 2 if first else 1, (kernel - 1) // 2
        places = torch.arange(self.weight.numel()).view_as(self.weight)
        roll = 0 if first else inputs // _TURNS
        turned = [places.roll(turn * roll, 1).rot90(turn, (2, 3)) for turn in range(_TURNS)]
        self.register_buffer("copies", torch.cat(turned).movedim(1, -1).contiguous(), False)

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        weight = self.weight.flatten().index_select(0, self.copies.flatten()).view_as(self.copies)
        return conv2d(maps, weight.movedim(-1, 1), None, self.stride, self.padding)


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

    def features(self, planes: torch.Tensor) -> torch.Tensor:
        # A complex image already lies in memory as two channels, last.
        images = torch.view_as_real(planes.flatten(0, 1)).movedim(-1, 1)
        by_plane = self.stem(images).movedim(1, -1).unflatten(0, planes.shape[:2])
        maps = self.body(_largest(by_plane).movedim(-1, 1)).movedim(1, -1).flatten(1, 2)
        by_turn = torch.stack([maps.mean(1), _largest(maps)], 1).unflatten(2, (_TURNS, -1))
        return torch.cat([by_turn.mean(2), by_turn.amax(2)], 1).flatten(1)


class FourierNetwork(Fast3d):
    """Makes its own planes, with learned filters on the spectrum. They start as `transfers`."""

    def __init__(self, classes: int, transfers: torch.Tensor) -> None:
        super().__init__(classes)
        self.filters = nn.Parameter(torch.view_as_real(transfers).clone())

    def features(self, planes: torch.Tensor) -> torch.Tensor:
        spectra = torch.fft.fft2(planes) * torch.view_as_complex(self.filters)
        return super().features(torch.fft.ifft2(spectra))


def _largest(maps: torch.Tensor) -> torch.Tensor:
    """`maps.amax(1)`. Its gradient is slow, so training takes it as a pooling."""
    if not maps.requires_grad:
        return maps.amax(1)
    rows = maps.view(*maps.shape[:2], -1, maps.shape[-1]).movedim(-1, 1)
    return max_pool2d(rows, (maps.shape[1], 1)).movedim(1, -1).view_as(maps[:, 0])
