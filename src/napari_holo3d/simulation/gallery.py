"""Specimens of every kind and size, each on one small grid and with its true outline.

Under Fresnel scaling a field is the same at any size, so these serve every instrument.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage
from skimage import draw

from napari_holo3d.optics.arrays.device import to_tensor
from napari_holo3d.simulation.crops import CULTURE_SHARES
from napari_holo3d.simulation.mie import sphere_field
from napari_holo3d.simulation.scattering import scattered_field, silhouette
from napari_holo3d.simulation.specimens import CLASS_NAMES, Body, reach_um, specimen, thick_cell
from napari_holo3d.specs import Optics

SIDE_PX = 112
_RADIUS_PX = 44
_FINE_PX = 2 * SIDE_PX
_FINEST_PIXEL_UM = 0.25
_KIND_SHARES = {"photograph": 0.32, "culture": 0.27, "sphere": 0.12, "cell": 0.09, "drawn": 0.2}


class Specimen(NamedTuple):
    """A scattered field in focus on `SIDE_PX`, and the pixels that it covers on twice as many."""

    field: torch.Tensor
    cover: torch.Tensor


def random_specimen(rng: Generator, photographs: Sequence[NDArray[np.uint8]] = ()) -> Specimen:
    """Any specimen. In `photographs`, 255 is clear and 0 lies outside the organism."""
    kind = rng.choice(list(_KIND_SHARES), p=list(_KIND_SHARES.values()))
    if kind == "photograph" and photographs:
        return _photographed(photographs[int(rng.integers(len(photographs)))], rng)
    if kind == "culture":
        return _solid(specimen(str(rng.choice(CLASS_NAMES, p=CULTURE_SHARES)), rng), rng)
    if kind == "cell":
        return _solid(thick_cell(rng), rng)
    return _sphere(rng) if kind == "sphere" else _drawn(rng)


def _optics(radius_um: float, rng: Generator) -> Optics:
    return Optics(rng.uniform(0.42, 0.8), max(_FINEST_PIXEL_UM, radius_um / _RADIUS_PX), 1.333)


def _solid(bodies: Sequence[Body], rng: Generator) -> Specimen:
    optics = _optics(reach_um(bodies), rng)
    field = scattered_field(bodies, optics)
    field = torch.nn.functional.pad(field, [(SIDE_PX - len(field)) // 2] * 4)
    return Specimen(field, silhouette(bodies, optics.pixel_um / 2, _FINE_PX))


def sphere_index(rng: Generator) -> complex:
    """The refractive index of a round cell, a bead, a bubble or a grain of soot."""
    real = rng.choice([rng.uniform(1.345, 1.42), rng.uniform(1.4, 1.65), 1.0], p=[0.42, 0.46, 0.12])
    loss = rng.choice([0, 0.02 * rng.random() ** 2, 0.4 * rng.random()], p=[0.55, 0.3, 0.15])
    return complex(real, loss)


def _sphere(rng: Generator) -> Specimen:
    diameter_um, index = 2 * 35 ** rng.random(), sphere_index(rng)
    optics = _optics(diameter_um / 2, rng)
    distances_px = np.hypot(*(np.indices((_FINE_PX, _FINE_PX)) - SIDE_PX))
    cover = torch.from_numpy(distances_px < diameter_um / optics.pixel_um)
    return Specimen(sphere_field(diameter_um, index, optics, SIDE_PX), cover)


def _photographed(photograph: NDArray[np.uint8], rng: Generator) -> Specimen:
    points = np.argwhere(photograph > 0)
    middle = (points.min(0) + points.max(0)) / 2
    zoom = 2 * _RADIUS_PX / np.hypot(*(points - middle).T).max()
    cover, absorbed = turned(photograph_layers(photograph), middle, zoom, _FINE_PX, rng)
    return _flat(cover > 0.5, absorbed, rng)


def photograph_layers(photograph: NDArray[np.uint8]) -> NDArray[np.floating]:
    """Its cover, and the light that it absorbs."""
    return np.stack([photograph > 0, (1 - photograph / 255) * (photograph > 0)], dtype=np.float32)


def turned(
    layers: NDArray[np.floating], middle: NDArray, zoom: float, side: int, rng: Generator
) -> list[NDArray[np.floating]]:
    """Images enlarged, and turned at random about a point that comes to lie at `side // 2`."""
    angle = rng.uniform(0, math.tau)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) / zoom
    offset = middle - turn.sum(1) * (side // 2)
    return [
        ndimage.affine_transform(layer, turn, offset, (side, side), order=1, mode="grid-constant")
        for layer in layers
    ]


def _drawn(rng: Generator) -> Specimen:
    kind = rng.choice(["disc", "ellipse", "shard", "fibre"], p=[0.3, 0.2, 0.07, 0.43])
    return _flat(*drawn_shape(kind, rng), rng, is_plate=rng.random() < 0.4)


def drawn_shape(kind: str, rng: Generator) -> tuple[NDArray[np.bool_], NDArray[np.floating]]:
    """The cover of a `disc`, `ellipse`, `shard` or `fibre`, and the light that it absorbs."""
    radius = 2 * _RADIUS_PX
    cover = np.zeros((_FINE_PX, _FINE_PX), bool)
    if kind == "fibre":
        kinks = rng.normal(0, 0.25 * rng.random() ** 2, 600)
        # An arc looks like the rim of a clear, round cell.
        curvature = rng.choice([0, rng.uniform(0, math.tau / 600)])
        bends = curvature + ndimage.gaussian_filter1d(kinks, rng.uniform(3, 40))
        path = np.cumsum(np.exp(1j * (np.cumsum(bends) + rng.uniform(0, math.tau))))
        path -= complex(path.real.min() + path.real.max(), path.imag.min() + path.imag.max()) / 2
        half_width = 1.2 * 9 ** rng.random()
        path *= (radius - half_width) / np.abs(path).max()
        beads = 1 - 0.7 * rng.random() ** 3 * np.cos(np.arange(600) * rng.uniform(0.03, 0.2)) ** 2
        for point, width in zip(
            path[::2] + (1 + 1j) * SIDE_PX, half_width * beads[::2], strict=True
        ):
            cover[draw.disk((point.real, point.imag), max(width, 1))] = True
    elif kind == "shard":
        angles = np.sort(rng.uniform(0, math.tau, rng.integers(5, 10)))
        corners = radius * rng.uniform(0.5, 1, len(angles)) * np.exp(1j * angles)
        cover[draw.polygon(corners.real + SIDE_PX, corners.imag + SIDE_PX)] = True
        cover[draw.disk((SIDE_PX, SIDE_PX), radius / 4)] = True
    else:
        minor = radius * (1 if kind == "disc" else 14 ** -rng.random())
        cover[draw.ellipse(SIDE_PX, SIDE_PX, radius, minor, rotation=rng.uniform(-3, 3))] = True
    darkness = rng.choice([0, 1, rng.random()], p=[0.25, 0.25, 0.5])
    return cover, (darkness + rng.random() ** 2 * _texture(cover.shape, rng)).clip(0, 1) * cover


def _flat(
    cover: NDArray[np.bool_], absorbed: NDArray[np.floating], rng: Generator, is_plate: bool = False
) -> Specimen:
    kept = torch.fft.fftfreq(SIDE_PX, 1 / SIDE_PX).round().long()
    spectrum = torch.fft.fft2(thin_field(cover, absorbed, rng, is_plate), norm="forward")
    field = torch.fft.ifft2(spectrum[kept][:, kept], norm="forward")
    return Specimen(field, torch.from_numpy(cover))


def thin_field(
    cover: NDArray[np.bool_], absorbed: NDArray[np.floating], rng: Generator, is_plate: bool = False
) -> torch.Tensor:
    """What a thin object scatters. Its phase is invented: a plate or a lens, smooth or grainy."""
    inward = ndimage.distance_transform_edt(cover)
    rounding = 0.01 if is_plate else rng.choice([0.01, 0.5, 0.5, rng.random()])
    dome = (1 - (1 - inward / inward.max()) ** 2) ** rounding
    delay = rng.choice([0, rng.uniform(0, 3), rng.uniform(0, 3), rng.uniform(2, 9)])
    delay = max(delay, 0.8 - 3 * absorbed[cover].mean()) * (-1 if rng.random() < 0.04 else 1)
    phase = delay * dome * (1 + rng.uniform(-0.3, 1) * (absorbed - 0.5))
    phase += 5 * rng.random() ** 3 * _texture(cover.shape, rng) * dome
    loss = absorbed * rng.choice([1, 1, rng.uniform(0.15, 1)])
    return to_tensor(np.sqrt(1 - loss.clip(0, 1)) * np.exp(1j * phase * cover) - 1)


def _texture(shape: tuple[int, ...], rng: Generator) -> NDArray[np.float32]:
    grains = rng.standard_normal(shape, np.float32)
    grains = ndimage.gaussian_filter(grains, rng.uniform(1, 5))
    return 0.35 * grains / grains.std()
