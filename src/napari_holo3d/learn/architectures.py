"""Each architecture's input, network and training. To add one, add it here and to `specs`."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

from napari_holo3d.errors import InputError
from napari_holo3d.learn.augmentation import Augmentation
from napari_holo3d.learn.networks.base import Network
from napari_holo3d.learn.networks.fast import Fast3d, FourierNetwork
from napari_holo3d.learn.networks.residual import ResidualNetwork
from napari_holo3d.learn.recipes import Recipe
from napari_holo3d.learn.volumes import Volume
from napari_holo3d.optics.kernel import kernel_for

PAPER_STEP_UM = 3.43
PAPER_DEFOCUS_UM = 4 * PAPER_STEP_UM

_FAST_SIDE, _FAST_PLANES = 64, 5


@dataclass(frozen=True)
class Architecture:
    """`volume(a crop's own plane)`, `network(classes, volume)` and `recipe(volume)`."""

    volume: Callable[[Volume], Volume]
    network: Callable[[int, Volume], Network]
    recipe: Callable[[Volume], Recipe]


def architecture_named(name: str) -> Architecture:
    if name not in _ARCHITECTURES:
        raise InputError(f"There is no network {name!r}: use one of {', '.join(_ARCHITECTURES)}.")
    return _ARCHITECTURES[name]


def _paper_recipe(volume: Volume) -> Recipe:
    return Recipe(
        learning_rate=2e-4,
        weight_decay=0.01,
        batch=8,  # The paper gives none.
        epochs=300,
        patience=10,
        augmentation=Augmentation(defocus_um=PAPER_DEFOCUS_UM),
    )


def _fast_plane(crop: Volume) -> Volume:
    return Volume.across(crop.view_um, min(crop.side, _FAST_SIDE), crop.optics)


def _fast_volume(plane: Volume) -> Volume:
    return plane.stacked(_FAST_PLANES, plane.depth_of_field_um)


def _fast_recipe(volume: Volume) -> Recipe:
    depth_of_field = volume.depth_of_field_um
    defocus = min(max(1.7 * depth_of_field, PAPER_DEFOCUS_UM), 3.5 * depth_of_field)
    return Recipe(
        learning_rate=4e-3,
        weight_decay=0.05,
        batch=32,
        epochs=100,
        most_views=140_000,
        annealed=True,
        balance=0.5,
        label_smoothing=0.02,
        validation_share=0.1,
        augmentation=Augmentation(defocus, shift=0.04, stretch=0.05, contrast=0.1, noise=0.5),
    )


def _fourier_network(classes: int, volume: Volume) -> Network:
    kernel = kernel_for((volume.side, volume.side), volume.optics, torch.device("cpu"))
    return FourierNetwork(classes, kernel.transfer(torch.tensor(_fast_volume(volume).planes_um)))


_ARCHITECTURES = {
    "fast3d": Architecture(
        lambda crop: _fast_volume(_fast_plane(crop)),
        lambda classes, _: Fast3d(classes),
        _fast_recipe,
    ),
    "cnn3d": Architecture(
        lambda crop: crop.stacked(13, PAPER_STEP_UM),
        lambda classes, _: ResidualNetwork(classes, volumetric=True),
        _paper_recipe,
    ),
    "cnn2d": Architecture(
        lambda crop: crop,
        lambda classes, _: ResidualNetwork(classes, volumetric=False),
        _paper_recipe,
    ),
    "fourier": Architecture(_fast_plane, _fourier_network, _fast_recipe),
}
