"""The training loop, which every network shares."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import cross_entropy
from torch.optim.swa_utils import update_bn

from napari_holo3d.errors import Cancelled, InputError
from napari_holo3d.learn.checkpoints import Epoch, TrainingState
from napari_holo3d.learn.inputs.examples import Examples
from napari_holo3d.learn.inputs.volumes import Planes
from napari_holo3d.learn.networks.base import Network
from napari_holo3d.learn.recipes import Recipe
from napari_holo3d.optics.arrays.device import default_device
from napari_holo3d.progress import Progress, silent

_SETTLING_OBJECTS = 2000


@dataclass(frozen=True)
class TrainingResult:
    """How a training went. `converged` is false if it was cancelled, or was still improving."""

    history: list[Epoch]
    kept: Epoch
    cancelled: bool
    converged: bool


@contextmanager
def seeded(*keys: int) -> Iterator[None]:
    """Seed torch's generators for a block, and put them back afterwards."""
    with torch.random.fork_rng():
        torch.manual_seed(int(np.random.SeedSequence(keys).generate_state(1)[0]))
        yield


def fit(
    network: Network,
    training: Examples,
    validation: Examples,
    recipe: Recipe,
    seed: int,
    progress: Progress = silent,
    on_epoch: Callable[[Epoch], None] | None = None,
    checkpoint: Path | None = None,
) -> TrainingResult:
    """Train `network` in place. Cancelled after its first epoch, it keeps its best weights.

    With a `checkpoint` it saves its state there after each epoch, and resumes from it.
    """
    state = TrainingState(network, recipe.optimiser(network))
    if checkpoint and checkpoint.exists():
        state.restore(checkpoint)
    epochs, cancelled = recipe.epochs_for(len(training)), False

    def stalled() -> bool:
        waited = len(state.history) - state.best.number if state.history else 0
        return recipe.patience is not None and waited >= recipe.patience

    try:
        while len(state.history) < epochs and not stalled():
            with seeded(seed, len(state.history)):
                state.record(_epoch(state, training, validation, recipe, progress))
            if checkpoint:
                state.save(checkpoint)
            if on_epoch:
                on_epoch(state.history[-1])
    except Cancelled:
        if not state.history:
            raise
        cancelled = True
    network.eval()
    # An annealed run ends at its best. Choosing among its epochs would only fit the validation set.
    if recipe.annealed and not cancelled:
        if not recipe.keeps_norms:
            with seeded(seed):
                settle_batch_norms(network, training, recipe, _SETTLING_OBJECTS)
        return TrainingResult(state.history, state.history[-1], cancelled, converged=True)
    network.load_state_dict(state.best_weights)
    return TrainingResult(
        state.history,
        state.best,
        cancelled,
        converged=stalled() or not (cancelled or recipe.patience),
    )


def _epoch(
    state: TrainingState,
    training: Examples,
    validation: Examples,
    recipe: Recipe,
    progress: Progress,
) -> Epoch:
    start, network, number = time.perf_counter(), state.network, len(state.history) + 1
    batches = torch.randperm(len(training)).tensor_split(math.ceil(len(training) / recipe.batch))
    steps = recipe.epochs_for(len(training)) * len(batches)
    weights = recipe.class_weights(training.targets, network.classes)
    loss_sum = correct = torch.zeros((), device=default_device())
    network.train(not recipe.keeps_norms)
    for step, rows in enumerate(batches, (number - 1) * len(batches)):
        progress(step, steps, "Training")
        batch = training[rows]
        logits = _logits(network, batch.planes(recipe.augmentation))
        loss = _loss(logits, batch.targets, weights, recipe.label_smoothing)
        for group in state.optimiser.param_groups:
            group["lr"] = recipe.rate_at((step + 0.5) / steps)
        state.optimiser.zero_grad()
        loss.backward()
        state.optimiser.step()
        loss_sum = loss_sum + loss.detach() * len(rows)
        correct = correct + (logits.argmax(1) == batch.targets).sum()
    if not loss_sum.isfinite():
        raise InputError("The training diverged: check that the crops' amplitudes are near 1.")
    if recipe.settling:
        settle_batch_norms(network, training, recipe, recipe.settling)
    scores = loss_sum.item() / len(training), correct.item() / len(training)
    return Epoch(
        number, *scores, *_validate(network, validation, weights), time.perf_counter() - start
    )


def settle_batch_norms(network: Network, training: Examples, recipe: Recipe, count: int) -> None:
    """Their running statistics are of older weights, and of objects made noisier than they are."""
    some = torch.randperm(len(training))[:count]
    batches = some.tensor_split(math.ceil(len(some) / recipe.batch))
    update_bn((training[rows].planes(recipe.plain_augmentation) for rows in batches), network)


def _logits(network: Network, planes: Planes) -> torch.Tensor:
    """In bfloat16 where the device computes it natively. Elsewhere it is slower than float32."""
    if planes.fields.is_cuda:
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        features = torch.cpu.get_capabilities()
        native = features.get("avx512_bf16") or features.get("amx_bf16")
    with torch.autocast(planes.fields.device.type, torch.bfloat16, enabled=bool(native)):
        return network(planes).float()


def _loss(
    logits: torch.Tensor, targets: torch.Tensor, weights: torch.Tensor, smoothing: float = 0
) -> torch.Tensor:
    losses = cross_entropy(logits, targets, reduction="none", label_smoothing=smoothing)
    return (losses * weights[targets]).mean()


@torch.no_grad()
def _validate(network: Network, validation: Examples, weights: torch.Tensor) -> tuple[float, float]:
    if not len(validation):
        return math.nan, math.nan
    network.eval()
    logits = torch.cat([_logits(network, batch.planes()) for batch in validation.batches()])
    accuracy = (logits.argmax(1) == validation.targets).float().mean()
    return _loss(logits, validation.targets, weights).item(), accuracy.item()
