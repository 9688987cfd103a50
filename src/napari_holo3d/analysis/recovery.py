"""The share of planted objects that a search finds again, and what that says of its counts."""

import json
import math
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from napari_holo3d.optics.background.exposure import Exposure

SIZE_QUANTILES = (0.2, 0.5)
"""Objects are grouped at these quantiles of size, finely among the small, which go first."""

# With less recovery than this, overall or of the smallest, whole kinds of object go unseen.
_LEAST_IN_CROWD = 0.75, 0.45
# Noise takes the faint alone, so a smaller loss to it already means that fainter ones are unseen.
_LEAST_IN_NOISE = 0.8, 0.65
# Objects that are mostly this near the search's threshold are only the strongest of their kind.
_LEAST_SIGNAL = 70
# Objects this clear are lost only by hiding each other, and that loss is easily allowed for.
_CLEAR_SIGNAL, _EASY_LOSS = 250, 0.1
# A loss of up to this many standard errors may be chance.
_CHANCE_ERRORS = 2.2
# A group with few trials leans on the overall share, as if it had this many more.
_LEANING_TRIALS = 6
# Planted objects are not quite like real ones, so this share of a correction is in doubt.
_DOUBTED_SHARE = 0.25
# Fringes of this variance, where empty water is 1, are of a crowd. A thinner one is easily counted.
_CROWDED_FRINGES = 0.025
_DILUTIONS = (2, 3, 5, 10, 20, 50, 100)


@dataclass(frozen=True)
class Recovery:
    """The trials of one run.

    Attributes
    ----------
    trials : tuple of (float, float, bool)
        Each planted object's diameter and depth in µm, and whether it came back. An object that is
        too small to measure has a diameter of 0.
    size_edges_um : tuple of float
        The diameters at which the run's objects are grouped.
    gained : int
        How many more detections the searches gave with the planted objects than without.
    objects_a_frame : float
        Those that were found in the frames before any was planted.
    signal : float
        Their median signal-to-noise ratio, as at the default sensitivity. NaN if they are too few.
    fringes : float
        The variance of the frames' fringes, where empty water is 1. It grows with the crowd.
    exposure : Exposure or None
        None for frames whose level says nothing.
    """

    trials: tuple[tuple[float, float, bool], ...]
    size_edges_um: tuple[float, ...]
    gained: int
    objects_a_frame: float
    signal: float
    fringes: float
    exposure: Exposure | None

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        parsed = {
            "trials": tuple(map(tuple, fields["trials"])),
            "size_edges_um": tuple(fields["size_edges_um"]),
            "exposure": fields["exposure"] and Exposure(**fields["exposure"]),
        }
        return cls(**fields | parsed)

    @property
    def share(self) -> float:
        """Of all that were planted. Small ones are planted oftenest, since they vary most."""
        return float(np.mean([found for *_, found in self.trials]))

    @property
    def share_error(self) -> float:
        """The standard error of `share`."""
        return math.sqrt(self.share * (1 - self.share) / len(self.trials))

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row a group by size and depth: its limits, and how many were planted and found."""
        trials = pd.DataFrame(self.trials, columns=["diameter_um", "z_um", "found"])
        return trials.groupby(self._groups(trials.diameter_um, trials.z_um)).agg(
            least_um=("diameter_um", "min"),
            greatest_um=("diameter_um", "max"),
            near_um=("z_um", "min"),
            far_um=("z_um", "max"),
            planted=("found", "size"),
            found=("found", "sum"),
        )

    @property
    def smallest_um(self) -> float:
        """The least measurable diameter that came back, so nothing is known of smaller objects."""
        return min((size for size, _, found in self.trials if found and size), default=math.nan)

    @property
    def dilution(self) -> int:
        """How many times to dilute a crowd, or 1."""
        # The variance of speckle levels off at 1.
        crowding = -math.log(max(1 - self.fringes, 0.05)) / _CROWDED_FRINGES
        if self.signal > _CLEAR_SIGNAL:
            crowding = max(crowding, (1 - self.share) / _EASY_LOSS)
        enough = (each for each in _DILUTIONS if each >= 0.85 * crowding)
        return 1 if crowding < 1.2 else next(enough, _DILUTIONS[-1])

    @cached_property
    def fault(self) -> str | None:
        """Why the run gives no concentration, with the remedy."""
        if self.exposure and (spoiled := self.exposure.too_bright or self.exposure.too_dim):
            return spoiled
        smallest = self._chances(np.zeros(len(self.trials)), [z for _, z, _ in self.trials]).mean()
        least, least_small = _LEAST_IN_CROWD if self.dilution > 1 else _LEAST_IN_NOISE
        lost = f"Only {self.share:.0%} of the objects planted in the frames were found again"
        if self.share >= least and smallest < least_small:
            lost += f", and {smallest:.0%} of the smallest"
        elif self.share >= least:
            if self.dilution > 1 or not self.signal < _LEAST_SIGNAL:
                return None
            lost = "Many objects must have been missed"
        if self.dilution > 1:
            return f"{lost}, since the sample is too crowded: dilute about {self.dilution} times."
        return (
            f"{lost}, since they hardly stand out of the noise: use more light or a cleaner "
            "background, or count only larger objects, with a least diameter."
        )

    @property
    def false_share(self) -> float:
        """The false detections for each object, which make up for some of a crowd's misses.

        Crowding makes both misses and false detections from pairs of objects. So one more object
        adds twice its share of each, and a crowd yields the mean of 1 and what that object gains.
        """
        crowded_yield = (1 + min(self.gained / len(self.trials), 1)) / 2
        return min(1, self.fringes / _CROWDED_FRINGES) * max(0, crowded_yield - self.share)

    def yields(self, diameters_um: ArrayLike, depths_um: ArrayLike) -> tuple[NDArray, NDArray]:
        """The detections that an object of each one's kind gives, and their relative error."""
        chances = self._chances(diameters_um, depths_um)
        # One more miss than was seen keeps a perfect score from being certain.
        error = math.hypot(self.share_error, 1 / len(self.trials)) / max(self.share, 0.1)
        # To correct for a loss that may be chance would add error (James and Stein).
        loss = max(1 - self.share - self.false_share, 1e-9)
        trust = max(0, 1 - (_CHANCE_ERRORS * self.share_error / loss) ** 2)
        yields = 1 - trust * (1 - chances - self.false_share)
        return yields, np.hypot(error, _DOUBTED_SHARE * (1 - chances))

    def _chances(self, diameters_um: ArrayLike, depths_um: ArrayLike) -> NDArray[np.float64]:
        table = self.table
        chances = (table.found + _LEANING_TRIALS * self.share) / (table.planted + _LEANING_TRIALS)
        return chances.reindex(self._groups(diameters_um, depths_um)).fillna(self.share).to_numpy()

    def _groups(self, diameters_um: ArrayLike, depths_um: ArrayLike) -> NDArray[np.intp]:
        is_far = np.asarray(depths_um) > np.median([z for _, z, _ in self.trials])
        return 2 * size_groups(diameters_um, self.size_edges_um) + is_far


def size_groups(diameters_um: ArrayLike, edges_um: ArrayLike) -> NDArray[np.intp]:
    """From 0, which holds the objects that are too small to measure."""
    return np.searchsorted(edges_um, np.nan_to_num(np.asarray(diameters_um, float)))
