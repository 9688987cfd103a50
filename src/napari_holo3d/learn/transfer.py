"""Starting a network from a trained one, with an output for each of the new classes."""

import torch
from torch.nn.functional import cross_entropy, linear

from napari_holo3d.learn.networks.base import Network

# How far the outputs' weights are expected to move, as a variance, on features of unit spread.
_PRIOR_VARIANCE = 0.05


def take_weights(
    network: Network, classes: tuple[str, ...], other: Network, others: tuple[str, ...]
) -> None:
    """Outputs carry over by name, unless most names are new: `debris` then means something else."""
    known = [name for name in classes if name in others]
    weights, last = other.state_dict(), f"head.{len(network.head) - 1}"
    for part in f"{last}.weight", f"{last}.bias":
        outputs = torch.zeros_like(network.state_dict()[part])
        for name in known if 2 * len(known) >= len(classes) else ():
            outputs[classes.index(name)] = weights[part][others.index(name)]
        weights[part] = outputs
    network.load_state_dict(weights)


def fit_outputs(
    network: Network, features: torch.Tensor, targets: torch.Tensor, class_weights: torch.Tensor
) -> None:
    """Fit the last layer alone to `(views, objects, features)`, by penalised logistic regression.

    Outputs that start out wrong would otherwise spoil the features while they learn (Kumar and
    others, ICLR 2022).
    """
    last, views = network.outputs, len(features)
    with torch.no_grad():
        inputs = network.head[:-1](features.flatten(0, 1))
        before, centre, spread = last(inputs), inputs.mean(0), inputs.var(0).mean().sqrt() + 1e-9
    inputs, targets = (inputs - centre) / spread, targets.repeat(views)
    weight, bias = (torch.zeros_like(each, requires_grad=True) for each in (last.weight, last.bias))
    optimiser = torch.optim.LBFGS([weight, bias], max_iter=60, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        logits = before + linear(inputs, weight, bias)
        misfit = cross_entropy(logits, targets, class_weights, reduction="sum") / views
        (total := misfit + weight.square().sum() / (2 * _PRIOR_VARIANCE)).backward()
        return total

    optimiser.step(loss)
    with torch.no_grad():
        last.weight.add_(weight / spread)
        last.bias.add_(bias - weight @ centre / spread)
