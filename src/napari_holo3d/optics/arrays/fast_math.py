"""Functions of tensors that every step needs, by the quickest route.

On the CPU that is NumPy, whose vectorised versions are 3 to 13 times as fast as torch's.
"""

from typing import Any

import numpy as np
import torch


def library_for(device: torch.device) -> Any:
    """NumPy on the CPU and torch on a GPU, for steps that both spell alike.

    Its `asarray` shares a tensor's memory. NumPy also flips without copying, and its slices are so
    brief that threads seldom wait for the interpreter.
    """
    return np if device.type == "cpu" else torch


def phasor(phase: torch.Tensor) -> torch.Tensor:
    """`exp(i phase)`."""
    if not phase.is_cpu:
        return torch.complex(phase.cos(), phase.sin())
    angles = phase.numpy()
    return torch.complex(torch.from_numpy(np.cos(angles)), torch.from_numpy(np.sin(angles)))


def modulus(field: torch.Tensor, out: torch.Tensor | None = None) -> torch.Tensor:
    if not field.is_cpu:
        return torch.abs(field, out=out)
    return torch.as_tensor(np.abs(field.numpy(), None if out is None else out.numpy()))


def energy(field: torch.Tensor) -> torch.Tensor:
    """The squared modulus."""
    return modulus(field).square_()


def quantile(values: torch.Tensor, share: float) -> torch.Tensor:
    """Along the last axis: the value itself, with no interpolation."""
    rank = int(share * (values.shape[-1] - 1))
    if not values.is_cpu:
        return values.kthvalue(rank + 1).values
    return torch.as_tensor(np.partition(values.numpy(), rank)[..., rank])
