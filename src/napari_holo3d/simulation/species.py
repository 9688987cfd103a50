"""Invented species of small algae. Telling them apart teaches a network what cells differ in."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from napari_holo3d.simulation.specimens import Body, centred, mostly_flat


@dataclass(frozen=True)
class Species:
    """The typical cell. `wall` is the share of its width that is a clear coat, and `grain` that of
    each of its `granules`. A colony has up to `cells`, in a chain or else in a clump.
    """

    width_um: float
    elongation: float
    taper: float
    index_step: float
    absorption: float
    wall: float
    granules: int
    grain: float
    granule_step: float
    granule_darkness: float
    cells: int
    is_chain: bool

    @classmethod
    def random(cls, rng: Generator) -> Self:
        cells = int(rng.choice([1, 2, 4, 8], p=[0.7, 0.1, 0.12, 0.08]))
        width_um = 1.5 * (20 / cells**0.6) ** rng.random()
        return cls(
            width_um,
            elongation=1 + 2.5 * rng.random() ** 4,
            taper=rng.choice([0.5, 0.5, 0.5, 0.2, 0.8]),
            index_step=rng.uniform(0.008, 0.09) * min(1, 8 / width_um) ** 0.5,
            absorption=1.6 * rng.random() ** 1.5 / (width_um + 2),
            wall=rng.choice([0, 0, rng.uniform(0.1, 0.4)]),
            granules=int(rng.integers(0, 3 + min(width_um, 16) // cells)),
            grain=rng.uniform(0.12, 0.45),
            granule_step=rng.uniform(-0.03, 0.1),
            granule_darkness=rng.random() ** 2,
            cells=cells,
            is_chain=rng.random() < 0.4,
        )

    def individual(self, rng: Generator) -> list[Body]:
        """One cell or colony, centred on the origin."""
        width, axis = self.width_um * rng.lognormal(0, 0.1), mostly_flat(rng, 0.4)
        bodies, centre = [], np.zeros(3)
        for _ in range(rng.integers((self.cells + 1) // 2, self.cells + 1)):
            bodies += self._cell(centre, axis, width * rng.lognormal(0, 0.05), rng)
            if self.is_chain:
                centre = centre + axis * width * self.elongation * 0.95
            else:
                axis = mostly_flat(rng, 0.6)
                centre = 0.6 * centre + 0.9 * width * mostly_flat(rng, 0.5)
        return centred(bodies)

    def _cell(self, centre: NDArray, axis: NDArray, width: float, rng: Generator) -> list[Body]:
        length, inner = width * self.elongation ** rng.lognormal(0, 0.15), 1 - self.wall
        optical = np.array([self.index_step, self.absorption]) * rng.lognormal(0, 0.15, 2)
        bodies = [Body(centre, axis, inner * length, inner * width, self.taper, *optical)]
        if self.wall:
            bodies.append(Body(centre, axis, length, width, self.taper, self.index_step / 3, 0))
        for _ in range(rng.poisson(self.granules)):
            size = inner * width * self.grain * rng.uniform(0.6, 1.3)
            place = mostly_flat(rng, 1) * rng.random() ** (1 / 3) * (inner * width - size) / 2
            place += axis * (place @ axis) * (length / width - 1)
            optical = np.array([self.granule_step, self.granule_darkness / size])
            shape = mostly_flat(rng, 1), 1.3 * size, size, 0.5
            bodies.append(Body(centre + place, *shape, *optical * rng.uniform(0.5, 1.5, 2)))
        return bodies
