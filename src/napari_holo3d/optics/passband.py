"""Which spatial frequencies a search in depth compares, and so how far apart its planes are.

Light of frequency `f` from depth `z` lands in Fresnel zone number `λ z f²`. Counting in zones
makes a search the same on every instrument: the first zones cannot be told from the twin image or
from uneven light, and each further zone costs one more plane.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean

import numpy as np
import torch
from numpy.typing import NDArray

from napari_holo3d.errors import InputError
from napari_holo3d.specs import MAX_PLANES, DepthRange, Optics

_ZONES = 24
_RINGS = 48
_SPECTRUM_SAMPLES = 256
_SIGNAL_OVER_FLOOR = 1.3
_SCATTER = 6.0
_BAND_RATIO = 1.6
_STALLED = 0.7
_RISING = 2.0
_PATTERN_OVER_FLOOR = 3.0
_PAST_FLOOR = 2.0
_LEAST_FALL = 20.0
_STEEPEST_SINE = 0.9


def highest_frequency(optics: Optics) -> float:
    """The finest fringes that the pixels and the aperture can record, in cycles per µm."""
    sine = min(_STEEPEST_SINE, (optics.numerical_aperture or math.inf) / optics.medium_index)
    return min(0.5 / optics.pixel_um, sine / optics.medium_wavelength_um)


def zone_frequency(zones: float, z_um: float, optics: Optics) -> float:
    """The frequency of the fringes in a given Fresnel zone of an object at `z_um`."""
    return math.sqrt(zones / (optics.medium_wavelength_um * max(abs(z_um), 1e-6)))


def depth_of_field_um(frequency: float, optics: Optics) -> float:
    """The distance over which light of this frequency slips half a wave behind the carrier."""
    sine = min(frequency * optics.medium_wavelength_um, _STEEPEST_SINE)
    return optics.medium_wavelength_um * (1 + math.sqrt(1 - sine**2)) / (2 * sine**2)


def usable_frequency(scattered: torch.Tensor, optics: Optics, z_um: float) -> float:
    """The frequency at which the spectrum of objects as far as `z_um` ends. Zero for noise alone.

    It ends soon after it sinks into the noise floor, or where it stops falling: what rises again
    is a pattern of the sensor, such as a colour mosaic or the cores of a fibre bundle.
    """
    power, samples = _ring_power(scattered)
    rings = len(power) - 1
    ring_width = 0.5 / (rings * optics.pixel_um)
    first = min(int(zone_frequency(1, z_um, optics) / ring_width), rings // 2)
    floor = power[rings // 2 :].min()
    (signal,) = np.nonzero(power > floor * (_SIGNAL_OVER_FLOOR + _SCATTER / np.sqrt(samples)))
    end = signal[-1] + 1 if len(signal) else 0
    levels = power.tolist()
    for ring in range(first + 3, min(end, rings - 2)):
        below = levels[round(ring / _BAND_RATIO) : ring]
        above = fmean(levels[ring : round(ring * _BAND_RATIO)])
        has_fallen = fmean(below) < max(levels[first:ring]) / _LEAST_FALL
        # A round object's spectrum also rises a little, but only out of a dark ring.
        rise = _STALLED if min(below) > above / 2 else _RISING
        if has_fallen and above > max(rise * fmean(below), _PATTERN_OVER_FLOOR * floor):
            return min(ring * ring_width, highest_frequency(optics))
    # Focusing gathers an object's light but not the noise, so some under the floor still counts.
    return min(float(_PAST_FLOOR * end * ring_width), highest_frequency(optics))


def _ring_power(image: torch.Tensor) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """The mean power and the samples in rings out to the sampling limit, then in the corners."""
    transform = torch.fft.fft2 if image.is_complex() else torch.fft.rfft2
    down, across = (max(1, side // _SPECTRUM_SAMPLES) for side in image.shape)
    # The axes are left out, since the image's edges leak into them.
    spectrum = transform(image)[1::down, 1::across].cpu().numpy()
    rows = np.fft.fftfreq(image.shape[0])[1::down, None]
    columns = np.fft.fftfreq(image.shape[1])[1::across][: spectrum.shape[1]]
    rings = max(2, min(_RINGS, min(image.shape) // 4))
    ring = (2 * rings * np.sqrt(rows**2 + columns**2)).astype(int).clip(max=rings).ravel()
    power = np.bincount(ring, (spectrum.real**2 + spectrum.imag**2).ravel(), rings + 1)
    samples = np.bincount(ring, minlength=rings + 1).clip(min=1)
    return power / samples, samples


@dataclass(frozen=True)
class Passband:
    """The first Fresnel zones of each depth, up to the frequency `ceiling`.

    `has_twin` is true of an in-line frame, and false of a complex field.
    """

    optics: Optics
    ceiling: float
    has_twin: bool = True

    def top(self, z_um: float) -> float:
        """The frequency at which the band fades out."""
        return min(self.ceiling, zone_frequency(_ZONES, z_um, self.optics))

    def step_um(self, z_um: float) -> float:
        """How far apart planes may be without stepping over a focus."""
        return depth_of_field_um(self.top(z_um), self.optics)

    def reach_um(self, z_um: float, over_um: float | None = None) -> float:
        """How far sideways the band's light travels from an object: to the sensor, or `over_um`."""
        sine = min(self.top(z_um) * self.optics.medium_wavelength_um, _STEEPEST_SINE)
        return abs(over_um or z_um) * sine / math.sqrt(1 - sine**2)

    def depths(self, z_range: DepthRange, beyond: int = 0) -> NDArray[np.float64]:
        """Planes over the range, closer where near, and `beyond` more past each of its ends."""
        near, far = z_range
        depths = [near]
        while depths[-1] < far:
            step = min(self.step_um(depths[-1]), (far - near) / 4)
            if len(depths) > MAX_PLANES:
                raise InputError(
                    f"That depth range needs over {MAX_PLANES} planes, the limit: narrow it."
                )
            depths.append(max(depths[-1] + step, math.nextafter(depths[-1], far)))
        past = np.arange(1, beyond + 1)
        inside = np.interp(depths, (near, depths[-1]), z_range)
        return np.r_[near - past[::-1] * self.step_um(near), inside, far + past * self.step_um(far)]


def low_pass(frequency: torch.Tensor, top: float | torch.Tensor) -> torch.Tensor:
    """A gain that fades out round `top`, gently enough not to ring."""
    return _decay((frequency / top).square_().square_())


def high_pass(frequency: torch.Tensor, knee: float | torch.Tensor) -> torch.Tensor:
    """A gain that rises from 0 to 1 round `knee`."""
    return 1 - _decay((frequency / knee).square_())


@lru_cache(maxsize=16)
def frequencies(shape: tuple[int, int], pixel_um: float, device: torch.device) -> torch.Tensor:
    """Each FFT bin's distance from zero, in cycles per µm. Do not write to it."""
    down, across = (torch.fft.fftfreq(side, pixel_um, device=device) for side in shape)
    return torch.hypot(down[:, None], across)


def _decay(exponent: torch.Tensor) -> torch.Tensor:
    # The clamp keeps out denormal numbers, which are very slow.
    return exponent.clamp_(max=20).neg_().exp_()
