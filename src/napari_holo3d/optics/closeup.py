"""One object at full resolution: its exact depth, and its crop."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy.signal import find_peaks

from napari_holo3d.optics.boxes import middle_of
from napari_holo3d.optics.candidates import spot_gain
from napari_holo3d.optics.focus_curve import Peak, vertex
from napari_holo3d.optics.kernel import kernel_for, spread_px
from napari_holo3d.optics.passband import Passband, usable_frequency
from napari_holo3d.optics.quick_math import energy
from napari_holo3d.optics.refocus import Refocuser
from napari_holo3d.optics.scattered import Scattered, speckle_level
from napari_holo3d.optics.sharpness import compactness, edge_energy
from napari_holo3d.optics.spectrum import fft_size
from napari_holo3d.specs import DepthRange

# Steps, bands and periods are those of the rough search.
_PLANES_PER_STEP = 3
_BANDS = (1.0, 2.5)
_KNEE = 0.9
_MARGIN_PERIODS = 5
_PEAK_WIDTH_STEPS = 2
_LEAST_PROMINENCE = 0.003
_SURE_PROMINENCE = 0.018
_PLAIN_PROMINENCE = 0.025
_FULL_QUALITY_PROMINENCE = 0.09
_RIM_ADVANTAGE = 1.3
_RIM_STEPS = 15
_ROUND_LIKENESS = 0.85  # A random pattern gives 0.5, and a disc 1.
_RIM_PERIODS = 8
_CONCENTRIC_PERIODS = 2.0
_WINDOW_RADII = 2.3
_LARGEST_WINDOW_PX = 1024
_CROP_MARGIN_PX = 16


class _Compact(NamedTuple):
    z_um: float
    prominence: float


@dataclass(frozen=True)
class Closeup:
    """The field round one object, at the depth that a rough search found."""

    view: Refocuser
    band: Passband
    point: tuple[float, float]
    rough: Peak
    radius_px: float
    field: torch.Tensor

    @classmethod
    def of(
        cls,
        view: Refocuser,
        band: Passband,
        point: tuple[float, float],
        rough: Peak,
        radius_px: float,
        crop_px: int = 0,
    ) -> Self:
        """Wide enough for the object's blur, and for a crop of `crop_px` to be cut from it."""
        field = view.patch(*point, rough.z_um, closeup_px(band, rough.z_um, radius_px, crop_px))
        return cls(view, band, point, rough, _with_blur(band, rough.z_um, radius_px), field)

    def focus(self) -> Peak:
        """The rough peak, moved to where the object is most compact if that place is distinct."""
        near = self._most_compact(self.rough.doubt)
        doubtful = near.prominence < _PLAIN_PROMINENCE and self._is_round()
        if doubtful and (rim := self._rim_focus(near.prominence)):
            return rim
        if near.prominence < (_LEAST_PROMINENCE if self.rough.quality else _SURE_PROMINENCE):
            return self.rough
        return self.rough._replace(z_um=near.z_um)

    def crop(self, z_um: float, crop_px: int) -> torch.Tensor:
        """The complex crop at a depth, moved from this field if that holds all its light."""
        size_px, dz_um, optics = len(self.field), self.rough.z_um - z_um, self.view.optics
        room_px = min(size_px / 2, *self.point, *np.subtract(self.view.shape, self.point))
        if crop_px / 2 + spread_px(dz_um, optics) > room_px:
            return self.view.patch(*self.point, z_um, crop_px)
        transfer = kernel_for((size_px, size_px), optics, self.field.device).transfer(dz_um)
        return middle_of(torch.fft.ifft2(torch.fft.fft2(self.field) * transfer), crop_px)

    def _rim_focus(self, to_beat: float) -> Peak | None:
        """The focus of a round object, if the rough search stopped at a spot on its axis.

        The waves from a round rim meet on its axis far from focus (Poisson's spot), and can
        outshine the rim itself.
        """
        z_um, top = self.rough.z_um, self.band.top(self.rough.z_um)
        period_px = 1 / (top * self.view.optics.pixel_um)
        radius_px = max(self.radius_px - _MARGIN_PERIODS * period_px, _RIM_PERIODS * period_px)
        wide = self.of(self.view, self.band, self.point, self.rough, radius_px)
        reach_um = _RIM_STEPS * self.band.step_um(z_um)
        ends = np.array([z_um - reach_um, z_um + reach_um])
        if self.band.has_twin:
            ends = ends.clip(min=z_um / 3) if z_um >= 0 else ends.clip(max=z_um / 3)
        found = wide._most_compact(DepthRange(*ends))
        least = max(_SURE_PROMINENCE, _RIM_ADVANTAGE * to_beat)
        if found.prominence < least or not wide._is_centred(found.z_um):
            return None
        quality = min(1.0, found.prominence / _FULL_QUALITY_PROMINENCE)
        return self.rough._replace(z_um=found.z_um, quality=quality)

    @cached_property
    def _window(self) -> tuple[Scattered, float, torch.Tensor]:
        """The object's light on a grid that fits its band, that band's top, and its weights."""
        size_px, z_um = _window_px(self.radius_px), self.rough.z_um
        light = Scattered.of(self.view, middle_of(self.field, size_px))
        limits = np.multiply(_BANDS, self.band.top(z_um))
        top = float(np.clip(usable_frequency(light.field, light.optics, z_um), *limits))
        shrinkage = light.shrinkage(top)
        light = light.coarsened(shrinkage)
        return light, top, light.disc((size_px / 2 / shrinkage,) * 2, self.radius_px / shrinkage)

    def _most_compact(self, z_range: DepthRange) -> _Compact:
        (light, top, weight), z_um = self._window, self.rough.z_um
        steps = (z_range.far_um - z_range.near_um) / self.band.step_um(z_um)
        depths = np.linspace(*z_range, 1 + round(_PLANES_PER_STEP * steps))
        scores = compactness(light, top, _KNEE * self.band.top(z_um), depths - z_um, weight)
        # Prominence, not height: the twin image tilts the whole curve towards the sensor.
        peaks, found = find_peaks(scores, prominence=0, wlen=_PEAK_WIDTH_STEPS * _PLANES_PER_STEP)
        if not len(peaks):
            return _Compact(z_um, 0.0)
        best = peaks[found["prominences"].argmax()]
        return _Compact(vertex(depths, scores, best), found["prominences"].max() / scores[best])

    def _is_round(self) -> bool:
        """Whether its spectrum is the same after a quarter turn, wherever its centre lies."""
        light, _, weight = self._window
        gain = spot_gain(light, self.band.top(self.rough.z_um))
        power = torch.fft.fftshift(energy(torch.fft.fft2(light.field * weight) * gain))[1:, 1:]
        likeness = (power * power.rot90()).sum() / power.square().sum()
        return bool(likeness > _ROUND_LIKENESS)

    def _is_centred(self, z_um: float) -> bool:
        """Whether what is sharp at a depth lies round this point, and so is no neighbour."""
        light, top, weight = self._window
        edges = edge_energy(light, top, z_um - self.rough.z_um)
        mass = ((edges - 3 * speckle_level(edges)).clamp_(min=0) * weight).cpu().numpy()
        centre = (np.indices(mass.shape) * mass).sum((1, 2)) / (mass.sum() or 1)
        offset_um = math.dist(centre, np.divide(mass.shape, 2)) * light.optics.pixel_um
        return offset_um * self.band.top(self.rough.z_um) < _CONCENTRIC_PERIODS


def closeup_px(band: Passband, z_um: float, radius_px: float, crop_px: int) -> int:
    """The side of the field that a closeup takes from its view."""
    window_px = _window_px(_with_blur(band, z_um, radius_px))
    return max(window_px, fft_size(crop_px + 2 * _CROP_MARGIN_PX))


def _with_blur(band: Passband, z_um: float, radius_px: float) -> float:
    return radius_px + _MARGIN_PERIODS / band.top(z_um) / band.optics.pixel_um


def _window_px(radius_px: float) -> int:
    return fft_size(min(math.ceil(_WINDOW_RADII * radius_px), _LARGEST_WINDOW_PX))
