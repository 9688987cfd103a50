"""Crops of every kind of object on every kind of instrument, from which the starter learns."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from napari_holo3d.objects.detection import detect
from napari_holo3d.simulation import gallery
from napari_holo3d.simulation.crops import CULTURE_SHARES, recorded_crop
from napari_holo3d.simulation.microscope import Microscope, PlacedField
from napari_holo3d.simulation.mie import sphere_field
from napari_holo3d.simulation.scattering import scattered_field, silhouette
from napari_holo3d.simulation.species import Species
from napari_holo3d.simulation.specimens import CLASS_NAMES, Body, reach_um, specimen
from napari_holo3d.specs import DEFAULT_CROP_PX, Optics

_WAVELENGTHS_UM = (0.405, 0.45, 0.532, 0.65, 0.65, 0.78)
_PIXELS_UM = (0.3, 0.4, 0.45, 0.5, 0.55, 0.6, 0.75, 1.0, 1.5, 2.2, 3.5, 5.0)
_TRC_PIXEL_SHARES = (0.04, 0.1, 0.12, 0.26, 0.12, 0.12, 0.11, 0.08, 0.05, 0, 0, 0)
_LARGEST_SP_UM = 5.0
_FRAME_PX = 512


class Truth(NamedTuple):
    """`kind` is as fine as is known, such as a taxon. `label` is one of `CLASS_NAMES`."""

    kind: str
    label: str
    cells: int
    radius_px: float
    diameter_px: float


class Labelled(NamedTuple):
    """A crop. `source` is the method of `Specimens` that made its object."""

    crop: NDArray[np.float32]
    optics: Optics
    source: str
    truth: Truth


_Made = tuple[torch.Tensor, Truth]


@dataclass(frozen=True)
class Specimens:
    """Each method is a source: it gives a scattered field and its truth.

    In `photographs`, 255 is clear and 0 lies outside the organism.
    """

    photographs: Sequence[NDArray[np.uint8]]
    taxa: Sequence[str]
    species: Sequence[Species]

    def culture(self, optics: Optics, rng: Generator) -> _Made:
        label = str(rng.choice(CLASS_NAMES, p=CULTURE_SHARES))
        return _solid(specimen(label, rng), optics, label, label)

    def alga(self, optics: Optics, rng: Generator) -> _Made:
        number = int(rng.integers(len(self.species)))
        return _solid(self.species[number].individual(rng), optics, f"species {number}")

    def organism(self, optics: Optics, rng: Generator) -> _Made:
        number = int(rng.integers(len(self.photographs)))
        layers = gallery.photograph_layers(self.photographs[number])
        return _thin(layers, rng.uniform(0.45, 1.1), optics, self.taxa[number], rng)

    def litter(self, optics: Optics, rng: Generator) -> _Made:
        """A bead, a bubble, a fibre or a shard."""
        kind = str(rng.choice(["sphere", "fibre", "shard"], p=[0.55, 0.38, 0.07]))
        if kind == "sphere":
            across_px = 4 * 25 ** rng.random()
            across_um, side = across_px * optics.pixel_um, 2 * math.ceil(0.7 * across_px + 12)
            field = sphere_field(across_um, gallery.sphere_index(rng), optics, side)
            return field, Truth(kind, _not_trc(across_um), 0, across_px / 2, across_px)
        if kind == "fibre" and optics.pixel_um < 1 and rng.random() < 0.35:
            return _solid(specimen(kind, rng), optics, kind)
        layers = np.stack(gallery.drawn_shape(kind, rng), dtype=np.float32)
        return _thin(layers, rng.uniform(0.3, 1.1) / (1 + (kind == "shard")), optics, kind, rng)


def lone_crops(specimens: Specimens, source: str, rng: Generator) -> Iterator[Labelled]:
    """Endless crops as other programs cut them, a little out of focus and with neighbours."""
    recent = list[torch.Tensor]()
    while True:
        microscope = _microscope(source, rng)
        field, truth = getattr(specimens, source)(optics := microscope.optics, rng)
        unit_um = optics.pixel_um**2 / optics.medium_wavelength_um
        z_um = max(40, unit_um * 70 * (5 if source == "organism" else 7) ** rng.random())
        neighbours = []
        for other in recent if rng.random() < 0.25 else ():
            apart_px = truth.radius_px + len(other) / 2 + rng.uniform(0, 40)
            place = np.exp(1j * rng.uniform(0, math.tau)) * apart_px
            depth_um = z_um * rng.lognormal(0, 0.3)
            if apart_px < 110:
                neighbours.append(PlacedField(other, int(place.real), int(place.imag), depth_um))
        recent = [field, *recent[:1]]
        blur_um = unit_um * (1.5 + truth.radius_px / 15)
        error_um = rng.normal(0, blur_um) if rng.random() < 0.75 else rng.uniform(-14, 14)
        y_px, x_px = rng.normal(0, 1.7, 2).round().astype(int)
        own = PlacedField(field, y_px, x_px, z_um)
        twin = rng.uniform(0.1, 1) if rng.random() < (0.7 if source == "organism" else 0.2) else 1
        crop = recorded_crop(
            [own, *neighbours], microscope, DEFAULT_CROP_PX, z_um + error_um, rng, twin
        )
        yield Labelled(crop, optics, source, truth)


def detected_crops(specimens: Specimens, source: str, rng: Generator) -> Iterator[Labelled]:
    """Endless crops as a search gives them, from frames that may be crowded or badly exposed.

    Objects lie anywhere, at the edges too. A detection that is no object of its own is debris.
    """
    while True:
        microscope, is_large = _microscope(source, rng), source == "organism"
        microscope = replace(microscope, noise=microscope.noise / 2, speckle=microscope.speckle / 3)
        optics = microscope.optics
        near_um = 130 * 2.5 ** rng.random() * (1 + is_large) * optics.pixel_um**2
        near_um = max(60, near_um / optics.medium_wavelength_um)
        crowding = 1 if is_large else min(2, 2 * optics.pixel_um) * 5 ** rng.random()
        count = round(6 * crowding)
        sources = rng.choice([source, "litter"], count, p=[0.93, 0.07]).tolist()
        fields, truths = zip(*(getattr(specimens, s)(optics, rng) for s in sources), strict=True)
        places = rng.integers(0, _FRAME_PX, (count, 2))
        depths_um = near_um * rng.uniform(1, 3.5, count)
        placed = map(PlacedField, fields, *places.T.tolist(), depths_um.tolist())
        grey = rng.choice([100, rng.uniform(8, 200)], p=[0.7, 0.3])
        signal = microscope.intensity((_FRAME_PX,) * 2, placed, 128)
        frame = microscope.frame(signal, torch.tensor(grey), rng)
        found = detect(frame, optics, (0.8 * near_um, 3.8 * near_um), np.ones(frame.shape))
        table, radii = found.table, np.array([each.radius_px for each in truths])
        apart = np.linalg.norm(table[["y_px", "x_px"]].to_numpy()[:, None] - places, axis=2)
        misfit = np.hypot(
            apart / (4 + 0.7 * radii), (table.z_um.to_numpy()[:, None] / depths_um - 1) / 0.2
        )
        matches = dict(zip(*linear_sum_assignment(misfit.clip(max=1)), strict=True))
        for row, crop in enumerate(found.crops):
            if (at := matches.get(row)) is not None and misfit[row, at] < 1:
                yield Labelled(crop, optics, sources[at], truths[at])
            elif source == "culture":
                radius_px = table.radius_px[row]  # An unresolved piece has no diameter.
                size = radius_px, np.fmin(table.diameter_um[row] / optics.pixel_um, 2 * radius_px)
                yield Labelled(crop, optics, source, Truth("piece", "debris", 0, *size))


def _microscope(source: str, rng: Generator) -> Microscope:
    shares = np.array(_TRC_PIXEL_SHARES)
    if source in ("organism", "litter"):
        shares += np.minimum(_PIXELS_UM, 1.5) * (0.3 if source == "organism" else 0.06)
    pixel_um = rng.choice(_PIXELS_UM, p=shares / shares.sum())
    poor = Microscope.random(Optics(rng.choice(_WAVELENGTHS_UM), pixel_um, 1.333), rng)
    cleanness = rng.choice(
        [1, rng.uniform(0.1, 0.6)], p=[0.6, 0.4] if source == "culture" else [0.3, 0.7]
    )
    return replace(
        poor,
        noise=poor.noise * cleanness,
        speckle=poor.speckle * cleanness,
        blur_px=rng.uniform(0, 5) * (rng.random() < 0.12),
        gamma=rng.uniform(0.45, 1.1) if rng.random() < 0.15 else 1,
        ceiling=rng.uniform(1.3, 3) if rng.random() < 0.2 else math.inf,
    )


def _not_trc(across_um: float) -> str:
    return "SP" if across_um < _LARGEST_SP_UM else "debris"


def _solid(bodies: Sequence[Body], optics: Optics, kind: str, label: str | None = None) -> _Made:
    cell_px = reach_um(bodies) / 20 / optics.pixel_um
    sizes = _sizes(silhouette(bodies, cell_px * optics.pixel_um, 42).cpu().numpy()) * cell_px
    label = label or _not_trc(2 * sizes[0] * optics.pixel_um)
    cells = len(bodies) if label.endswith("TRC") else 0
    return scattered_field(bodies, optics), Truth(kind, label, cells, *sizes)


def _thin(layers: NDArray, zoom: float, optics: Optics, kind: str, rng: Generator) -> _Made:
    points = np.argwhere(layers[0])
    middle = points.mean(0)
    side = min(2 * math.ceil(zoom * np.hypot(*(points - middle).T).max() + 4), 224)
    cover, absorbed = gallery.turned(layers, middle, zoom, side, rng)
    cover = cover >= 0.5 * cover.max()
    sizes = _sizes(cover)
    truth = Truth(kind, _not_trc(2 * sizes[0] * optics.pixel_um), 0, *sizes)
    return gallery.thin_field(cover, absorbed, rng), truth


def _sizes(cover: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Its radius about the middle, and the diameter of a disc of its area."""
    offsets = np.argwhere(cover) - len(cover) // 2
    return np.array([np.hypot(*offsets.T).max() + 0.5, 2 * math.sqrt(len(offsets) / math.pi)])
