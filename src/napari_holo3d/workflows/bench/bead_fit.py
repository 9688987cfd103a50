"""The pixel size at which Lorenz-Mie theory best explains a bead's rings.

A clear bead is a strong lens, whose outline in focus is up to 7% off its diameter. Its rings are
not: Lee and others, Opt. Express 15, 18275 (2007).
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from napari_holo3d.simulation.mie import scattering_amplitude
from napari_holo3d.specs import Optics
from napari_holo3d.workflows.bench.rings import Rings, rings_round

# The rings that are fitted hold this many periods across the bead, and end by this radius.
_PERIODS, _MOST_RADIUS_PX = 5.0, 300
_STEEPEST_SINE, _ANGLES = 0.9, 400
# The aperture is fitted too, in periods across the bead. Ignoring a narrow one costs up to 10%.
_APERTURES, _APERTURE_EDGE = (1.6, 2.3, 3.2, 4.5, 12.0), 0.03
# From each aperture, the fit starts at the best on a grid of sizes, depths and refractive indices.
_SIZE_FACTORS, _DEPTH_STEPS = np.geomspace(0.85, 1.18, 7), np.linspace(-1, 1, 7)
_HIGHEST_INDEX, _MOST_INDICES, _PHASES = 1.72, 10, 5
_OPAQUE = 0.3j
# The depth is in doubt by a share of itself, and of the bead's width squared.
_DEPTH_STEP = 0.03, 0.033
# Of the size, the depth, the phase delay, the aperture and the blur.
_FITTING: dict[str, Any] = {
    "bounds": ((0.7, -4, 0.01, 1, 0), (1.4, 4, np.inf, 30, 30)),
    "x_scale": (0.03, 0.3, 0.5, 0.3, 1),
    "ftol": 1e-3,
    "max_nfev": 15,
}
_TRENDS = 3

Material = tuple[float, complex]
"""The phase delay through a bead's middle, and the imaginary part of its index."""
Spectra = NDArray[np.complex128]


class BeadFit(NamedTuple):
    """`spread_px2` is the depth as λz in square pixels, which the pixel size does not change.

    `explained` is the share of the rings' variance.
    """

    pixel_um: float
    spread_px2: float
    explained: float


class BeadModel:
    """Beads of one diameter. Their index is fitted, so they may be of any material.

    Under a point source each bead is magnified, and only the sensor's pixel in `optics` is true.
    """

    def __init__(self, diameter_um: float, optics: Optics, is_magnified: bool) -> None:
        self._diameter_um, self._optics, self._is_magnified = diameter_um, optics, is_magnified
        self._size = math.pi * diameter_um / optics.medium_wavelength_um
        # The angles are closest near the axis, where a large bead's light goes.
        self._sines = _STEEPEST_SINE * np.linspace(0, 1, _ANGLES) ** 2
        self._waves = lru_cache(256)(self._plane_waves)
        # An index counts as the phase that it delays the light by, in the bead's middle.
        most = 2 * self._size * (max(_HIGHEST_INDEX / optics.medium_index, 1.1) - 1)
        turns = np.unique(np.linspace(0, most / math.tau, _MOST_INDICES).astype(int))
        delays = math.tau * (turns[:, None] + (np.arange(_PHASES) + 0.5) / _PHASES).ravel()
        self._materials = [(delay, 0j) for delay in delays.tolist()] + [(most / 2, _OPAQUE)]

    def fit(
        self,
        light: NDArray[Any],
        centre_px: tuple[float, float],
        width_px: float,
        spread_px2: float,
    ) -> BeadFit:
        """From a bead's place, diameter and depth as the detector gave them."""
        radius_px = width_px + abs(spread_px2) * min(0.5, _PERIODS / width_px)
        rings = rings_round(light, centre_px, min(radius_px, _MOST_RADIUS_PX))
        misfit = _Misfit(rings, width_px, spread_px2)
        pixel_um = self._diameter_um / width_px
        periods = misfit.frequencies * width_px
        step_px2 = _DEPTH_STEP[0] * abs(spread_px2) + _DEPTH_STEP[1] * width_px**2

        def spectra(size: float, depths: Any, materials: Sequence[Material]) -> Spectra:
            spreads_px2 = spread_px2 + depths * step_px2
            return self._spectra(misfit.frequencies, size * pixel_um, spreads_px2, materials)

        def pupil(aperture: float) -> NDArray[np.float64]:
            return special.expit((1 - periods / aperture) / _APERTURE_EDGE)

        def residuals(values: NDArray[np.float64], absorption: complex) -> NDArray[np.float64]:
            size, depth, delay, aperture, blur = values
            gain = pupil(aperture) * np.exp(-blur * (periods / periods[-1]) ** 2)
            return misfit.residuals(spectra(size, depth, [(delay, absorption)]) * gain)[0, 0]

        grid = [spectra(size, _DEPTH_STEPS, self._materials) for size in _SIZE_FACTORS]
        fits = []
        for aperture in _APERTURES:
            costs = np.array([misfit.costs(each * pupil(aperture)) for each in grid])
            size, depth, material = np.unravel_index(costs.argmin(), costs.shape)
            delay, absorption = self._materials[material]
            start = _SIZE_FACTORS[size], _DEPTH_STEPS[depth], delay, aperture, 0.5
            fits.append(optimize.least_squares(residuals, start, args=(absorption,), **_FITTING))
        best = min(fits, key=lambda each: each.cost)
        size, depth, *_ = best.x.tolist()
        return BeadFit(size * pixel_um, spread_px2 + depth * step_px2, 1 - 2 * best.cost)

    def _plane_waves(self, delay: float, absorption: complex) -> NDArray[np.complex128]:
        cosines, index = np.sqrt(1 - self._sines**2), 1 + delay / (2 * self._size) + absorption
        return -scattering_amplitude(self._size, index, cosines) / (math.tau * cosines)

    def _spectra(
        self,
        frequencies: NDArray[np.float64],
        pixel_um: float,
        spreads_px2: Any,
        materials: Sequence[Material],
    ) -> NDArray[np.complex128]:
        """The scattered light at the sensor, by depth, material and frequency."""
        wavelength_um = self._optics.medium_wavelength_um
        sines = frequencies * wavelength_um / pixel_um
        waves = np.array(
            [np.interp(sines, self._sines, self._waves(*each), right=0) for each in materials]
        )
        if self._is_magnified:
            sines = frequencies * wavelength_um / self._optics.pixel_um
        lags = math.tau * frequencies**2 / (1 + np.sqrt(1 - sines.clip(max=1) ** 2))
        transfers = np.exp(-1j * np.outer(spreads_px2, lags))
        return transfers[:, None] * waves * (wavelength_um / pixel_um) ** 2


