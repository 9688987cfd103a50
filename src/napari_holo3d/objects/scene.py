"""A model of the whole frame: each object's own field, at its own depth and within its outline.

The frame is `|1 + Σ fields|²`. What the model leaves unexplained shows the objects that were
missed, and the frame less the other objects shows one alone. Astronomers count crowded stars so:
Stetson, Publ. Astron. Soc. Pacific 99, 191 (1987).
"""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import torch

from napari_holo3d.objects.outline import Outline, Point
from napari_holo3d.objects.windows import SharedPlanes, Window
from napari_holo3d.optics.arrays.boxes import Box, overlap, square, within
from napari_holo3d.optics.arrays.device import to_tensor
from napari_holo3d.optics.arrays.fast_math import energy, modulus
from napari_holo3d.optics.propagation.kernel import kernel_for, spread_px
from napari_holo3d.optics.propagation.tiled_fft import fft_size
from napari_holo3d.optics.reconstruction.passband import Passband
from napari_holo3d.optics.reconstruction.scattered_field import ScatteredField
from napari_holo3d.specs import DepthRange

# The grid suits depths this many times the nearest. Narrowing the band by more than the second
# factor would lose the near objects of a very wide range.
_DEPTH_RATIO, _MOST_NARROWING = 5.0, 3.0
# The model holds all the light that a sweep sees, whose band fades out beyond its top.
_BAND_HEADROOM = 1.5
# A field's blur reaches past its outline by some pixels of the model's grid, and a thick object's
# by a share of its size too. That skirt ends where the blurred outline has faded to this cover.
_SKIRT_PX, _SKIRT_SHARE, _SKIRT_COVER = 1.2, 0.1, 0.02
# A fit prefers the outline to the skirt, where the twin image would otherwise leave a halo.
_SKIRT_WEIGHT = 0.15
CLEAR_SIGNAL = 300
"""The signal-to-noise ratio from which an outline can be trusted in detail."""
# A fit ends at the step that explains less than this share of the object's light.
_LEAST_GAIN, _MOST_STEPS = 0.004, 12


@dataclass(eq=False)
class Source:
    """One object's part in the model, in a window of the model's grid.

    Attributes
    ----------
    box : that window, which holds the object's fringes.
    transfer : from the object to the sensor.
    inner, support, field : the small part of the window round the object, how freely each pixel
        there may scatter, and what it does.
    at_sensor : that field in the sensor's plane, over the whole window.
    """

    z_um: float
    box: Box
    transfer: torch.Tensor
    inner: Box
    support: torch.Tensor
    field: torch.Tensor
    at_sensor: torch.Tensor


