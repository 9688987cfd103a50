"""The pixel size in the sample, or a point source's distance, from beads of a known diameter."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from napari_holo3d.errors import InputError
from napari_holo3d.optics.geometries.point_source import PointSource
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import RunSettings
from napari_holo3d.specs.lengths import checked_number
from napari_holo3d.wording import counted
from napari_holo3d.workflows.bench.beads import LEAST_BEADS, measure_beads
from napari_holo3d.workflows.recordings.recording import Recording

_BEAD_LIMITS_UM = (0.2, 200)
# Beads lie within this share of one size, and are more than this share of all the spheres.
_SIZE_SPREAD, _LEAST_BEAD_SHARE = 0.08, 0.6
# What many beads still leave in doubt: a share of their diameter, or some pixels of it.
_LEAST_DOUBT, _LEAST_DOUBT_PX = 0.015, 0.15
# A fit weighs as the inverse of the variance that it leaves, plus this for the bead's own size.
_LEAST_MISFIT = 0.005
_LEAST_MAGNIFICATION = 1.25


@dataclass(frozen=True)
class BeadCalibration:
    """What `calibrate` measured.

    Attributes
    ----------
    settings : RunSettings
        The recording's, with the measured value in place of the guess.
    value_um : float
        The pixel size in the sample, or a point source's distance from the sensor, in µm.
    uncertainty_um : float
        Half its 95% interval. An error in the beads' stated diameter adds to it.
    beads, left_out : int
        How many objects it comes from, and how many that were looked at were not single beads.
    """

    settings: RunSettings
    value_um: float
    uncertainty_um: float
    beads: int
    left_out: int

    def __str__(self) -> str:
        name = "Source distance" if self.settings.beam.source_distance_um else "Pixel size"
        form = f".{max(_digits(self.uncertainty_um), 0)}f"
        return (
            f"{name}: {self.value_um:{form}} ± {self.uncertainty_um:{form}} µm (95%), from "
            f"{self.beads} beads, leaving out {counted(self.left_out, 'other object')}."
        )


def calibrate(recording: Recording, bead_um: float, progress: Progress = silent) -> BeadCalibration:
    """Measure the pixel size in the sample, or under a point source that source's distance.

    The recording's own value is only a first guess. Doublets and dirt are left out.

    Parameters
    ----------
    recording : Recording
        Holograms of beads of one size, with the true wavelength and medium index.
    bead_um : float
        The beads' diameter, in µm.
    progress : callable, optional
        Called with `(done, total, activity)`. It may raise `Cancelled` to stop the job.

    Returns
    -------
    BeadCalibration

    Raises
    ------
    InputError
        If there are too few beads, or they are unresolved or of several sizes.

    Examples
    --------
    >>> from pathlib import Path
    >>> from napari_holo3d import open_frames, workflows
    >>> workflows.write_run(Path("beads"), optics, 2, 0, (384, 384), (100, 300), 5, bead_um=10)
    >>> guess = RunSettings(replace(optics, pixel_um=0.6))
    >>> round(calibrate(Recording(open_frames("beads/frames.tif"), guess), 10).value_um, 1)
    0.5
    """
    if (
        not _BEAD_LIMITS_UM[0]
        <= checked_number("The beads' diameter", bead_um)
        <= _BEAD_LIMITS_UM[1]
    ):
        raise InputError(
            "The beads' diameter must be from {} to {} µm: give it in µm.".format(*_BEAD_LIMITS_UM),
            "bead_um",
        )
    settings = recording.settings
    spheres, looked_at = measure_beads(recording, bead_um, progress)
    has_source = settings.beam.source_distance_um is not None
    if has_source:
        spheres = _with_distances(spheres, settings)
    else:
        spheres = spheres.assign(value_um=spheres.pixel_um, leverage=1.0)
    beads = spheres[_of_one_size(np.log(spheres.value_um.to_numpy()), spheres.leverage.to_numpy())]
    value_um, uncertainty_um = _mean(beads, bead_um)
    if has_source:
        settings = replace(settings, geometry=PointSource(value_um))
    else:
        settings = replace(settings, optics=replace(settings.optics, pixel_um=value_um))
    return BeadCalibration(settings, value_um, uncertainty_um, len(beads), looked_at - len(beads))


def _with_distances(spheres: pd.DataFrame, settings: RunSettings) -> pd.DataFrame:
    """The source's distance from each sphere, and the `leverage` of an error in size on it.

    A bead that is magnified M times has the fringes of the depth L (M - 1) in parallel light.
    """
    optics = settings.optics
    gain = optics.pixel_um / spheres.pixel_um
    if (is_magnified := gain >= _LEAST_MAGNIFICATION).sum() < max(LEAST_BEADS, len(gain) / 2):
        raise InputError(
            f"The beads are magnified only {gain.median():.2f} times, too little to place the "
            "source: bring them nearer to it, and give the sensor's own pitch as the pixel size."
        )
    equivalent_um = spheres.spread_px2 * optics.pixel_um**2 / optics.medium_wavelength_um
    return spheres.assign(value_um=equivalent_um / (gain - 1), leverage=gain / (gain - 1))[
        is_magnified
    ]


def _of_one_size(logs: NDArray[np.float64], leverages: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The largest group that agrees."""
    spreads = _SIZE_SPREAD * leverages
    agrees = abs(logs[:, None] - logs) < spreads
    is_bead = abs(logs - np.median(logs[agrees[agrees.sum(1).argmax()]])) < spreads
    if is_bead.sum() < max(LEAST_BEADS, _LEAST_BEAD_SHARE * len(logs)):
        raise InputError(
            f"Only {is_bead.sum()} of the {len(logs)} spheres are of one size, so it is not clear "
            "which are the beads: record more beads, of one size, in clean water."
        )
    return is_bead


def _mean(beads: pd.DataFrame, bead_um: float) -> tuple[float, float]:
    """The weighted mean and half its 95% interval, both rounded."""
    weights = 1 / ((1 - beads.explained + _LEAST_MISFIT) * beads.leverage**2)
    mean = float(np.average(beads.value_um, weights=weights))
    variance = np.average((beads.value_um - mean) ** 2, weights=weights) / (len(beads) - 1)
    scatter = special.stdtrit(len(beads) - 1, 0.975) * math.sqrt(variance)
    doubt = max(_LEAST_DOUBT, _LEAST_DOUBT_PX * beads.pixel_um.median() / bead_um)
    uncertainty = math.hypot(scatter, doubt * beads.leverage.median() * mean)
    return round(mean, _digits(uncertainty)), round(uncertainty, _digits(uncertainty))


def _digits(uncertainty: float) -> int:
    """The decimal places that show two of its digits."""
    return 1 - math.floor(math.log10(uncertainty))
