"""Simulated recordings of a TRC culture, with their truth."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count as counting
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy.random import Generator
from numpy.typing import NDArray

from napari_holo3d.errors import InputError
from napari_holo3d.optics.geometries.inline import Inline
from napari_holo3d.simulation.beads import bead_field
from napari_holo3d.simulation.crops import CULTURE_SHARES
from napari_holo3d.simulation.microscope import Microscope, PlacedField
from napari_holo3d.simulation.scattering import scattered_field
from napari_holo3d.simulation.specimens import CLASS_NAMES, specimen
from napari_holo3d.specs import Beam, DepthRange, Geometry, Optics

_TRUTH_TYPES = {"frame": int, "object": int, "label": str, "y_px": int, "x_px": int, "z_um": float}
_CLEARANCE_UM = 45.0
_SIDE_LIMITS_PX = (32, 8192)
_DUST_GRAINS = 3
_GREY_LEVEL = 120


class SampleRun(NamedTuple):
    """Simulated frames, `(N, height, width)`, and a table of the objects in them."""

    frames: NDArray[np.uint8]
    optics: Optics
    z_range_um: DepthRange
    truth: pd.DataFrame
    geometry: Geometry = Inline()


def simulate_run(
    optics: Optics,
    count: int,
    shape: tuple[int, int],
    z_range_um: Iterable[float],
    per_frame: float,
    seed: int,
) -> SampleRun:
    """The first `count` of `simulate_frames`, in memory."""
    z_range = DepthRange.of(z_range_um)
    source = simulate_frames(optics, shape, z_range, per_frame, seed)
    frames, truths = zip(*islice(source, count), strict=True)
    return SampleRun(np.stack(frames), optics, z_range, pd.concat(truths, ignore_index=True))


def simulate_frames(
    optics: Optics,
    shape: tuple[int, int],
    z_range_um: DepthRange,
    per_frame: float,
    seed: int,
    bead_um: float | None = None,
) -> Iterator[tuple[NDArray[np.uint8], pd.DataFrame]]:
    """Endless raw frames with vignetting and dust, each with new objects and their truth.

    With `bead_um` the objects are beads of that diameter.
    """
    rng, microscope, numbers = np.random.default_rng(seed), Microscope(optics), counting()
    light = illumination(microscope, shape, z_range_um, rng)
    for frame in counting():
        count = rng.poisson(per_frame)
        found = list(random_objects(shape, count, optics, z_range_um, rng, Beam(), bead_um))
        signal = microscope.intensity(shape, [placed for placed, _ in found])
        truth = truth_table([(frame, next(numbers), *row) for _, row in found])
        yield microscope.frame(signal, light, rng), truth


def random_objects(
    shape: tuple[int, int],
    count: int,
    optics: Optics,
    z_range_um: DepthRange,
    rng: Generator,
    beam: Beam,
    bead_um: float | None = None,
) -> Iterator[tuple[PlacedField, tuple[str, int, int, float]]]:
    """Objects that are clear of each other, each with its (label, y_px, x_px, z_um)."""
    near, far = z_range_um

    def optics_at(z_um: float) -> Optics:
        return replace(optics, pixel_um=optics.pixel_um / beam.magnification(z_um))

    for y_px, x_px in _places(shape, count, optics_at(far), rng):
        label = str(rng.choice(CLASS_NAMES, p=CULTURE_SHARES))
        z_um = near + (far - near) * rng.uniform(0.07, 0.93)
        if bead_um is None:
            scattered = scattered_field(specimen(label, rng), optics_at(z_um))
        else:
            label, scattered = "bead", bead_field(bead_um, optics_at(z_um), rng)
        yield (
            PlacedField(scattered, y_px, x_px, beam.equivalent_um(z_um)),
            (label, y_px, x_px, z_um),
        )


def truth_table(rows: Iterable[tuple[int, int, str, int, int, float]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(_TRUTH_TYPES)).astype(_TRUTH_TYPES)


def _places(
    shape: tuple[int, int], count: int, optics: Optics, rng: Generator
) -> list[tuple[int, int]]:
    """Up to `count` places that are clear of the edges and of each other."""
    clearance = _CLEARANCE_UM / optics.pixel_um
    border = min(clearance / 2, min(shape) / 3)
    places: list[tuple[int, int]] = []
    for y, x in rng.uniform(border, np.array(shape) - border, (30 * count, 2)).astype(int).tolist():
        if len(places) < count and all(math.dist((y, x), other) > clearance for other in places):
            places.append((y, x))
    return places


def illumination(
    microscope: Microscope, shape: tuple[int, int], z_range_um: DepthRange, rng: Generator
) -> torch.Tensor:
    """A beam that is a little off centre, through a dusty window."""
    if not _SIDE_LIMITS_PX[0] <= min(shape) <= max(shape) <= _SIDE_LIMITS_PX[1]:
        raise InputError(
            "A simulated frame's sides are from {} to {} pixels.".format(*_SIDE_LIMITS_PX)
        )
    dust = [
        PlacedField(
            scattered_field(specimen("SP", rng), microscope.optics), y, x, z_range_um.far_um * 1.4
        )
        for y, x in rng.integers(0, shape, (_DUST_GRAINS, 2)).tolist()
    ]
    shadows = microscope.intensity(shape, dust)
    down, across = (
        torch.linspace(-1, 1, side, device=shadows.device) + rng.uniform(-0.2, 0.2)
        for side in shape
    )
    return _GREY_LEVEL * shadows / (1 + 0.2 * (down[:, None] ** 2 + across**2))
