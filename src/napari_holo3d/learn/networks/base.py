"""What all networks have in common."""

import torch
from torch import nn

from napari_holo3d.learn.inputs.volumes import Planes


class Network(nn.Module):
    """Features, then a head whose last layer has one output a class."""

    head: nn.Sequential

    @property
    def outputs(self) -> nn.Linear:
        return self._dense_layers[-1]

    @property
    def classes(self) -> int:
        return self.outputs.out_features

    @property
    def feature_count(self) -> int:
        return self._dense_layers[0].in_features

    def features(self, planes: Planes) -> torch.Tensor:
        """Shaped `(N, features)`."""
        raise NotImplementedError

    def forward(self, planes: Planes) -> torch.Tensor:
        return self.head(self.features(planes))

    @property
    def _dense_layers(self) -> list[nn.Linear]:
        return [layer for layer in self.head if isinstance(layer, nn.Linear)]
