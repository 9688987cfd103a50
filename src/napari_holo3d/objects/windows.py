"""Small windows of a frame's field, at any depth and on any grid."""

import math
from collections.abc import Iterable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import torch

from napari_holo3d.objects.outline import Point
from napari_holo3d.optics.arrays.boxes import Box, middle_of, square
from napari_holo3d.optics.arrays.device import new_image
from napari_holo3d.optics.arrays.fast_math import phasor
from napari_holo3d.optics.arrays.parallel import share_out
from napari_holo3d.optics.propagation.kernel import Kernel, kernel_for, spread_px
from napari_holo3d.optics.propagation.tiled_fft import fft2_in_place, fft_size
from napari_holo3d.optics.reconstruction.scattered_field import ScatteredField, lowest
from napari_holo3d.specs import DepthRange

# In pixel² / wavelength. Light then spreads at most 60 pixels between a plane and any depth.
_PLANE_SPACING = 240
_BORDER_PX = 32
_TAIL_PX = 4
_KEPT_BYTES, _CACHED_PIXELS = 500e6, 2e6


class Window(NamedTuple):
    """A square of `size` pixels, each `step_px` of the frame's. Pixel `size // 2` is its centre."""

    centre_px: Point
    z_um: float
    step_px: float
    size: int

    def on_grid(self, shrinkage: float, corner_px: float = 0) -> "Window":
        """In the pixels of a grid that is coarser than the frame, or starts elsewhere."""
        centre = (self.centre_px - corner_px) / shrinkage
        return self._replace(centre_px=centre, step_px=self.step_px / shrinkage)

    def source_box(self, light: ScatteredField, light_um: float = 0) -> Box:
        """The pixels whose light reaches it, in a field at the depth `light_um`."""
        spread = spread_px(self.z_um - light_um, light.optics) / max(self.step_px, 1)
        side = self.size * self.step_px + 2 * min(spread, max(light.shape)) + 2 * _TAIL_PX
        return square(tuple(self.centre_px), fft_size(math.ceil(side)))

    def sample(self, source: ScatteredField, light_um: float = 0) -> torch.Tensor:
        """Its field, from the part of a field that `source_box` names."""
        side, device = source.shape[0], source.field.device
        spectrum = source.kernel.transfer(light_um - self.z_um)
        spectrum *= torch.fft.fft2(source.field, norm="forward")
        off_pixel = self.centre_px - np.round(self.centre_px)
        if self.step_px == 1 and not off_pixel.any():
            return middle_of(torch.fft.ifft2(spectrum, norm="forward"), self.size)
        kept = min(side, 2 * math.floor(side / self.step_px / 2))
        bins = np.fft.fftfreq(kept, side / kept / math.tau).astype(np.float32)
        places = (
            (np.arange(self.size) - self.size // 2) * self.step_px + side // 2 + off_pixel[:, None]
        )
        # A matrix Fourier transform takes any step, and computes only the pixels that are wanted.
        down, across = phasor(
            torch.from_numpy(places.astype(np.float32)[..., None] * bins).to(device)
        )
        return down @ lowest(lowest(spectrum, kept, 0), kept, 1) @ across.T


class SharedPlanes:
    """A frame's windows at full resolution, by way of a few planes through its depth.

    From the sensor, a deep window needs most of the frame. From a plane near it, only a border.
    """

    def __init__(self, light: ScatteredField, z_range: DepthRange) -> None:
        # Light that wraps round comes to no focus within the frame, so a narrow border will do.
        height, width = (fft_size(side + 3 * _BORDER_PX) for side in light.shape)
        padded = new_image((height, width), True, light.field.device).zero_()
        padded[_BORDER_PX:, _BORDER_PX:][: light.shape[0], : light.shape[1]] = light.field
        spectrum = fft2_in_place(padded)
        kernel = kernel_for((height, width), light.optics, light.field.device, (height, width))
        spacing_um = _PLANE_SPACING * light.optics.pixel_um**2 / light.optics.medium_wavelength_um
        span_um = z_range.far_um - z_range.near_um
        self._spacing_um = spacing_um
        self._first_um = z_range.near_um + (span_um - span_um // spacing_um * spacing_um) / 2
        self._kept = max(1, int(_KEPT_BYTES / (8 * height * width)))
        # A cached method would keep the planes in memory until Python next collected cycles.
        self._plane = lru_cache(self._kept)(partial(_plane_at, spectrum, kernel))

    def prepare(self, windows: Iterable[Window]) -> None:
        """Make the planes for some windows now, so that each core can make one."""
        planes_um = list(dict.fromkeys(map(self._plane_um, windows)))[: self._kept]
        share_out(lambda at: self._plane(planes_um[at]), range(len(planes_um)))

    def field(self, window: Window) -> torch.Tensor:
        """Ask in order of depth, since only so many planes of a large frame are kept."""
        plane_um, window = self._plane_um(window), window.on_grid(1, -_BORDER_PX)
        plane = self._plane(plane_um)
        return window.sample(plane.window(window.source_box(plane, plane_um)), plane_um)

    def _plane_um(self, window: Window) -> float:
        return self._first_um + self._spacing_um * round(
            (window.z_um - self._first_um) / self._spacing_um
        )


def _plane_at(spectrum: torch.Tensor, kernel: Kernel, z_um: float) -> ScatteredField:
    moved = new_image(spectrum.shape, True, spectrum.device)
    torch.mul(kept_transfer(kernel, -z_um), spectrum, out=moved)
    return ScatteredField(fft2_in_place(moved, inverse=True), kernel.optics)


def kept_transfer(kernel: Kernel, dz_um: float) -> torch.Tensor:
    """Every frame of a run has the same planes, so small ones are kept. Do not write to it."""
    is_small = math.prod(kernel.shape) < _CACHED_PIXELS
    return (_kept_transfer if is_small else Kernel.transfer)(kernel, dz_um)


_kept_transfer = lru_cache(maxsize=16)(Kernel.transfer)
