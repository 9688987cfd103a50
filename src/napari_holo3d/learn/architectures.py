"""Each architecture's input, network and training. To add one, add it here and to `specs`."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

from napari_holo3d.errors import InputError
from napari_holo3d.learn.inputs.augmentation import Augmentation
from napari_holo3d.learn.inputs.volumes import Volume
from napari_holo3d.learn.networks.base import Network
from napari_holo3d.learn.networks.fast import Fast3d, FourierNetwork
from napari_holo3d.learn.networks.phase import LEAST_SIDE, PhaseNetwork
from napari_holo3d.learn.networks.residual import ResidualNetwork
from napari_holo3d.learn.networks.scaled import ScaledNetwork
from napari_holo3d.learn.recipes import Recipe
from napari_holo3d.optics.propagation.kernel import kernel_for

PAPER_STEP_UM = 3.43
PAPER_DEFOCUS_UM = 4 * PAPER_STEP_UM

_FAST_SIDE, _FAST_VIEW = 64, 0.75
_FAST_PLANES, _FAST_STEP = 3, 2.4  # in depths of field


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
        # On large crops, which are mostly empty, running statistics lag so far behind the weights
        # that the validation loss is noise, and training would stop at random.
        settling=96 if volume.side > 64 else 0,
        augmentation=Augmentation(defocus_um=PAPER_DEFOCUS_UM),
    )


def _fast_plane(crop: Volume) -> Volume:
    """The middle of a large crop, where the object is: finer detail matters more than the rim."""
    side = min(crop.side // 8 * 8, _FAST_SIDE)
    view_px = max(side, _FAST_VIEW * crop.side)
    return Volume.across(view_px * crop.optics.pixel_um, side, crop.optics)


def _fast_volume(plane: Volume) -> Volume:
    return plane.stacked(_FAST_PLANES, _FAST_STEP * plane.depth_of_field_um)


def _fast_recipe(volume: Volume) -> Recipe:
    step_um = _FAST_STEP * volume.depth_of_field_um
    # The paper's defocus, unless that is far more or less than the planes span.
    defocus_um = min(max(PAPER_DEFOCUS_UM, step_um), 2.5 * step_um)
    return Recipe(
        learning_rate=6e-3,
        weight_decay=0.05,
        batch=32,
        epochs=130,
        most_views=190_000,
        annealed=True,
        balance=0.25,
        label_smoothing=0.02,
        validation_share=0.1,
        augmentation=Augmentation(
            defocus_um, shift=0.04, bend=0.02, stretch=0.1, contrast=0.2, noise=0.75
        ),
    )


def _fast_network(classes: int, volume: Volume) -> Network:
    if volume.follows_size:
        return ScaledNetwork(classes, volume.side, len(volume.planes_um))
    return Fast3d(classes)


def _fourier_network(classes: int, volume: Volume) -> Network:
    kernel = kernel_for((volume.side, volume.side), volume.optics, torch.device("cpu"))
    return FourierNetwork(classes, kernel.transfer(torch.tensor(_fast_volume(volume).planes_um)))


_ARCHITECTURES = {
    "fast3d": Architecture(
        lambda crop: _fast_volume(_fast_plane(crop)),
        _fast_network,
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
    "phase2d": Architecture(
        lambda crop: Volume(crop.optics, max(crop.side, LEAST_SIDE)),
        lambda classes, volume: PhaseNetwork(classes, volume.side),
        lambda _: Recipe(7e-4, 0, batch=54, epochs=50, augmentation=Augmentation(), balance=0),
    ),
    "fourier": Architecture(_fast_plane, _fourier_network, _fast_recipe),
}
