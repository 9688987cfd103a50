"""What all networks have in common."""

import torch
from torch import nn


class Network(nn.Module):
    """Features, then a head whose last layer has one output a class."""

    head: nn.Sequential

    @property
    def classes(self) -> int:
        return self._dense_layers[-1].out_features

    @property
    def feature_count(self) -> int:
        return self._dense_layers[0].in_features

    def features(self, planes: torch.Tensor) -> torch.Tensor:
        """`(N, features)` from the complex scattered field, `(N, planes, side, side)`."""
        raise NotImplementedError

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        return self.head(self.features(planes))

    def start_from(self, other: "Network", same_classes: dict[int, int]) -> None:
        """Take another's weights. Its outputs carry over for `{class here: class there}`."""
        last, weights = f"head.{len(self.head) - 1}", other.state_dict()
        for name in (f"{last}.weight", f"{last}.bias"):
            outputs = self.state_dict()[name].clone()
            for here, there in same_classes.items():
                outputs[here] = weights[name][there]
            weights[name] = outputs
        self.load_state_dict(weights)

    @property
    def _dense_layers(self) -> list[nn.Linear]:
        return [layer for layer in self.head if isinstance(layer, nn.Linear)]
