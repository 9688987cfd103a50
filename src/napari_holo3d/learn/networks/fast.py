"""`fast3d` and `fourier`: a light stem on each plane, pooling over depth, then a 2D body.

Pooling over depth picks out each part of an object wherever it is sharp. That is what a 3D
convolution learns to do, at a small part of its cost.
"""

import torch
from torch import nn

from napari_holo3d.learn.networks.base import Network

_STEM, _WIDTHS, _HIDDEN = 16, (48, 96), 128


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class Fast3d(Network):
    """Takes any number of planes."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        middle, deep = _WIDTHS
        self.stem = _layer(2, _STEM, 6, 2)
        self.body = nn.Sequential(
            _layer(_STEM, middle, stride=2),
            _layer(middle, middle),
            _layer(middle, deep, stride=2),
            _layer(deep, deep),
        )
        self.head = nn.Sequential(
            nn.BatchNorm1d(2 * deep),
            nn.Linear(2 * deep, _HIDDEN),
            nn.ReLU(inplace=True),
            nn.Linear(_HIDDEN, classes),
        )
        self.to(memory_format=torch.channels_last)

    def features(self, planes: torch.Tensor) -> torch.Tensor:
        # A complex image already lies in memory as two channels, last.
        images = torch.view_as_real(planes.flatten(0, 1)).movedim(-1, 1)
        maps = self.stem(images).movedim(1, -1).unflatten(0, planes.shape[:2])
        maps = self.body(maps.amax(1).movedim(-1, 1))
        return torch.cat([maps.mean((2, 3)), maps.amax((2, 3))], 1)


class FourierNetwork(Fast3d):
    """Makes its own planes, with learned filters on the spectrum. They start as `transfers`."""

    def __init__(self, classes: int, transfers: torch.Tensor) -> None:
        super().__init__(classes)
        self.filters = nn.Parameter(torch.view_as_real(transfers).clone())

    def features(self, planes: torch.Tensor) -> torch.Tensor:
        spectra = torch.fft.fft2(planes) * torch.view_as_complex(self.filters)
        return super().features(torch.fft.ifft2(spectra))
