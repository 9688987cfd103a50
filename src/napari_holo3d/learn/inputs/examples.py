"""Labelled objects in memory, ready to augment."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import torch
from numpy.typing import ArrayLike, NDArray

from napari_holo3d.learn.inputs.augmentation import Augmentation
from napari_holo3d.learn.inputs.sizer import Sizer
from napari_holo3d.learn.inputs.volumes import Planes, Volume
from napari_holo3d.optics.arrays.device import default_device
from napari_holo3d.specs import Optics

# Rotating on pixels this much finer than the network's hardly blurs what it sees.
_OVERSAMPLING, _ZOOMED_OVERSAMPLING = 2, 1.5
_BATCH_VOXELS = 2**20


@dataclass(frozen=True)
class Examples:
    """Scattered fields in float16, `(N, 2, side, side)`, with their zooms and class numbers.

    `rows` are the ones in this set, so a subset shares its parent's memory.
    """

    volume: Volume
    fields: torch.Tensor
    zooms: torch.Tensor
    all_targets: torch.Tensor
    rows: torch.Tensor

    @classmethod
    def of(
        cls,
        batches: Iterable[tuple[NDArray, Optics]],
        targets: ArrayLike,
        volume: Volume,
        sizer: Sizer | None = None,
    ) -> Self:
        """From batches of (amplitude, phase) crops with their optics."""
        classes = torch.tensor(targets, dtype=torch.long)
        fields, zooms, done = None, torch.empty(len(classes)), 0
        for crops, optics in batches:
            volume.check(crops.shape, optics)
            if fields is None:
                recorded = round(volume.view_um / optics.pixel_um)
                side = max(volume.side, min(recorded, _OVERSAMPLING * volume.side))
                side = round(_ZOOMED_OVERSAMPLING * volume.side) if sizer else side
                fields = torch.empty(len(classes), 2, side, side, dtype=torch.half)
            rows = slice(done, done + len(crops))
            fields[rows], zooms[rows] = volume.framed(crops, optics, sizer, fields.shape[-1])
            done += len(crops)
        assert fields is not None
        assert done == len(classes)
        return cls(volume, fields, zooms, classes, torch.arange(done))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: NDArray | torch.Tensor | slice) -> Self:
        return replace(self, rows=self.rows[rows])

    @property
    def targets(self) -> torch.Tensor:
        return self.all_targets[self.rows].to(default_device())

    @property
    def scattered(self) -> torch.Tensor:
        return self.fields.index_select(0, self.rows).to(default_device()).float()

    def batches(self) -> Iterator[Self]:
        """Pieces whose planes fit the processor's cache."""
        step = batch_size(self.volume)
        return (self[start : start + step] for start in range(0, len(self), step))

    def planes(self, augmentation: Augmentation | None = None) -> Planes:
        """The network's input."""
        zooms = self.zooms[self.rows].to(default_device())
        if augmentation:
            return augmentation.planes(self.scattered, zooms, self.volume)
        pixel_um = self.volume.view_um / self.fields.shape[-1]
        return self.volume.planes(self.volume.resampled(self.scattered, pixel_um), zooms)


def batch_size(volume: Volume) -> int:
    """How many objects to predict at once."""
    return max(1, min(48, _BATCH_VOXELS // (len(volume.planes_um) * volume.side**2)))
