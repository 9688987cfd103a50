"""From labelled examples to a calibrated model."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from napari_holo3d.learn.architectures import architecture_named
from napari_holo3d.learn.checkpoints import Epoch
from napari_holo3d.learn.inputs.augmentation import Augmentation
from napari_holo3d.learn.inputs.examples import Examples
from napari_holo3d.learn.inputs.volumes import Volume
from napari_holo3d.learn.model import Model, ModelCard, load_model, new_network
from napari_holo3d.learn.networks.base import Network
from napari_holo3d.learn.recipes import Recipe
from napari_holo3d.learn.training_loop import TrainingResult, fit, seeded
from napari_holo3d.learn.transfer import fit_outputs, take_weights
from napari_holo3d.learn.uncertainty import Uncertainty, radial_profile
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import DEFAULT_CROP_PX

_MOST_OBJECTS, _VIEWS = 4000, 800
_MOST_VIEWS_EACH = 8


def usual_start(architecture: str) -> Model | None:
    """The starter, for the architecture that it has."""
    starter = load_model("starter")
    return starter if starter.architecture == architecture else None


def recipe_for(card: ModelCard, init: Model | None = None) -> Recipe:
    """The architecture's recipe. A trained network needs shorter, gentler training."""
    design, volume = architecture_named(card.architecture), card.volume
    # The defocus must suit the instrument, of which a volume that follows size says nothing.
    usual = design.volume(Volume(card.optics, DEFAULT_CROP_PX)) if volume.follows_size else volume
    recipe = design.recipe(usual)
    if init is None or not (recipe.annealed and recipe.augmentation):
        return recipe
    # It has learned what noise is, and small differences of contrast may tell real classes apart.
    changes = {"shift": 0.02, "bend": 0.01, "stretch": 0.05, "contrast": 0.06, "noise": 0.2}
    return replace(
        recipe,
        learning_rate=7e-4,
        epochs=50,
        most_views=50_000,
        balance=0.4,
        label_smoothing=0.06,
        keeps_norms=True,
        augmentation=replace(recipe.augmentation, **changes, zoom=0.1 * volume.follows_size),
    )


def train_model(
    card: ModelCard,
    training: Examples,
    validation: Examples,
    recipe: Recipe,
    seed: int = 0,
    init: Model | None = None,
    progress: Progress = silent,
    on_epoch: Callable[[Epoch], None] | None = None,
    checkpoint: Path | None = None,
) -> tuple[Model, TrainingResult]:
    """Train the model that `card` describes, from nothing or from `init`. See `fit`."""
    with seeded(seed):
        network = new_network(card)
        if init:
            take_weights(network.eval(), card.classes, init.network, init.card.classes)
            some = _some_of(training)
            features, _ = _views(network, some, recipe.augmentation, progress)
            weights = recipe.class_weights(some.targets, network.classes)
            fit_outputs(network, features, some.targets, weights)
    outcome = fit(network, training, validation, recipe, seed, progress, on_epoch, checkpoint)
    with seeded(seed):
        uncertainty = fit_uncertainty(network, training, validation, recipe)
    curves = np.array([epoch[1:5] for epoch in outcome.history], np.float32)
    sizer = init.sizer if init else None
    return Model(card, network, uncertainty, card.architecture, curves, sizer=sizer), outcome


@torch.no_grad()
def fit_uncertainty(
    network: Network, training: Examples, validation: Examples, recipe: Recipe
) -> Uncertainty:
    """What is familiar, from the training objects, and the temperature, from the others."""
    uncertainty = Uncertainty(network.feature_count)
    features, profiles = _views(network, _some_of(training), recipe.augmentation)
    uncertainty.features.fit(features)
    uncertainty.outlines.fit(profiles)
    if len(validation):
        features, _ = _views(network, validation, recipe.plain_augmentation)
        logits = network.head(features.flatten(0, 1))
        uncertainty.calibrate(logits, validation.targets.repeat(len(features)), len(features))
    return uncertainty


def _some_of(examples: Examples) -> Examples:
    return examples[torch.randperm(len(examples))[:_MOST_OBJECTS]]


@torch.no_grad()
def _views(
    network: Network,
    examples: Examples,
    augmentation: Augmentation | None,
    progress: Progress = silent,
) -> tuple[torch.Tensor, torch.Tensor]:
    """Features and profiles, `(views, objects, ...)`. The first view is the object as it is."""
    count = min(_MOST_VIEWS_EACH, max(2, _VIEWS // len(examples))) if augmentation else 1
    features, profiles = [], []
    for view in range(count):
        for batch in examples.batches():
            progress(view, count, "Looking at the labels")
            planes = batch.planes(augmentation if view else None)
            features.append(network.features(planes))
            profiles.append(radial_profile(planes))
    shape = count, len(examples), -1
    return torch.cat(features).view(shape), torch.cat(profiles).view(shape)
