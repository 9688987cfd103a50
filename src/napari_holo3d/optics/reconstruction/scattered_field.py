"""The light that objects scatter, on grids no finer than a search needs."""

import math
from dataclasses import dataclass, replace
from typing import Self

import torch

from napari_holo3d.errors import InputError
from napari_holo3d.optics.arrays.boxes import Box, overlap, shape_of, square
from napari_holo3d.optics.arrays.fast_math import quantile
from napari_holo3d.optics.propagation.kernel import Kernel, kernel_for
from napari_holo3d.optics.propagation.tiled_fft import fft_size
from napari_holo3d.optics.reconstruction.bandwidth import LEAST_EVIDENCE_ZONES, RingSpectrum
from napari_holo3d.optics.reconstruction.passband import (
    Passband,
    depth_of_field_um,
    frequencies,
    highest_frequency,
    zone_frequency,
)
from napari_holo3d.optics.reconstruction.refocuser import Refocuser
from napari_holo3d.specs import DepthRange, Optics

# A coarse grid keeps this many of every 16 pixels, which keeps FFT sizes quick.
_SIXTEENTHS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16)
_LARGEST_PIXEL_UM = 100.0


@dataclass(frozen=True)
class ScatteredField:
    """A field less its unscattered wave, in units of the illumination. Empty water is 0.

    Attributes
    ----------
    field : real for an in-line frame at the sensor, else complex.
    optics : with this grid's pixel size.
    carrier : the amplitude of the unscattered wave: 1, or less for a field that has little.
    unit : the illumination, in the units of the view's own field.
    """

    field: torch.Tensor
    optics: Optics
    carrier: float = 1.0
    unit: complex = 1.0

    @classmethod
    def of(cls, view: Refocuser, field: torch.Tensor | None = None) -> Self:
        """From a view's sensor field, or from another `field` that it has reconstructed."""
        field = view.sensor_field if field is None else field
        if not view.sensor_field.is_complex():
            return cls(field - 1, view.optics)
        carrier = abs(view.surround)
        light = max(carrier, view.sensor_field[::4, ::4].abs().mean().item()) or 1.0
        turn = view.surround / carrier if carrier else 1.0
        return cls(
            (field - view.surround) / (light * turn), view.optics, carrier / light, light * turn
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.field.shape[0], self.field.shape[1]

    @property
    def kernel(self) -> Kernel:
        return kernel_for(self.shape, self.optics, self.field.device)

    @property
    def frequencies(self) -> torch.Tensor:
        return frequencies(self.shape, self.optics.pixel_um, self.field.device)

    def searchable(self, z_range: DepthRange) -> DepthRange:
        """The range, less any depths at which an in-line frame only mirrors the others."""
        if self.field.is_complex():
            return z_range
        least_um = depth_of_field_um(highest_frequency(self.optics), self.optics)
        if max(map(abs, z_range)) < least_um:
            raise InputError(
                f"All those depths are within {least_um:.2g} µm of the sensor, which is the depth "
                "of field: give them in micrometres."
            )
        return DepthRange(0.0, z_range.far_um) if z_range.near_um < 0 < z_range.far_um else z_range

    def passband(self, z_range: DepthRange) -> Passband:
        """The frequencies that are worth searching in this frame."""
        far_um = max(map(abs, z_range))
        spectrum = RingSpectrum(self.field, self.optics, far_um)
        optics = spectrum.optics_with_aperture()
        ceiling = min(spectrum.usable_frequency(), highest_frequency(optics))
        if ceiling < zone_frequency(LEAST_EVIDENCE_ZONES, far_um, optics):
            ceiling = highest_frequency(optics)
        limit = max(ceiling, min(spectrum.signal_frequency(), highest_frequency(optics)))
        band = Passband(optics, ceiling, limit=limit)
        # With no twin image the sensor's plane is nothing special, so all depths share one band.
        return Passband(optics, band.top(far_um), False, limit) if self.field.is_complex() else band

    def shrinkage(self, frequency: float) -> float:
        """The widest pixel, in pixels of this grid, that still samples `frequency`."""
        widest_um = min(0.5 / frequency, _LARGEST_PIXEL_UM)
        fitting = (16 / kept for kept in _SIXTEENTHS)
        return next((s for s in fitting if s * self.optics.pixel_um <= widest_um), 1.0)

    def coarsened(self, shrinkage: float) -> Self:
        """On a coarser grid with the same origin, by cropping the spectrum."""
        if shrinkage == 1:
            return self
        padded = [fft_size(side) for side in self.shape]
        height, width = (round(side / shrinkage) for side in padded)
        if self.field.is_complex():
            spectrum = lowest(torch.fft.fft(self.field, padded[1], norm="forward"), width, 1)
        else:
            spectrum = torch.fft.rfft(self.field, padded[1], norm="forward")[:, : width // 2 + 1]
        spectrum = lowest(torch.fft.fft(spectrum, padded[0], 0, norm="forward"), height, 0)
        inverse = torch.fft.ifft2 if self.field.is_complex() else torch.fft.irfft2
        field = inverse(spectrum, (height, width), norm="forward")
        rows, columns = (math.ceil(side / shrinkage) for side in self.shape)
        optics = replace(self.optics, pixel_um=self.optics.pixel_um * shrinkage)
        return replace(self, field=field[:rows, :columns], optics=optics)

    def moved(self, dz_um: float) -> Self:
        """Along the light, with no padding: what leaves one edge comes in at the other."""
        spectrum = self.kernel.transfer(dz_um).mul_(torch.fft.fft2(self.field))
        return replace(self, field=torch.fft.ifft2(spectrum))

    def window(self, box: Box) -> Self:
        """A copy of a rectangle, which is empty where it lies beyond the edges."""
        field = self.field.new_zeros(shape_of(box))
        here, there = overlap(self.shape, box)
        field[there] = self.field[here]
        return replace(self, field=field)

    def around(self, row: float, column: float, radius: float) -> tuple[Self, Box]:
        """A square window of a quick FFT size about a point, and where it lies."""
        box = square((row, column), fft_size(math.ceil(2 * radius)))
        return self.window(box), box

    def disc(self, centre: tuple[float, ...], radius: float) -> torch.Tensor:
        """A weight for each pixel that is 1 round `centre` and fades out at `radius`."""
        down, across = (
            ((torch.arange(side, device=self.field.device) - at) / radius).square()
            for side, at in zip(self.shape, centre, strict=True)
        )
        return 1 / (1 + (down[:, None] + across).pow_(3).square_())

    def padded(self, margin_um: float) -> Self:
        """With room below and to the right for light to spread into, up to its own size."""
        margin = math.ceil(margin_um / self.optics.pixel_um)
        rows, columns = (slice(0, fft_size(side + min(margin, side))) for side in self.shape)
        return self.window((rows, columns))


def speckle_level(energies: torch.Tensor) -> torch.Tensor:
    """The mean energy of each plane's noise, from a median that objects hardly move."""
    return typical(energies) / math.log(2)


def typical(planes: torch.Tensor) -> torch.Tensor:
    """The median of about a thousand pixels of each plane."""
    stride = max(1, int(math.sqrt(planes.shape[-2] * planes.shape[-1] / 1000)))
    return quantile(planes[..., ::stride, ::stride].flatten(-2), 0.5)


def lowest(spectrum: torch.Tensor, count: int, dim: int) -> torch.Tensor:
    """So many of a spectrum's frequencies along an axis, still in FFT order."""
    if count == spectrum.shape[dim]:
        return spectrum
    negative = spectrum.narrow(dim, spectrum.shape[dim] - count // 2, count // 2)
    return torch.cat([spectrum.narrow(dim, 0, count - count // 2), negative], dim)
