"""How a network is trained."""

import math
from dataclasses import dataclass
from typing import Any

import torch

from napari_holo3d.learn.inputs.augmentation import Augmentation

_WARM_UP = 0.1


@dataclass(frozen=True)
class Recipe:
    """The settings of one training.

    Parameters
    ----------
    epochs : the most that it runs for.
    patience : stop after this many epochs without a better validation loss, and keep the best.
    annealed : AdamW with a rate that rises and then falls to zero, in place of constant Adam.
    balance : the loss weighs a class by its count to the power of minus this.
    most_views : large sets get fewer epochs, so that at most about this many objects are shown.
    settling : before each validation, take the batch norms' statistics anew on this many objects.
    keeps_norms : leave those statistics as they are, since few labels would give worse ones.
    """

    learning_rate: float
    weight_decay: float
    batch: int
    epochs: int
    augmentation: Augmentation | None
    validation_share: float = 0.15
    patience: int | None = None
    annealed: bool = False
    balance: float = 1.0
    label_smoothing: float = 0.0
    most_views: int | None = None
    settling: int = 0
    keeps_norms: bool = False

    @property
    def plain_augmentation(self) -> Augmentation | None:
        """Only the changes that real objects show too: rotation, flips and defocus."""
        return self.augmentation and Augmentation(self.augmentation.defocus_um)

    def epochs_for(self, count: int) -> int:
        """The most epochs on `count` objects."""
        if self.most_views is None:
            return self.epochs
        return min(self.epochs, max(3, round(self.most_views / count)))

    def rate_at(self, share_done: float) -> float:
        """The learning rate, part of the way through."""
        if not self.annealed:
            return self.learning_rate
        falling = (1 + math.cos(math.pi * share_done)) / 2
        return self.learning_rate * min(share_done / _WARM_UP, 1) * falling

    def optimiser(self, network: torch.nn.Module) -> torch.optim.Optimizer:
        if not self.annealed:
            return torch.optim.Adam(
                network.parameters(), self.learning_rate, weight_decay=self.weight_decay, fused=True
            )
        groups: list[dict[str, Any]] = [
            {"params": [each for each in network.parameters() if each.ndim > 1]},
            {
                "params": [each for each in network.parameters() if each.ndim <= 1],
                "weight_decay": 0,
            },
        ]
        return torch.optim.AdamW(
            groups, self.learning_rate, (0.9, 0.99), weight_decay=self.weight_decay, fused=True
        )

    def class_weights(self, targets: torch.Tensor, classes: int) -> torch.Tensor:
        """The loss's weight for each class, with a mean of 1 over the objects."""
        weights = targets.bincount(minlength=classes).clamp(min=1).float() ** -self.balance
        return weights / weights[targets].mean()
