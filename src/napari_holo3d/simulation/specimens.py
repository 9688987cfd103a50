"""The 3D shapes of simulated objects. Vectors are (y, x, z), in µm."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from napari_holo3d.errors import InputError
from napari_holo3d.specs import DEFAULT_CLASSES

CLASS_NAMES = tuple(each.name for each in DEFAULT_CLASSES)
UNFAMILIAR_KINDS = ("bead", "fibre")

# Groups are mostly a power of two. The others go to the class that is nearest by ratio.
_CELL_COUNTS = {"1TRC": (1, 1), "2TRC": (2, 2), "4TRC": (3, 5), "8TRC": (6, 11), "16TRC": (12, 20)}
_ELLIPSOID, _ROD = 0.5, 0.1


@dataclass(frozen=True)
class Body:
    """A solid of revolution, with radius `width_um / 2 * (1 - t²) ** taper` for `t` from -1 to 1.

    `absorption` is of amplitude, per µm. `plastid` is the share of its length that absorbs most.
    """

    centre: NDArray[np.float64]
    axis: NDArray[np.float64]
    length_um: float
    width_um: float
    taper: float
    index_step: float
    absorption: float
    plastid: float = 2.0


def specimen(kind: str, rng: Generator) -> list[Body]:
    """A random object of one of `CLASS_NAMES` or `UNFAMILIAR_KINDS`, centred on the origin."""
    if kind in _CELL_COUNTS:
        least, most = _CELL_COUNTS[kind]
        exact = int(kind.removesuffix("TRC"))
        bodies = conglomerate(
            exact if rng.random() < 0.45 else int(rng.integers(least, most + 1)), rng
        )
    elif kind in _OTHERS:
        bodies = _OTHERS[kind](rng)
    else:
        kinds = ", ".join(CLASS_NAMES + UNFAMILIAR_KINDS)
        raise InputError(f"The simulator has no {kind!r}: use one of {kinds}.")
    return centred(bodies)


def centred(bodies: Sequence[Body]) -> list[Body]:
    middle = np.mean([body.centre for body in bodies], 0)
    return [replace(body, centre=body.centre - middle) for body in bodies]


def reach_um(bodies: Sequence[Body]) -> float:
    """No part lies further from the origin than this, seen along the light."""
    return float(max(np.hypot(*body.centre[:2]) + body.length_um / 2 for body in bodies))


def conglomerate(cells: int, rng: Generator) -> list[Body]:
    """Spindles joined side by side near their centres: from a flat ribbon to a twisted bundle."""
    length, width = rng.uniform(16, 26), rng.uniform(2.2, 3.5)
    culture = rng.uniform(0.025, 0.06), rng.uniform(0.03, 0.12), rng.uniform(0.25, 0.7)
    taper, twist, curl = rng.uniform(0.7, 1.5), rng.uniform(0.1, 0.9), rng.uniform(0.1, 1.0)
    branching, packing = rng.choice([0, 0, 0.25]), rng.uniform(0.75, 1.1)
    axis = mostly_flat(rng, 0.7)
    joints = [(np.zeros(3), axis, _across(axis, mostly_flat(rng, 0.8)))]
    while len(joints) < cells:
        branches = rng.random() < branching
        centre, axis, side = joints[rng.integers(len(joints)) if branches else -1]
        side = _across(axis, side + rng.normal(0, 3.0 if branches else curl / 2, 3))
        centre = centre + side * width * packing + axis * rng.normal(0, 1.0)
        axis = _unit(axis + np.cross(side, axis) * rng.normal(0, twist) + side * rng.normal(0, 0.2))
        joints.append((centre, axis, _across(axis, side)))
    typical = np.array([length, width, taper, *culture])
    spread = np.array([0.12, 0.12, 0, 0.25, 0.25, 0])
    return [
        Body(centre, axis, *typical * rng.uniform(1 - spread, 1 + spread))
        for centre, axis, _ in joints
    ]


def _small_particle(rng: Generator) -> list[Body]:
    width = rng.uniform(1.2, 4.6)
    size = width * rng.uniform(1, 1.5), width
    optical = rng.uniform(0.03, 0.16), 0.25 * rng.random() ** 2
    return [Body(np.zeros(3), mostly_flat(rng, 1), *size, _ELLIPSOID, *optical)]


def _debris(rng: Generator) -> list[Body]:
    """A floc of rounded grains and shards, tight or loose."""
    reach, grain, slender = rng.uniform(1, 8), rng.uniform(2, 5), rng.uniform(1.5, 5)
    index_step, absorption = rng.uniform(0.015, 0.06), 0.16 * rng.random() ** 1.5
    bodies = []
    for _ in range(rng.integers(2, 11)):
        width = grain * rng.uniform(0.5, 1.3)
        size = min(width * rng.uniform(1, slender), 18), width
        optical = index_step * rng.uniform(0.3, 1.6), absorption * rng.uniform(0.6, 1.4)
        place = rng.normal(0, reach, 3), mostly_flat(rng, 0.5)
        bodies.append(Body(*place, *size, rng.uniform(0.3, 0.6), *optical))
    return bodies


def _bead(rng: Generator) -> list[Body]:
    width = rng.uniform(12, 36)
    optical = rng.uniform(0.02, 0.26), 0.1 * rng.random() ** 2
    return [Body(np.zeros(3), mostly_flat(rng, 0), width, width, _ELLIPSOID, *optical)]


def thick_cell(rng: Generator) -> list[Body]:
    """A round or oval cell of 3 to 60 µm, with granules and vacuoles all through its depth."""
    width = 3 * 20 ** rng.random()
    length, axis = width * (1 + 3 * rng.random() ** 4), mostly_flat(rng, 0.3)
    optical = rng.uniform(0.01, 0.07), rng.random() ** 2 / width
    bodies, grain = (
        [Body(np.zeros(3), axis, length, width, _ELLIPSOID, *optical)],
        rng.uniform(0.1, 0.3),
    )
    for _ in range(rng.integers(0, 30)):
        place = mostly_flat(rng, 1) * rng.random() ** (1 / 3) * width * (0.5 - grain / 1.5)
        place += axis * (place @ axis) * (length / width - 1)
        size = width * grain * rng.uniform(0.5, 1.2)
        optical = rng.uniform(-0.03, 0.09), rng.random() ** 2 / size
        bodies.append(Body(place, mostly_flat(rng, 1), 1.2 * size, size, _ELLIPSOID, *optical))
    return bodies


def _fibre(rng: Generator) -> list[Body]:
    """Straight pieces end to end, each bent a little from the last."""
    width, optical = rng.uniform(2, 8), (rng.uniform(0.03, 0.2), rng.uniform(0, 0.2))
    end, axis, bodies = np.zeros(3), mostly_flat(rng, 0.2), []
    for _ in range(rng.integers(3, 6)):
        bodies.append(Body(end + 10 * axis, axis, 21, width, _ROD, *optical))
        end, axis = end + 20 * axis, _unit(axis + rng.normal(0, 0.1, 3))
    return bodies


_OTHERS: dict[str, Callable[[Generator], list[Body]]] = {
    "SP": _small_particle,
    "debris": _debris,
    "bead": _bead,
    "fibre": _fibre,
}


def mostly_flat(rng: Generator, steepness: float) -> NDArray[np.float64]:
    """A direction. At steepness 1 all are alike; a flow cell's shear lays long things flatter."""
    return _unit(rng.normal(0, (1, 1, steepness)))


def _across(axis: NDArray[np.float64], hint: NDArray[np.float64]) -> NDArray[np.float64]:
    return _unit(hint - axis * (hint @ axis))


def _unit(vector: NDArray[np.float64]) -> NDArray[np.float64]:
    return vector / np.linalg.norm(vector)
