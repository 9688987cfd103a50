"""From a curve of scores to a depth, and from a rough depth to an exact one."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray

from napari_holo3d.optics.kernel import spread_px
from napari_holo3d.optics.passband import Passband, usable_frequency
from napari_holo3d.optics.propagation import fft_size
from napari_holo3d.optics.refocus import Refocuser
from napari_holo3d.optics.scattered import Scattered
from napari_holo3d.optics.sharpness import compactness
from napari_holo3d.specs import DepthRange

_RIVAL_STEPS = 4.5
_FINE_PLANES = 11
_FINE_STEPS = 1.5  # of the rough search, either way
_WIDEST_BAND = 2.5  # times the rough search's
_FINE_KNEE = 0.35
_MARGIN_PERIODS = 5
_LARGEST_PATCH_PX = 1024
_MOVE_MARGIN_PX = 24


class Peak(NamedTuple):
    """The top of a curve of scores. `quality` is 0 if it is at an end of the curve."""

    z_um: float
    quality: float

    @classmethod
    def of(
        cls, depths_um: NDArray[np.float64], scores: NDArray[np.float64], band: Passband
    ) -> Self:
        """Its quality is how far it stands above the best plane that is clearly elsewhere."""
        best = int(scores.argmax())
        if best in (0, len(scores) - 1):
            return cls(float(depths_um[best]), 0.0)
        z_um = _vertex(depths_um, scores, best)
        elsewhere = np.abs(depths_um - z_um) > _RIVAL_STEPS * band.step_um(z_um)
        rival = scores[elsewhere].max(initial=min(scores[0], scores[-1]))
        return cls(z_um, float(1 - (rival / scores[best]) ** 2))

    def within(self, z_range: DepthRange) -> tuple[float, float, bool]:
        """The depth, the quality, and whether the focus is at or beyond an end of the range."""
        if z_range.near_um < self.z_um < z_range.far_um:
            return self.z_um, self.quality, False
        return float(np.clip(self.z_um, *z_range)), 0.0, True


@dataclass(frozen=True)
class Closeup:
    """The full-resolution field round one object, near its focus."""

    view: Refocuser
    y_px: float
    x_px: float
    z_um: float
    radius_px: float
    band: Passband
    field: torch.Tensor

    @classmethod
    def of(
        cls,
        view: Refocuser,
        y_px: float,
        x_px: float,
        z_um: float,
        radius_px: float,
        band: Passband,
        crop_px: int = 0,
    ) -> Self:
        """Wide enough for the object's blur, and for a crop of `crop_px` to be cut from it."""
        margin_px = _MARGIN_PERIODS / band.top(z_um) / view.optics.pixel_um
        size = min(math.ceil(2 * (radius_px + 1.5 * margin_px)), _LARGEST_PATCH_PX)
        field = view.patch(y_px, x_px, z_um, fft_size(max(size, crop_px + 2 * _MOVE_MARGIN_PX)))
        return cls(view, y_px, x_px, z_um, radius_px + margin_px, band, field)

    def focus(self) -> float:
        """The depth at which the object is most compact, or `z_um` if that is not close by."""
        size = min(fft_size(math.ceil(2.3 * self.radius_px)), len(self.field))
        light = Scattered.of(self.view, _middle(self.field, size))
        rough_top = self.band.top(self.z_um)
        usable = usable_frequency(light.field, light.optics, self.z_um)
        top = float(np.clip(usable, rough_top, _WIDEST_BAND * rough_top))
        shrinkage = light.shrinkage(top)
        light = light.coarsened(shrinkage)
        weight = disc(light, (size / 2 / shrinkage,) * 2, self.radius_px / shrinkage)
        reach_um = _FINE_STEPS * self.band.step_um(self.z_um)
        offsets = np.linspace(-reach_um, reach_um, _FINE_PLANES)
        scores = compactness(light, top, _FINE_KNEE * rough_top, offsets, weight)
        best = int(scores.argmax())
        if best in (0, len(scores) - 1):
            return self.z_um
        return self.z_um + _vertex(offsets, scores, best)

    def crop(self, z_um: float, crop_px: int) -> torch.Tensor:
        """The complex crop at a depth."""
        if spread_px(z_um - self.z_um, self.view.optics) > (len(self.field) - crop_px) / 2:
            return self.view.patch(self.y_px, self.x_px, z_um, crop_px)
        kernel = Scattered(self.field, self.view.optics).kernel
        moved = torch.fft.ifft2(torch.fft.fft2(self.field) * kernel.transfer(self.z_um - z_um))
        return _middle(moved, crop_px)


def disc(light: Scattered, centre: tuple[float, ...], radius: float) -> torch.Tensor:
    """A weight that is 1 round `centre` and fades out at `radius`, in `light`'s pixels."""
    down, across = (
        (torch.arange(side, device=light.field.device) - at).square() / radius**2
        for side, at in zip(light.shape, centre, strict=True)
    )
    return 1 / (1 + (down[:, None] + across) ** 6)


def _middle(image: torch.Tensor, size: int) -> torch.Tensor:
    first = (len(image) - size) // 2
    return image[first : first + size, first : first + size]


def _vertex(depths_um: NDArray[np.float64], scores: NDArray[np.float64], best: int) -> float:
    """The top of the parabola through the best score and its neighbours."""
    before, after = depths_um[best] - depths_um[best - 1], depths_um[best + 1] - depths_um[best]
    rise, fall = scores[best] - scores[best - 1], scores[best] - scores[best + 1]
    shift = (rise * after**2 - fall * before**2) / (2 * (rise * after + fall * before))
    return float(depths_um[best] + shift)
