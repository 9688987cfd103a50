"""From (amplitude, phase) crops to the stack of complex planes that a network sees.

Everything here works on the scattered field, `field - 1`, as (real, imaginary) channels. It has no
phase wraps to interpolate across, and padding it with zeros pads the field with 1.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from napari_holo3d.errors import InputError
from napari_holo3d.learn.inputs.sizer import Sizer
from napari_holo3d.optics.arrays.device import to_tensor
from napari_holo3d.optics.propagation.kernel import kernel_for
from napari_holo3d.optics.reconstruction.refocuser import amplitude_and_phase
from napari_holo3d.specs import CROP_LIMITS_PX, Optics

_LANCZOS_LOBES = 6
_MOST_PLANES = 64
# Views come in steps, so that their interpolations can be kept.
_VIEWS_AN_OCTAVE = 8
_MOST_COARSER = 2.0
_LEAST_VIEW_SHARE = 0.4
_MOST_WAVELENGTH_RATIO = 1.7


@dataclass(frozen=True)
class Planes:
    """Complex scattered fields, `(N, planes, side, side)`, and each one's zoom: see `Volume`."""

    fields: torch.Tensor
    zooms: torch.Tensor


@dataclass(frozen=True)
class Volume:
    """A network's input: `side` × `side` pixels of `optics`, at these distances from the focus.

    One that `follows_size` is enlarged for each object by a zoom, and its depths by the square of
    that, so that light spreads alike from plane to plane. In any other, every zoom is 1.
    """

    optics: Optics
    side: int
    planes_um: tuple[float, ...] = (0.0,)
    follows_size: bool = False

    def __post_init__(self) -> None:
        if not (0 < self.side <= CROP_LIMITS_PX[1] and 0 < len(self.planes_um) <= _MOST_PLANES):
            raise InputError(f"A network sees up to {_MOST_PLANES} planes, of a crop's size.")

    @classmethod
    def across(cls, view_um: float, side: int, optics: Optics) -> "Volume":
        """One plane that spans `view_um`, in the light of `optics`."""
        return cls(Optics(optics.wavelength_um, view_um / side, optics.medium_index), side)

    @property
    def view_um(self) -> float:
        return self.side * self.optics.pixel_um

    @property
    def depth_of_field_um(self) -> float:
        """Wavelength / aperture², for the aperture that these pixels resolve."""
        return 4 * self.optics.pixel_um**2 / self.optics.medium_wavelength_um

    def stacked(self, count: int, step_um: float) -> "Volume":
        """With `count` planes, centred on the focus."""
        return replace(self, planes_um=tuple((n - (count - 1) / 2) * step_um for n in range(count)))

    def check(self, shape: tuple[int, ...], optics: Optics) -> None:
        """Refuse crops that can't be resampled into this volume without misleading a network."""
        if self.follows_size:
            return
        own, remedy = self.optics, "train a model on crops from this instrument"
        if optics.pixel_um > _MOST_COARSER * own.pixel_um:
            raise InputError(
                f"The crops' {optics.pixel_um:g} µm pixels are too coarse for a model that looks "
                f"at {own.pixel_um:.3g} µm detail: {remedy}."
            )
        if (view_um := min(shape[-2:]) * optics.pixel_um) < _LEAST_VIEW_SHARE * self.view_um:
            raise InputError(
                f"The crops are {view_um:.3g} µm wide, too small for a model that looks at "
                f"{self.view_um:.3g} µm: use larger crops, or {remedy}."
            )
        ratio = optics.wavelength_um / own.wavelength_um
        if max(ratio, 1 / ratio) > _MOST_WAVELENGTH_RATIO:
            raise InputError(
                f"The crops' {optics.wavelength_um:g} µm light is too far from the model's "
                f"{own.wavelength_um:g} µm: {remedy}."
            )

    def framed(
        self, crops: ArrayLike, optics: Optics, sizer: Sizer | None = None, side: int | None = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Crops as this volume's instrument would have recorded them, and their zooms.

        They are `(N, 2, side, side)`. A larger `side` holds the same view on finer pixels.
        A volume that follows size needs a `sizer`.
        """
        if sizer is None:
            field = scattered_of(crops, optics.wavelength_um / self.optics.wavelength_um)
            return self.resampled(field, optics.pixel_um, side), field.new_ones(len(field))
        field, side = scattered_of(crops), side or self.side
        views_px = (sizer.views_px(field).log2() * _VIEWS_AN_OCTAVE).round()
        views_px = (views_px / _VIEWS_AN_OCTAVE).exp2()
        steps = [(view / side, max(1, view / self.side)) for view in views_px.tolist()]
        down, across = (
            torch.stack([_interpolation(length, side, *each, field.device) for each in steps])
            for length in field.shape[-2:]
        )
        scattered = down[:, None] @ (field.flatten(1, 2) @ across.mT).unflatten(1, (2, -1))
        return scattered, views_px * (optics.pixel_um / self.view_um)

    def resampled(
        self, scattered: torch.Tensor, pixel_um: float, side: int | None = None
    ) -> torch.Tensor:
        """Scattered fields on other pixels, brought to this volume's view and detail."""
        side = side or self.side
        if scattered.shape[-2:] == (side, side) and pixel_um == self.optics.pixel_um:
            return scattered
        step, detail = self.view_um / side / pixel_um, max(1, self.optics.pixel_um / pixel_um)
        down, across = (
            _interpolation(length, side, step, detail, scattered.device)
            for length in scattered.shape[-2:]
        )
        return down @ (scattered @ across.T)

    def planes(
        self, scattered: torch.Tensor, zooms: torch.Tensor, defocus_um: torch.Tensor | None = None
    ) -> Planes:
        """From `framed`, with each object first moved by its own defocus."""
        field = torch.complex(*scattered.unbind(1))[:, None]
        if self.planes_um == (0,) and defocus_um is None:
            return Planes(field, zooms)
        spectrum = torch.fft.fft2(field)
        if defocus_um is not None:
            kernel = kernel_for((self.side, self.side), self.optics, field.device)
            spectrum *= kernel.transfer(defocus_um / zooms.square())[:, None]
        fields = torch.fft.ifft2(spectrum * _transfers(self, field.device), norm="forward")
        return Planes(fields, zooms)


def scattered_of(crops: ArrayLike, wavelength_ratio: float = 1) -> torch.Tensor:
    """`(N, 2, H, W)`, as in light whose wavelength is shorter by that ratio."""
    amplitude, phase = to_tensor(crops).unbind(1)
    if wavelength_ratio != 1:
        # An object's phase goes as 1 / wavelength. The sine keeps it smooth across wraps.
        phase = phase + (wavelength_ratio - 1) * phase.sin()
    field = amplitude.new_empty(len(amplitude), 2, *amplitude.shape[1:])
    torch.mul(amplitude, phase.cos(), out=field[:, 0]).sub_(1)
    torch.mul(amplitude, phase.sin(), out=field[:, 1])
    return field


def defocused(crops: ArrayLike, optics: Optics, defocus_um: ArrayLike) -> NDArray[np.float32]:
    """(amplitude, phase) crops, each propagated by its own distance."""
    amplitude, phase = to_tensor(crops).unbind(1)
    field = torch.complex(amplitude * phase.cos(), amplitude * phase.sin())
    kernel = kernel_for((field.shape[1], field.shape[2]), optics, field.device)
    field = torch.fft.ifft2(torch.fft.fft2(field) * kernel.transfer(to_tensor(defocus_um)))
    return amplitude_and_phase(field)


@lru_cache(maxsize=8)
def _transfers(volume: Volume, device: torch.device) -> torch.Tensor:
    kernel = kernel_for((volume.side, volume.side), volume.optics, device)
    return kernel.transfer(torch.tensor(volume.planes_um)) / volume.side**2


@lru_cache(maxsize=128)
def _interpolation(
    length: int, side: int, step: float, detail: float, device: torch.device
) -> torch.Tensor:
    """The Lanczos matrix to `side` points `step` pixels apart, with nothing finer than `detail`."""
    targets = (torch.arange(side, dtype=torch.float64) - (side - 1) / 2) * step
    offsets = (targets[:, None] - torch.arange(length) + (length - 1) / 2) / detail
    window = torch.sinc(offsets / _LANCZOS_LOBES) * (offsets.abs() < _LANCZOS_LOBES)
    return (torch.sinc(offsets) * window / detail).float().to(device)
