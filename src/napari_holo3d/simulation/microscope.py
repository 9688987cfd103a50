"""A simulated in-line microscope: from scattered fields to what its camera records."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray

from napari_holo3d.optics.arrays.device import default_device, to_tensor
from napari_holo3d.optics.arrays.fast_math import energy
from napari_holo3d.optics.propagation.kernel import kernel_for
from napari_holo3d.optics.propagation.tiled_fft import fft_size
from napari_holo3d.specs import Optics


class PlacedField(NamedTuple):
    """A scattered field from `scattered_field`, at a place in the sample."""

    scattered: torch.Tensor
    y_px: int
    x_px: int
    z_um: float


@dataclass(frozen=True)
class Microscope:
    """`noise` and `speckle` are deviations of the intensity, where an empty frame is 1.

    Noise differs from pixel to pixel. Speckle, from stray light, is smooth over `speckle_px`.
    Objects move `blur_px` along a row during an exposure. The camera's response is the intensity to
    the power of `gamma`, and saturates at `ceiling`.
    """

    optics: Optics
    aperture: float = 0.4
    noise: float = 0.025
    speckle: float = 0.01
    speckle_px: float = 3.0
    blur_px: float = 0.0
    gamma: float = 1.0
    ceiling: float = math.inf

    @classmethod
    def random(cls, optics: Optics, rng: Generator) -> "Microscope":
        """Anything from a clean instrument to a poor one."""
        flaws = rng.uniform(0.005, 0.1), rng.uniform(0, 0.1), rng.uniform(1, 6)
        return cls(optics, rng.uniform(0.25, 0.6), *flaws)

    def intensity(
        self, shape: tuple[int, int], objects: Iterable[PlacedField], margin_px: int = 192
    ) -> torch.Tensor:
        """The in-line hologram, free of noise."""
        return energy(self.field(shape, objects, margin_px))

    def field(
        self, shape: tuple[int, int], objects: Iterable[PlacedField], margin_px: int = 192
    ) -> torch.Tensor:
        """The light at the sensor. Objects up to `margin_px` beyond the frame count."""
        padded = fft_size(shape[0] + 2 * margin_px), fft_size(shape[1] + 2 * margin_px)
        optics = replace(
            self.optics, numerical_aperture=self.optics.numerical_aperture or self.aperture
        )
        kernel = kernel_for(padded, optics, default_device(), (padded[0] // 2, padded[1] // 2))
        spectrum = torch.zeros(padded, dtype=torch.complex64, device=default_device())
        for scattered, y_px, x_px, z_um in objects:
            plane, offsets = torch.zeros_like(spectrum), torch.arange(len(scattered))
            rows, columns = (offsets + at - len(scattered) // 2 for at in (y_px, x_px))
            plane[rows[:, None] % padded[0], columns % padded[1]] = scattered
            spectrum.addcmul_(torch.fft.fft2(plane), kernel.transfer(z_um))
        return 1 + torch.fft.ifft2(spectrum)[: shape[0], : shape[1]]

    def noisy(self, intensity: torch.Tensor, rng: Generator) -> torch.Tensor:
        """As the camera records it."""
        white, stray = to_tensor(rng.standard_normal((2, *intensity.shape), np.float32))
        down = torch.fft.fftfreq(intensity.shape[0], device=intensity.device)[:, None]
        across = torch.fft.rfftfreq(intensity.shape[1], device=intensity.device)
        blur = (-2 * (torch.pi * self.speckle_px) ** 2 * (down**2 + across**2)).clamp(min=-30).exp()
        stray = torch.fft.irfft2(torch.fft.rfft2(stray) * blur, intensity.shape)
        if self.blur_px:
            smeared = torch.fft.rfft(intensity) * torch.sinc(across * self.blur_px)
            intensity = torch.fft.irfft(smeared, intensity.shape[1]).clamp(min=0)
        shot = white * self.noise * (0.2 + 0.8 * intensity).sqrt()
        seen = intensity**self.gamma + shot + stray * (self.speckle / stray.std())
        return seen.clamp(max=self.ceiling)

    def frame(
        self, signal: torch.Tensor, light: torch.Tensor, rng: Generator, flicker: float = 0.04
    ) -> NDArray[np.uint8]:
        """An 8-bit frame, under `light` in grey levels."""
        grey = self.noisy(signal, rng) * light * rng.uniform(1 - flicker, 1 + flicker)
        return grey.round().clamp(0, 255).byte().cpu().numpy()
