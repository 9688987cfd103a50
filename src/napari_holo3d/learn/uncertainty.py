"""Calibrated probabilities, and a flag on unfamiliar objects."""

from functools import lru_cache

import torch
from torch import nn

from napari_holo3d.learn.inputs.volumes import Planes
from napari_holo3d.optics.arrays.device import default_device
from napari_holo3d.optics.arrays.fast_math import energy

# How much a temperature's logarithm is expected to differ from 0, before any evidence.
_TEMPERATURE_PRIOR = 0.25
# An unfamiliar object adds no cells, so few ordinary ones may be flagged.
_FAMILIAR_SHARE = 0.99
_FOLDS = 4
_BAND_EDGES, _RING_EDGES = (0.025, 0.05, 0.1, 0.2), (0.15, 0.3, 0.45)
_LEAST_ENERGY = 0.02**2


class MahalanobisDistance(nn.Module):
    """The Mahalanobis distance from a set of vectors, scaled so that nearly all are within 1."""

    centre: torch.Tensor
    whitening: torch.Tensor

    def __init__(self, size: int, shrinkage: float) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("whitening", torch.zeros(size, size))
        self._shrinkage = shrinkage

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        return ((vectors - self.centre) @ self.whitening).norm(dim=1)

    def fit(self, vectors: torch.Tensor) -> None:
        """To `(views, objects, size)`."""
        # Each object is measured against the others, or a small set would find all else strange.
        fold = torch.arange(vectors.shape[1], device=vectors.device) % _FOLDS
        distances = []
        for number in fold.unique():
            self._whiten(vectors[:, fold != number].flatten(0, 1))
            distances.append(self(vectors[:, fold == number].flatten(0, 1)))
        self._whiten(vectors.flatten(0, 1))
        self.whitening /= torch.cat(distances).quantile(_FAMILIAR_SHARE).clamp(min=1e-6)

    def _whiten(self, vectors: torch.Tensor) -> None:
        self.centre = vectors.mean(0)
        variances, axes = torch.linalg.eigh(vectors.T.cov(correction=0))
        floor = self._shrinkage * variances.mean() + 1e-12
        self.whitening = axes / (variances.clamp(min=0) + floor).sqrt()


class Uncertainty(nn.Module):
    """A temperature for a network's logits, and the spread of the objects that it was trained on.

    An object is unfamiliar if its features, or its `radial_profile`, lie beyond that spread. The
    features alone would not do: a network learns to ignore all that its classes have in common.
    """

    temperature: torch.Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("temperature", torch.ones(()))
        self.features = MahalanobisDistance(features, shrinkage=0.03)
        # Model files store this under the name `outlines`.
        self.outlines = MahalanobisDistance(
            len(_BAND_EDGES) + len(_RING_EDGES) + 3, shrinkage=0.003
        )
        self.to(default_device())

    def probabilities(self, logits: torch.Tensor) -> torch.Tensor:
        return (logits / self.temperature).softmax(1)

    def unfamiliar(self, features: torch.Tensor, profiles: torch.Tensor) -> torch.Tensor:
        return (self.features(features) > 1) | (self.outlines(profiles) > 1)

    def calibrate(self, logits: torch.Tensor, targets: torch.Tensor, views: int) -> None:
        """Fit the temperature to held-out objects, seen `views` times each. Few move it little."""
        logs = torch.linspace(-1.5, 1.5, 121, device=logits.device)
        losses = [nn.functional.cross_entropy(logits / log.exp(), targets) for log in logs]
        evidence = torch.stack(losses) * len(targets) / views
        self.temperature = logs[(evidence + (logs / _TEMPERATURE_PRIOR) ** 2 / 2).argmin()].exp()


def radial_profile(planes: Planes) -> torch.Tensor:
    """How an object's light is shared among coarse and fine detail, and among rings."""
    field = planes.fields[:, planes.fields.shape[1] // 2].contiguous()
    bands, rings = _zones(field.shape[-1], field.device)
    by_band = energy(torch.fft.fft2(field, norm="forward")).flatten(1) @ bands
    energies = torch.cat([by_band, energy(field).flatten(1) @ rings], 1) + _LEAST_ENERGY
    darkening = (field.real.flatten(1) @ rings[:, :1]) / energies[:, bands.shape[1], None].sqrt()
    return torch.cat([energies.log(), 3 * darkening], 1)


@lru_cache(maxsize=8)
def _zones(side: int, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """Matrices that sum a flat spectrum over bands, and average a flat image over rings."""
    frequency, place = torch.fft.fftfreq(side), (torch.arange(side) + 0.5) / side - 0.5
    bands, rings = (
        nn.functional.one_hot(
            torch.bucketize(axis[:, None].hypot(axis).flatten(), torch.tensor(edges))
        )
        for axis, edges in ((frequency, _BAND_EDGES), (place, _RING_EDGES))
    )
    return bands.float().to(device), (rings / rings.sum(0)).to(device)
