"""`phase2d`, from "Deep Learning-based Multi-class Three-dimensional (3-D) Object Classification
using Phase-only Digital Holographic Information"."""

from itertools import pairwise

import torch
from torch import nn

from napari_holo3d.learn.inputs.volumes import Planes
from napari_holo3d.learn.networks.base import Network

LEAST_SIDE = 76  # What four unpadded convolutions and poolings bring down to one pixel.


class PhaseNetwork(Network):
    """Four unpadded 5 × 5 convolutions with pooling, and a dense layer of 64, on the phase."""

    def __init__(self, classes: int, side: int) -> None:
        super().__init__()
        self.convolutions = nn.Sequential()
        for widths in pairwise((1, 8, 16, 32, 64)):
            # Pooling before the ReLU gives the same maps for a quarter of its work.
            self.convolutions.extend(
                [nn.Conv2d(*widths, 5), nn.MaxPool2d(2), nn.ReLU(inplace=True)]
            )
            side = (side - 4) // 2
        self.dense = nn.Sequential(nn.Flatten(), nn.Linear(64 * side**2, 64), nn.ReLU(inplace=True))
        self.head = nn.Sequential(nn.Linear(64, classes))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def features(self, planes: Planes) -> torch.Tensor:
        phase = planes.fields.imag.contiguous().atan2(planes.fields.real + 1)
        return self.dense(self.convolutions(phase))
