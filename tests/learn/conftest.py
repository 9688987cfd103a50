from dataclasses import replace

import numpy as np
import pytest

from napari_holo3d.learn.architectures import architecture_named
from napari_holo3d.learn.inputs.examples import Examples
from napari_holo3d.learn.inputs.volumes import Volume
from napari_holo3d.learn.model import ModelCard
from napari_holo3d.learn.training import recipe_for, train_model
from shapes import OPTICS, shape_crops


@pytest.fixture(scope="session")
def train():
    """Trains on 64 small crops of dots and rods, and validates on 16."""
    crops, labels = shape_crops(80, seed=0)

    def train(architecture="fast3d", recipe=None, **options):
        volume = architecture_named(architecture).volume(Volume.across(32, 32, OPTICS))
        card = ModelCard(architecture, ("dot", "rod"), OPTICS, volume, "a test")
        examples = Examples.of([(crops, OPTICS)], (labels == "rod").astype(np.int64), volume)
        settings = replace(recipe_for(card), **{"epochs": 3} | (recipe or {}))
        return train_model(card, examples[:64], examples[64:], settings, **options)

    return train


@pytest.fixture(scope="session")
def model(train):
    return train(recipe={"epochs": 25})[0]
