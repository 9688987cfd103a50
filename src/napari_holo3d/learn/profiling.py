"""The time and memory that a network takes on this machine."""

import time
import weakref
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from napari_holo3d.learn.inputs.examples import Examples, batch_size
from napari_holo3d.learn.inputs.sizer import Sizer
from napari_holo3d.learn.model import Model, ModelCard, new_network
from napari_holo3d.learn.recipes import Recipe
from napari_holo3d.learn.training_loop import fit
from napari_holo3d.learn.uncertainty import Uncertainty


class Costs(NamedTuple):
    """Times are for one object, volume included. Memory is the peak of one batch's tensors."""

    training_ms: float
    training_mb: float
    prediction_ms: float
    prediction_mb: float


def measure_costs(card: ModelCard, recipe: Recipe, crop_px: int, sizer: Sizer | None) -> Costs:
    """Train and run an untrained network on a few batches of noise."""
    count = max(recipe.batch, batch_size(card.volume))
    crops = np.random.default_rng(0).normal(1, 0.1, (count, 2, crop_px, crop_px)).astype(np.float32)
    examples = Examples.of(
        [(crops, card.optics)], np.arange(count) % len(card.classes), card.volume, sizer
    )
    network, once = new_network(card), replace(recipe, epochs=1)
    training = _cost(lambda: fit(network, examples, examples[:0], once, 0), count)
    model = Model(card, network, Uncertainty(network.feature_count), card.architecture, sizer=sizer)
    return Costs(*training, *_cost(lambda: model.predict(crops, card.optics), count))


def _cost(work: Callable[[], object], count: int) -> tuple[float, float]:
    with _PeakMemory() as memory:
        work()
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1e3 * min(times) / count, memory.peak / 1e6


class _PeakMemory(TorchDispatchMode):
    """Counts the tensors that torch makes, on any device, for as long as they live."""

    def __init__(self) -> None:
        super().__init__()
        self.peak = 0
        self._alive: weakref.WeakSet[torch.UntypedStorage] = weakref.WeakSet()

    def __torch_dispatch__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = function(*args, **kwargs or {})
        for each in result if isinstance(result, tuple | list) else [result]:
            if isinstance(each, torch.Tensor):
                self._alive.add(each.untyped_storage())
        self.peak = max(self.peak, sum(storage.nbytes() for storage in self._alive))
        return result
