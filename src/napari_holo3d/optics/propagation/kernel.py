"""The angular-spectrum transfer function, which every propagation in the package uses."""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

import torch

from napari_holo3d.optics.arrays.device import new_image
from napari_holo3d.optics.arrays.fast_math import library_for
from napari_holo3d.specs import Optics

# Light fades out over this last share of the sideways distance that it may travel. A hard cut
# would ring.
_FADE = 0.125


def spread_px(dz_um: float, optics: Optics) -> float:
    """How far sideways, in pixels, the steepest recorded light travels over `dz_um`."""
    sine = optics.medium_wavelength_um / (2 * optics.pixel_um)
    if optics.numerical_aperture is not None:
        sine = min(sine, optics.numerical_aperture / optics.medium_index)
    return abs(dz_um) * sine / math.sqrt(max(1 - sine**2, 1e-6)) / optics.pixel_um


class Kernel:
    """`exp(i dz (kz - k))` on the FFT grid of one image shape. Get one from `kernel_for`.

    The function is even in both frequencies, so only one quadrant is ever computed. Evanescent
    waves, and light outside the aperture, are dropped.

    With `reach_px`, light that would travel further sideways than that (rows, columns) is dropped
    too, because the sampled kernel aliases there and the FFT wraps it round to the opposite edge.
    This is the band limit of Matsushima and Shimobaba, Opt. Express 17, 19662 (2009).
    """

    def __init__(
        self,
        shape: tuple[int, int],
        optics: Optics,
        device: torch.device,
        reach_px: tuple[int, int] | None = None,
    ) -> None:
        self.shape, self.optics, self.device, self.reach_px = shape, optics, device, reach_px
        sine_y, sine_x = self._sines()
        sine_squared = sine_y**2 + sine_x**2
        cosine = (1 - sine_squared).clamp_(min=0).sqrt_()
        # cosine - 1, in the form that keeps its digits at small angles.
        axial = sine_squared / cosine.add_(1).mul_(-optics.medium_wavelength_um / math.tau)
        self._axial = self._library.asarray(axial)
        aperture = (optics.numerical_aperture or math.inf) / optics.medium_index
        steepest = min(1.0, aperture) ** 2
        self._pupil = None
        if sine_squared[-1, -1] >= steepest:
            self._pupil = self._library.asarray((sine_squared < steepest).float())

    @property
    def _library(self) -> Any:
        return library_for(self.device)

    def transfer(self, dz_um: float | torch.Tensor) -> torch.Tensor:
        """The whole kernel, shaped `(*dz_um.shape, height, width)`, in FFT order."""
        dz = torch.as_tensor(dz_um, dtype=torch.float32, device=self.device)
        whole = new_image((*dz.shape, *self.shape), True, self.device)
        values, count = self._library.asarray(whole), len(self._axial)
        self._write(self._library.asarray(dz)[..., None, None], 0, values[..., :count, :])
        _mirror(self._library, values.swapaxes(-1, -2))
        return whole

    def whole(self, dz_um: float) -> torch.Tensor:
        """`transfer` for one distance, which stays exact where that is far beyond `reach_px`."""
        if (far_field := self._far_field(dz_um)) is None:
            return self.transfer(dz_um)
        return _unfold(self._far_rows(far_field, slice(None)), self.shape[0], -2)

    def rows_at(self, dz_um: float) -> tuple[int, Callable[[slice], Any]]:
        """How many of the rows 0 to `height // 2` pass any light, and what gives strips of them.

        Row `-r` equals row `r`. Each strip is a new array of `library_for` the device.
        """
        library, far_field = self._library, self._far_field(dz_um)
        dz = library.asarray(dz_um, dtype=library.float32, device=self._axial.device)

        def strip(rows: slice) -> Any:
            if far_field is not None:
                return library.asarray(self._far_rows(far_field, rows))
            shape = rows.stop - rows.start, self.shape[1]
            values = library.empty(shape, dtype=library.complex64, device=dz.device)
            self._write(dz, rows.start, values)
            return values

        # The first column holds each row's least steep light. A far field has no band limit.
        gain = self._gain(dz if far_field is None else 0 * dz, (slice(None), 0))
        return len(self._axial) if gain is None else int((gain > 0).sum()), strip

    def _write(self, dz: Any, first: int, out: Any) -> None:
        """Fill `out` with the rows from `first` on."""
        rows, quadrant = slice(first, first + out.shape[-2]), out[..., : self._axial.shape[1]]
        phase, gain = self._axial[rows] * dz, self._gain(dz, rows)
        for part, wave in ((quadrant.real, self._library.cos), (quadrant.imag, self._library.sin)):
            if gain is None:
                wave(phase, out=part)
            else:
                self._library.multiply(wave(phase), gain, out=part)
        _mirror(self._library, out)

    def _gain(self, dz: Any, part: slice | tuple[slice, int]) -> Any:
        pupil = None if self._pupil is None else self._pupil[part]
        if self.reach_px is None:
            return pupil
        if spread_px(float(abs(dz).max()), self.optics) <= (1 - _FADE) * min(self.reach_px):
            return pupil
        ramp = self._reach_used_per_um[part] * (-abs(dz) / _FADE)
        ramp += 1 / _FADE
        self._library.clip(ramp, 0, 1, out=ramp)
        return ramp if pupil is None else ramp * pupil

    def _far_field(self, dz_um: float) -> torch.Tensor | None:
        """What `_far_rows` needs, for a distance at which a Fresnel zone is wider than the fade.

        Fading frequencies out then no longer confines the light. The Rayleigh-Sommerfeld impulse
        response is well sampled there, so it is cut to the reach itself. A quadrant of it is
        transformed down its columns here, and along its rows when they are needed.
        """
        if self.reach_px is None:
            return None
        pixel, wavelength = self.optics.pixel_um, self.optics.medium_wavelength_um
        reach, dz = max(self.reach_px), abs(dz_um)
        zone_px = math.sqrt(wavelength * dz) / pixel
        if zone_px < _FADE * reach or min(zone_px**2 / 2, dz / pixel) < reach:
            return None
        y, x = (
            torch.arange(min(side // 2, limit) + 1, device=self.device).double()
            for side, limit in zip(self.shape, self.reach_px, strict=True)
        )
        aside_squared = (y[:, None] ** 2 + x**2) * pixel**2
        r, k = (aside_squared + dz**2).sqrt(), 2 * math.pi / wavelength
        used = torch.maximum(y[:, None] / self.reach_px[0], x / self.reach_px[1])
        size = ((1 - used) / _FADE).clamp(0, 1) * dz * pixel**2 / (2 * math.pi * r**2)
        response = torch.polar(size, k * aside_squared / (r + dz)) * (1 / r - 1j * k)
        response = response.to(torch.complex64)
        response = response if dz_um > 0 else response.conj().resolve_conj()
        return _even_fft(response.T, self.shape[0]).T[: len(self._axial)]

    def _far_rows(self, far_field: torch.Tensor, rows: slice) -> torch.Tensor:
        values = _even_fft(far_field[rows], self.shape[1])
        if self._pupil is not None:
            values *= _unfold(torch.as_tensor(self._pupil[rows]), self.shape[1], -1)
        return values

    @cached_property
    def _reach_used_per_um(self) -> Any:
        assert self.reach_px is not None
        sine_y, sine_x = self._sines()
        cosine = (1 - sine_y**2 - sine_x**2).clamp(min=1e-12).sqrt()
        used = torch.maximum(sine_y / self.reach_px[0], sine_x / self.reach_px[1])
        return self._library.asarray(used / cosine / self.optics.pixel_um)

    def _sines(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The direction sines of the quadrant's plane waves, as a column and a row."""
        step = self.optics.pixel_um / self.optics.medium_wavelength_um
        down, across = (
            torch.fft.rfftfreq(side, step, dtype=torch.float32, device=self.device)
            for side in self.shape
        )
        return down[:, None], across[None, :]


kernel_for = lru_cache(maxsize=128)(Kernel)


def _mirror(library: Any, lines: Any) -> None:
    """Fill the negative frequencies of the last axis from the positive ones."""
    length = lines.shape[-1]
    lines[..., length // 2 + 1 :] = library.flip(lines[..., 1 : (length + 1) // 2], (-1,))


def _even_fft(starts: torch.Tensor, length: int) -> torch.Tensor:
    """The FFT of even rows that start with these values, and are zero further from the origin."""
    half = torch.nn.functional.pad(starts, (0, length // 2 + 1 - starts.shape[-1]))
    return torch.fft.fft(_unfold(half, length, -1))


def _unfold(half: torch.Tensor, length: int, dim: int) -> torch.Tensor:
    return torch.cat([half, half.narrow(dim, 1, (length - 1) // 2).flip(dim)], dim)
