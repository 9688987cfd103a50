"""`cnn3d` and `cnn2d`, from the Methods of "Classification of Holograms with 3D-CNN".

The paper gives no layer widths, so `WIDTHS` and the 64 hidden units are this project's.
"""

from itertools import pairwise

import torch
from torch import nn

from napari_holo3d.learn.inputs.volumes import Planes
from napari_holo3d.learn.networks.base import Network

WIDTHS = (8, 16, 32, 64)


class ResConvBlock(nn.Module):
    """Two convolutions beside a 1 × 1 projection, then pooling that leaves the depth alone."""

    def __init__(self, inputs: int, outputs: int, volumetric: bool) -> None:
        super().__init__()
        convolution = nn.Conv3d if volumetric else nn.Conv2d
        norm = nn.BatchNorm3d if volumetric else nn.BatchNorm2d
        self.convolutions = nn.Sequential(
            convolution(inputs, outputs, 3, padding=1, bias=False),
            norm(outputs),
            nn.LeakyReLU(inplace=True),
            convolution(outputs, outputs, 3, padding=1, bias=False),
            norm(outputs),
            nn.LeakyReLU(inplace=True),
        )
        self.projection = convolution(inputs, outputs, 1)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        maps = (self.convolutions(images) + self.projection(images)).movedim(1, -1)
        # Plane by plane, which gives MaxPool3d((1, 2, 2)) at a fraction of its time.
        pooled = nn.functional.max_pool2d(maps.flatten(0, -4).movedim(-1, 1), 2)
        return pooled.movedim(1, -1).unflatten(0, maps.shape[:-3]).movedim(-1, 1)


class ResidualNetwork(Network):
    """Four blocks and a dense head, on amplitude and phase. The loss applies the log-softmax."""

    def __init__(self, classes: int, volumetric: bool) -> None:
        super().__init__()
        self.volumetric = volumetric
        self.blocks = nn.Sequential(
            *(ResConvBlock(*widths, volumetric) for widths in pairwise((2, *WIDTHS)))
        )
        self.head = nn.Sequential(
            nn.Dropout(0.5), nn.Linear(4 * WIDTHS[-1], 64), nn.LeakyReLU(), nn.Linear(64, classes)
        )

    def features(self, planes: Planes) -> torch.Tensor:
        real, imaginary = planes.fields.real + 1, planes.fields.imag.contiguous()
        # Channels last in memory, which more than halves the convolutions' time.
        images = torch.stack([real.hypot(imaginary), imaginary.atan2(real)], -1).movedim(-1, 1)
        maps = self.blocks(images).amax(2) if self.volumetric else self.blocks(images[:, :, 0])
        return nn.functional.adaptive_avg_pool2d(maps, 2).flatten(1)
