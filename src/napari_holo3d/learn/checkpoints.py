"""A training's state between epochs, and its file, from which it can resume."""

import json
import math
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import safetensors.torch
import torch

from napari_holo3d.data.files import writing
from napari_holo3d.learn.networks.base import Network


class Epoch(NamedTuple):
    """One pass over the training objects. The validation figures are NaN if none is held out."""

    number: int
    loss: float
    accuracy: float
    validation_loss: float
    validation_accuracy: float
    seconds: float

    @property
    def judged_loss(self) -> float:
        """The loss by which epochs are ranked."""
        return self.loss if math.isnan(self.validation_loss) else self.validation_loss


@dataclass
class TrainingState:
    """All that the next epoch depends on, and the weights of the best one so far."""

    network: Network
    optimiser: torch.optim.Optimizer
    history: list[Epoch] = field(default_factory=list)
    best_weights: dict[str, torch.Tensor] = field(default_factory=dict)

    @property
    def best(self) -> Epoch:
        return min(self.history, key=lambda epoch: epoch.judged_loss)

    def record(self, epoch: Epoch) -> None:
        self.history.append(epoch)
        if self.best is epoch:
            self.best_weights = weights_of(self.network)

    def save(self, path: Path) -> None:
        parts = {"now": weights_of(self.network), "best": self.best_weights}
        parts |= self.optimiser.state_dict()["state"]
        tensors = {
            f"{part}/{name}": tensor.contiguous()
            for part, named in parts.items()
            for name, tensor in named.items()
        }
        with writing(path, overwrite=True) as partial:
            safetensors.torch.save_file(tensors, partial, {"history": json.dumps(self.history)})

    def restore(self, path: Path) -> None:
        parts: dict[str, dict[str, torch.Tensor]] = defaultdict(dict)
        with safetensors.safe_open(path, "pt") as file:
            self.history = [Epoch(*row) for row in json.loads(file.metadata()["history"])]
            for key, tensor in file.get_tensors().items():
                part, name = key.split("/")
                parts[part][name] = tensor
        self.network.load_state_dict(parts.pop("now"))
        self.best_weights = parts.pop("best")
        moments = {int(index): named for index, named in parts.items()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})


def weights_of(network: torch.nn.Module) -> dict[str, torch.Tensor]:
    """A copy of a network's weights, on the CPU."""
    return {
        name: tensor.to("cpu", copy=True, memory_format=torch.contiguous_format)
        for name, tensor in network.state_dict().items()
    }
