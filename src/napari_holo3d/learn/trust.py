"""Calibrated probabilities, and a flag on unfamiliar objects."""

import torch
from torch import nn

from napari_holo3d.optics.device import default_device

# How much a temperature's logarithm is expected to differ from 0, before any evidence.
_TEMPERATURE_PRIOR = 0.4
_FAMILIAR_SHARE = 0.97
_SHRINKAGE = 0.03
_FOLDS = 4


class Trust(nn.Module):
    """A temperature for a network's logits, and the spread of the features that it was trained on.

    An object is unfamiliar if the Mahalanobis distance of its features is beyond that of nearly
    all training objects.
    """

    temperature: torch.Tensor
    centre: torch.Tensor
    whitening: torch.Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("temperature", torch.ones(()))
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("whitening", torch.zeros(features, features))
        self.to(default_device())

    def probabilities(self, logits: torch.Tensor) -> torch.Tensor:
        return (logits / self.temperature).softmax(1)

    def strangeness(self, features: torch.Tensor) -> torch.Tensor:
        """The distance from the training objects. Above 1 is unfamiliar."""
        return ((features - self.centre) @ self.whitening).norm(dim=1)

    def calibrate(self, logits: torch.Tensor, targets: torch.Tensor, views: int) -> None:
        """Fit the temperature to held-out objects, seen `views` times each. Few move it little."""
        logs = torch.linspace(-1.5, 1.5, 121, device=logits.device)
        losses = torch.stack(
            [
                nn.functional.cross_entropy(logits / log.exp(), targets, reduction="sum")
                for log in logs
            ]
        )
        self.temperature = logs[
            (losses / views + (logs / _TEMPERATURE_PRIOR) ** 2 / 2).argmin()
        ].exp()

    def familiarise(self, features: torch.Tensor) -> None:
        """Learn the spread of `(views, objects, features)`."""
        # Each object is measured against the others, or a small set would find all else strange.
        fold = torch.arange(features.shape[1], device=features.device) % _FOLDS
        distances = []
        for number in fold.unique():
            self._fit_spread(features[:, fold != number].flatten(0, 1))
            distances.append(self.strangeness(features[:, fold == number].flatten(0, 1)))
        self._fit_spread(features.flatten(0, 1))
        self.whitening /= torch.cat(distances).quantile(_FAMILIAR_SHARE).clamp(min=1e-6)

    def _fit_spread(self, features: torch.Tensor) -> None:
        self.centre = features.mean(0)
        spread, axes = torch.linalg.eigh(features.T.cov())
        floor = _SHRINKAGE * spread.mean() + 1e-12
        self.whitening = axes / (spread.clamp(min=0) + floor).sqrt()