class Scene:
    """The model of one frame. It lives on a grid `shrinkage` times as coarse as the frame.

    It may be of a part of the frame that starts at `corner_px`, from which its pixels then count.
    `residual` is what the model does not explain.
    """

    def __init__(
        self, light: ScatteredField, z_range: DepthRange, corner_px: Point | None = None
    ) -> None:
        self.band = band = _on_one_grid(light.passband(z_range), z_range)
        self.shrinkage = light.shrinkage(band.ceiling)
        self.corner_px = np.zeros(2) if corner_px is None else corner_px
        self.light, self.z_range = replace(light, optics=band.optics), z_range
        self.coarse = self.light.coarsened(self.shrinkage)
        self.planes = SharedPlanes(self.light, z_range)
        self._is_empty = True
        self._is_inline = not light.field.is_complex()
        self._total = torch.zeros_like(self.coarse.field, dtype=torch.complex64)
        self.residual = replace(self.coarse, field=self.coarse.field.clone())
        self._measured = self.coarse.field
        if self._is_inline:
            self._measured = (self.coarse.field + 1).clamp(min=0).sqrt()

    @property
    def residual_power(self) -> float:
        return _dot(self.residual.field, self.residual.field)

    def light_at_sensor(self) -> torch.Tensor:
        """What all the objects scatter, on the frame's own pixels."""
        padded = [fft_size(side) for side in self.light.shape]
        sides = [round(side / self.shrinkage) for side in padded]
        spectrum = self._total.new_zeros(padded)
        rows, columns = (torch.fft.fftfreq(side, 1 / side).round().long() for side in sides)
        spectrum[rows[:, None], columns] = torch.fft.fft2(self._total, sides, norm="forward")
        return torch.fft.ifft2(spectrum, norm="forward")[
            : self.light.shape[0], : self.light.shape[1]
        ]

    def resolution_px(self, z_um: float) -> float:
        """The period of the finest detail from a depth. Far off, the frame's own size limits it."""
        optics = self.light.optics
        half_frame_um = math.hypot(*self.light.shape) / 2 * optics.pixel_um
        period_um = optics.medium_wavelength_um * abs(z_um) / half_frame_um
        return max(1 / self.band.limit, period_um) / optics.pixel_um

    def add(self, outline: Outline, z_um: float, signal_to_noise: float) -> Source:
        """Give an object a place in the model. It scatters nothing until it is fitted."""
        self._is_empty = False
        optics, device = self.coarse.optics, self._total.device
        centre = tuple(outline.middle_px / self.shrinkage)
        # A faint object gets little freedom, or its fit would explain its neighbours away.
        clarity = float(
            np.clip(np.log(np.fmin(signal_to_noise, CLEAR_SIGNAL)) / np.log(CLEAR_SIGNAL), 0.3, 1)
        )
        skirt = clarity * (
            _SKIRT_PX + clarity * _SKIRT_SHARE * math.sqrt(outline.area_px) / self.shrinkage
        )
        half = math.ceil(outline.radius_px / self.shrinkage + 2.5 * skirt + 1)
        reach = _BAND_HEADROOM * self.band.reach_um(z_um) / optics.pixel_um
        reach = min(reach, 1.15 * spread_px(z_um, optics), max(self.coarse.shape) * 0.75)
        side = fft_size(math.ceil(2 * (half + reach + 2)))
        box, near = square(centre, side), square(centre, 2 * half)
        corner = np.array([axis.start for axis in near]) * self.shrinkage
        cover = outline.resampled(corner, self.shrinkage, (2 * half,) * 2, skirt * self.shrinkage)
        within_outline = outline.resampled(
            corner, self.shrinkage, cover.shape, 0.5 * self.shrinkage
        )
        weights = np.clip(3 * within_outline / (within_outline.max() + 1e-9), _SKIRT_WEIGHT, 1)
        support = to_tensor(weights * (cover > _SKIRT_COVER**clarity * cover.max()))
        transfer = kernel_for((side, side), optics, device, (side // 2 - half,) * 2).transfer(z_um)
        nothing = torch.zeros_like(support, dtype=torch.complex64)
        return Source(
            z_um, box, transfer, within(near, box), support, nothing, torch.zeros_like(transfer)
        )

    def remove(self, sources: Iterable[Source]) -> None:
        for source in sources:
            here, there = overlap(self._total.shape, source.box)
            self._total[here] -= source.at_sensor[there]
            self._renew_residual(here)

    def fit(self, source: Source, most_steps: int = _MOST_STEPS) -> None:
        """Fit one object to what the others leave, by conjugate gradients."""
        here, there = overlap(self._total.shape, source.box)
        total, measured, inner = self._total[here], self._measured[here], source.inner
        at_sensor, at_object = source.transfer.new_zeros(2, *source.transfer.shape)
        misfit, direction, before = at_sensor[there], None, 0.0
        backwards = source.transfer.conj_physical()
        for _ in range(most_steps if total.numel() else 0):
            if self._is_inline:
                phase = total + 1
                amplitude = modulus(phase).clamp_(min=1e-6)
                phase *= amplitude.reciprocal()
                torch.mul(phase, measured - amplitude, out=misfit)
            else:
                torch.sub(measured, total, out=misfit)
            gradient = _moved(at_sensor, backwards)[inner].contiguous()
            weighted = gradient * source.support
            if not (slope := _dot(gradient, weighted)) > 0:
                break
            direction = weighted if direction is None else weighted + slope / before * direction
            at_object[inner], before = direction, slope
            change = _moved(at_object, source.transfer)
            seen = (change[there] * phase.conj()).real if self._is_inline else change[there]
            along = _dot(gradient, direction)
            step = along / (_dot(seen, seen) + 0.02 * _dot(direction, direction))
            source.field.add_(direction, alpha=step)
            source.at_sensor.add_(change, alpha=step)
            total.add_(change[there], alpha=step)
            if step * along < _LEAST_GAIN * _dot(source.field, source.field):
                break
        self._renew_residual(here)

    def alone(self, window: Window, own: Collection[Source] = ()) -> torch.Tensor:
        """The scattered field in a window, less every object but `own`. Those keep their twins."""
        if window.step_px >= self.shrinkage:
            return self._less_others(window, own, self.residual.field)
        return self.planes.field(window) + self._less_others(window, own)

    def crops(
        self, source: Source, plain: Window, clean: Window
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """An object `alone` in one window, and in another about the same point without its twin."""
        larger = max(plain, clean, key=lambda window: window.size)
        whole = self.planes.field(larger)
        first, second = (
            whole[start : start + size, start : start + size]
            for size in (plain.size, clean.size)
            for start in [(larger.size - size) // 2]
        )
        first = first + self._less_others(plain, [source])
        if not self._is_inline:
            return first, second + self._less_others(clean, [source])
        return first, second + self._less_others(clean, (), also=source)

    def neighbours_share(self, source: Source) -> float:
        """How much of the light in an object's fringes is other objects'."""
        here, there = overlap(self._total.shape, source.box)
        own = source.at_sensor[there]
        weights = energy(own)
        return _dot(energy(self._total[here] - own), weights) / (_dot(weights, weights) + 1e-30)

    def _less_others(
        self,
        window: Window,
        own: Iterable[Source],
        residual: torch.Tensor | None = None,
        also: Source | None = None,
    ) -> Any:
        """The residual, or else the model's negative, with `own`'s holograms and `also`'s field."""
        if residual is None and self._is_empty:
            return 0
        window = window.on_grid(self.shrinkage)
        box = window.source_box(self.coarse)
        here, there = overlap(self._total.shape, box)
        image = -self._recorded(self._total[here]) if residual is None else residual[here].clone()
        if own:
            image += self._recorded(reduce(torch.add, (_part(source, here) for source in own)))
        sensor = self._total.new_zeros(box[0].stop - box[0].start, box[1].stop - box[1].start)
        sensor[there] = image
        if also is not None:
            sensor += _part(also, box)
        return window.sample(replace(self.coarse, field=sensor))

    def _renew_residual(self, box: Box) -> None:
        self.residual.field[box] = self.coarse.field[box] - self._recorded(self._total[box])

    def _recorded(self, scattered: torch.Tensor) -> torch.Tensor:
        return energy(scattered + 1).sub_(1) if self._is_inline else scattered


def _on_one_grid(band: Passband, z_range: DepthRange) -> Passband:
    """The band, narrowed at near depths so that one coarse grid serves the whole range."""
    near_um, far_um = sorted(map(abs, z_range))
    finest_um = float(np.clip(_DEPTH_RATIO * near_um, far_um / _DEPTH_RATIO, far_um))
    return replace(band, ceiling=max(band.top(finest_um), band.top(near_um) / _MOST_NARROWING))


def _part(source: Source, box: Box) -> torch.Tensor:
    here, there = overlap(source.at_sensor.shape, within(box, source.box))
    part = source.at_sensor.new_zeros(box[0].stop - box[0].start, box[1].stop - box[1].start)
    part[there] = source.at_sensor[here]
    return part


def _moved(field: torch.Tensor, transfer: torch.Tensor) -> torch.Tensor:
    return torch.fft.ifft2(torch.fft.fft2(field).mul_(transfer))


def _dot(first: torch.Tensor, second: torch.Tensor) -> float:
    return torch.vdot(first.flatten(), second.flatten()).item().real