class _Misfit:
    """Compares spectra with one bead's rings, whatever their contrast."""

    def __init__(self, rings: Rings, width_px: float, spread_px2: float) -> None:
        radii, self._is_field = rings.radii_px, np.iscomplexobj(rings.means)
        # Steeper light than this lands beyond the rings.
        top = min(
            0.5, 2 * (radii[-1] + width_px) / max(abs(spread_px2), 1), 3 * _PERIODS / width_px
        )
        count = math.ceil(3 * top * (abs(spread_px2) * top + radii[-1] + width_px))
        self.frequencies = (np.arange(count) + 0.5) * top / count
        taper = np.clip(5 * (1 - self.frequencies / top), 0, 1)
        areas = math.tau * self.frequencies * top / count * taper
        self._hankel = areas[:, None] * special.j0(math.tau * np.outer(self.frequencies, radii))
        # Both sides are blurred alike, which hides the edge of an aperture that is not known.
        blur_px = max(0.7, width_px / (3 * _PERIODS))
        blur = np.exp(-0.5 * ((radii[:, None] - radii) / blur_px) ** 2) * rings.counts[:, None]
        weights = np.sqrt(rings.counts / rings.counts.sum())
        weighed = blur / blur.sum(0) * weights
        # A smooth trend is left out, since a frame's own background takes some of it away.
        trends, _ = np.linalg.qr(np.vander((radii / radii[-1]) ** 2, _TRENDS) * weights[:, None])
        self._compared = weighed - weighed @ trends @ trends.T
        seen = rings.means @ self._compared
        self._seen = seen / (np.linalg.norm(seen) or 1)

    def costs(self, spectra: Spectra) -> NDArray[np.float64]:
        return np.square(self.residuals(spectra)).sum(-1)

    def residuals(self, spectra: NDArray[np.complex128]) -> NDArray[np.float64]:
        """Their squares add up to the share of the variance that is left unexplained."""
        real, imaginary = (
            np.ascontiguousarray(part) @ self._hankel for part in (spectra.real, spectra.imag)
        )
        light = real + 1j * imaginary if self._is_field else real * (2 + real) + imaginary**2
        model = light @ self._compared
        contrast = (model.conj() @ self._seen).real.clip(0) / (abs(model) ** 2).sum(-1)
        return np.asarray(self._seen - contrast[..., None] * model).view(np.float64)
