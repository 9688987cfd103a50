"""A sweep through depth for the points at which light comes to a focus."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import groupby
from typing import Self, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from napari_holo3d.objects.windows import kept_transfer
from napari_holo3d.optics.arrays.boxes import grown, overlap, shape_of, square
from napari_holo3d.optics.arrays.fast_math import modulus
from napari_holo3d.optics.arrays.parallel import on_all_cores
from napari_holo3d.optics.propagation.tiled_fft import fft_size
from napari_holo3d.optics.reconstruction.passband import Passband, frequencies, high_pass, low_pass
from napari_holo3d.optics.reconstruction.scattered_field import ScatteredField, typical
from napari_holo3d.progress import Progress
from napari_holo3d.specs import DepthRange, Optics

# A frame with no noise still has rounding errors and ripples. This is a contrast of 0.2%.
_LEAST_SPECKLE = 0.002**2
# Speckle of more than this contrast comes from objects, and the threshold falls with it as far as
# this share. The dots of a crowded plate stand only 7 times above their own speckle.
_CROWDED_SPECKLE, _LEAST_CROWDED_SHARE = 0.025**2, 0.235
# Speckle reaches this many times its mean at 0.004% of the pixels, and that plate at 0.7%.
_BEYOND_CHANCE, _LEAST_STANDING_OUT = 14, 0.001
# Below this share of the band's top, light is taken for uneven illumination.
_KNEE = 0.5
# Planes are this many of the band's steps apart. The network finds the focus between them.
_STRIDE = 1.5
_SAME_PLANE_STEPS = 0.1
# An object this far outside the frame still casts fringes into it, which must be accounted for.
_OUTSIDE_PX = 12
# A focus is this much stronger than the unfocused light in a square of this side round it.
_LEAST_GAIN_OVER_GLOW, _GLOW_PX = 4.0, 15
# A peak's fringes rival it for some periods of the band, and fade over some of its reach.
_CLEAR_PERIODS, _FRINGE_REACHES = 6.0, 1.5
_NEIGHBOURS = np.argwhere(np.ones((5, 5))) - 2

Values = TypeVar("Values", NDArray[np.float32], torch.Tensor)


@dataclass(frozen=True)
class Peaks:
    """Peaks of strength, strongest first, at `(N, 2)` pixels of the swept grid or just outside."""

    places: NDArray[np.int64]
    depths_um: NDArray[np.float64]
    strengths: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, which: NDArray[np.bool_] | NDArray[np.intp] | slice) -> "Peaks":
        return Peaks(self.places[which], self.depths_um[which], self.strengths[which])

    def are_dominant(self, band: Passband, pixel_um: float) -> NDArray[np.bool_]:
        """Whether each is too strong to be a fringe of a stronger one."""
        is_dominant, tree = np.ones(len(self), bool), KDTree(self.places)
        for index, (place, z_um) in enumerate(
            zip(self.places, self.depths_um.tolist(), strict=True)
        ):
            if is_dominant[index]:
                clear_px = _CLEAR_PERIODS / (band.top(z_um) * pixel_um)
                reach_px = clear_px + _FRINGE_REACHES * band.reach_um(z_um) / pixel_um
                near = np.array(tree.query_ball_point(place, reach_px))
                near = near[near > index]
                fading = np.hypot(*(self.places[near] - place).T) / clear_px
                is_dominant[near] &= self.strengths[near] * fading >= self.strengths[index]
        return is_dominant

    def strengths_in(self, light: ScatteredField, band: Passband) -> NDArray[np.float32]:
        """Measured again in another field. A few points take far less than a sweep."""
        fields = np.zeros(len(self), np.complex64)
        for z_um in np.unique(self.depths_um).tolist():
            response = _spot_response(
                light.optics, band, z_um, max(light.shape), light.field.device
            )
            for index in np.flatnonzero(self.depths_um == z_um).tolist():
                here, there = overlap(
                    light.shape, square(self.places[index].tolist(), len(response))
                )
                fields[index] = (response[there] * light.field[here]).sum().item()
        return strength(np.abs(fields), fields.real, light.carrier)


@lru_cache(maxsize=128)
def _spot_response(
    optics: Optics, band: Passband, z_um: float, frame_px: int, device: torch.device
) -> torch.Tensor:
    reach_px = min(1.2 * band.reach_um(z_um) / optics.pixel_um, frame_px)
    side = fft_size(math.ceil(2 * reach_px + _GLOW_PX))
    window = ScatteredField(torch.empty(side, side, device=device), optics)
    spectrum = window.kernel.transfer(-z_um) * _spot_gain(
        window.shape, optics.pixel_um, band.top(z_um), device
    )
    return torch.fft.fftshift(torch.fft.ifft2(spectrum))


@lru_cache(maxsize=8)
def _spot_gain(
    shape: tuple[int, int], pixel_um: float, top: float, device: torch.device
) -> torch.Tensor:
    """The filter under which objects are sought: the band, less uneven illumination."""
    frequency = frequencies(shape, pixel_um, device)
    return low_pass(frequency, top) * high_pass(frequency, _KNEE * top)


def strength(amplitude: Values, real: Values, carrier: float) -> Values:
    """The energy of scattered light, discounted as far as it brightens the unscattered wave.

    An object in focus can only dim or delay the light. Bright spots are its caustics, or negative
    images of objects that were in the background.
    """
    discounted = real * (-carrier / (1 + carrier))
    discounted += amplitude * (1 / (1 + carrier))
    discounted *= amplitude
    return discounted


@dataclass(frozen=True)
class Sweep:
    """Each pixel's greatest strength through depth, over the frame and a border round it.

    Attributes
    ----------
    peak, plane : that strength, and the index of its plane.
    glow : the mean energy through depth, which is what unfocused light gives.
    depths_um, speckles : each plane's depth and mean noise energy.
    """

    peak: NDArray[np.float32]
    plane: NDArray[np.int32]
    glow: NDArray[np.float32]
    depths_um: NDArray[np.float64]
    speckles: NDArray[np.float64]

    @classmethod
    def of(
        cls, light: ScatteredField, band: Passband, z_range: DepthRange, progress: Progress
    ) -> Self:
        """Sweep one plane at a time, so that memory does not grow with their number."""
        return cls._at(light, band, band.depths(z_range, beyond=1, stride=_STRIDE), progress)

    def widened(
        self, light: ScatteredField, band: Passband, z_range: DepthRange, progress: Progress
    ) -> Self:
        """Over a wider range of the same light. Only the planes beyond its own are swept."""
        wanted_um = band.depths(z_range, beyond=1, stride=_STRIDE)
        beyond_um = abs(wanted_um - wanted_um.clip(self.depths_um[0], self.depths_um[-1]))
        is_new = beyond_um > _SAME_PLANE_STEPS * np.array(list(map(band.step_um, wanted_um)))
        if not is_new.any():
            return self
        new = self._at(light, band, wanted_um[is_new], progress)
        order = np.argsort(depths_um := np.r_[self.depths_um, new.depths_um])
        plane = np.where(new.peak > self.peak, new.plane + len(self.depths_um), self.plane)
        return type(self)(
            np.maximum(self.peak, new.peak),
            np.argsort(order).astype(np.int32)[plane],
            self.glow + (new.glow - self.glow) * (len(new.depths_um) / len(order)),
            depths_um[order],
            np.r_[self.speckles, new.speckles][order],
        )

    @classmethod
    def _at(
        cls,
        light: ScatteredField,
        band: Passband,
        depths_um: NDArray[np.float64],
        progress: Progress,
    ) -> Self:
        box = grown((slice(0, light.shape[0]), slice(0, light.shape[1])), _OUTSIDE_PX)
        height, width = shape_of(box)
        padded = light.window(box).padded(max(map(band.reach_um, depths_um)) * 2 / 3)
        # Positive floats sort like their bits, so the lowest bits can carry the plane's index.
        plane_bits = (1 << len(depths_um).bit_length()) - 1
        at_sensor, speckles = torch.fft.fft2(padded.field, norm="forward"), np.zeros(len(depths_um))

        def swept(indices: NDArray[np.intp]) -> tuple[torch.Tensor, torch.Tensor]:
            best = torch.zeros(height, width, dtype=torch.int32, device=light.field.device)
            total = torch.zeros_like(best, dtype=torch.float32)
            spectra = _spot_spectra(padded, at_sensor, band, depths_um[indices])
            for index, spectrum in zip(indices.tolist(), spectra, strict=True):
                progress(index, len(depths_um), "Detecting")
                field = torch.fft.ifft2(spectrum, norm="forward")[:height, :width]
                amplitude = modulus(field)
                inside = amplitude[_OUTSIDE_PX:-_OUTSIDE_PX, _OUTSIDE_PX:-_OUTSIDE_PX]
                speckles[index] = max(typical(inside).item() ** 2 / math.log(2), _LEAST_SPECKLE)
                total.addcmul_(amplitude, amplitude)
                tagged = strength(amplitude, field.real, light.carrier).view(torch.int32)
                torch.maximum(best, tagged.bitwise_and_(~plane_bits).bitwise_or_(index), out=best)
            return best, total

        # Always two halves, so that the result does not depend on the number of cores.
        (best, total), (far_best, far_total) = on_all_cores(
            swept, np.array_split(np.arange(len(depths_um)), 2)
        )
        best, total = torch.maximum(best, far_best), total + far_total
        return cls(
            best.view(torch.float32).cpu().numpy(),
            (best & plane_bits).cpu().numpy(),
            ndimage.uniform_filter(total.cpu().numpy(), _GLOW_PX) / len(depths_um),
            depths_um,
            speckles,
        )

    @property
    def has_objects(self) -> bool:
        """Whether more of it stands out than speckle alone would give, however strong that is."""
        stands_out = self.peak > _BEYOND_CHANCE * self.speckles[self.plane]
        return bool(stands_out.mean() > _LEAST_STANDING_OUT)

    def peaks(self, least_signal_to_noise: float, is_crowd: bool = False) -> Peaks:
        """The peaks that stand out of the speckle and the glow. Many are still fringes."""
        floor = np.maximum(
            self.floors(least_signal_to_noise, is_crowd).astype(np.float32)[self.plane],
            _LEAST_GAIN_OVER_GLOW * self.glow,
        )
        places = np.argwhere(self.peak > floor)
        around = (places[:, None] + _NEIGHBOURS).clip(0, np.subtract(self.peak.shape, 1))
        strengths = self.peak[*places.T]
        found = Peaks(places - _OUTSIDE_PX, self.depths_um[self.plane[*places.T]], strengths)
        found = found[strengths >= self.peak[around[..., 0], around[..., 1]].max(1)]
        return found[np.argsort(-found.strengths, kind="stable")]

    def floors(self, least_signal_to_noise: float, is_crowd: bool) -> NDArray[np.float64]:
        """Each plane's threshold. It is lower in a crowd, whose speckle is unfound objects."""
        crowding = np.clip((_CROWDED_SPECKLE / self.speckles) ** 0.5, _LEAST_CROWDED_SHARE, 1)
        return least_signal_to_noise * self.speckles * (crowding if is_crowd else 1)

    def speckle_at(self, z_um: float) -> float:
        """The mean energy of noise at a depth."""
        return float(np.interp(z_um, self.depths_um, self.speckles))

    def objects_glow(self, places: NDArray[np.int64]) -> NDArray[np.float64]:
        """The unfocused light at some places, beyond what noise gives."""
        return self.glow[*(places + _OUTSIDE_PX).T] - self.speckles.mean()

    def depth_near_middle(self, radius_px: float) -> float:
        """Of the strongest peak within about this distance of the middle."""
        y, x = np.indices(self.peak.shape) - np.array(self.peak.shape)[:, None, None] // 2
        weighted = self.peak * np.exp(-(np.minimum(np.hypot(y, x) / radius_px, 9) ** 2))
        return float(self.depths_um[self.plane.flat[weighted.argmax()]])


def _spot_spectra(
    light: ScatteredField, at_sensor: torch.Tensor, band: Passband, depths_um: NDArray[np.float64]
) -> Iterator[torch.Tensor]:
    """The filtered spectrum at each depth, in one tensor that is changed in place."""
    transfer = lru_cache(1)(partial(kept_transfer, light.kernel))
    for top, planes in groupby(depths_um, band.top):
        depths = list(planes)
        spectrum = at_sensor * kept_transfer(light.kernel, -float(depths[0]))
        spectrum *= _spot_gain(light.shape, light.optics.pixel_um, top, light.field.device)
        yield spectrum
        # Planes that share a band are evenly spaced, so one kernel makes every step.
        for step_um in np.diff(depths).astype(np.float32).tolist():
            yield spectrum.mul_(transfer(-step_um))
