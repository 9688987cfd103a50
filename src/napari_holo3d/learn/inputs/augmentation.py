"""Random views of training objects, made on the complex field."""

import math
from dataclasses import dataclass

import torch
from torch.nn.functional import affine_grid, grid_sample, interpolate

from napari_holo3d.learn.inputs.volumes import Planes, Volume

_KNOTS = 7
_SPECKLE_PX = 5


@dataclass(frozen=True)
class Augmentation:
    """Objects are always rotated and flipped. Each other change is drawn up to its limit here.

    Parameters
    ----------
    defocus_um : propagation either way, which is the hologram defocus augmentation.
    shift, bend : shares of the view, by which the whole object and its parts move.
    stretch : a share of the object's size, in each axis alone.
    contrast : a share of the absorption, and of the phase.
    noise : white noise and speckle, as a multiple of the noise that the crop already has.
    zoom : a share of the view, for a volume that follows size. The network is told of it.
    """

    defocus_um: float = 0.0
    shift: float = 0.0
    bend: float = 0.0
    stretch: float = 0.0
    contrast: float = 0.0
    noise: float = 0.0
    zoom: float = 0.0

    def planes(self, scattered: torch.Tensor, zooms: torch.Tensor, volume: Volume) -> Planes:
        """`Volume.planes` of a random view of each field, drawn from torch's global generator."""
        count, side = len(scattered), volume.side

        def within(limit: float, *shape: int) -> torch.Tensor:
            return scattered.new_empty(count, *shape).uniform_(-limit, limit)

        def smooth(coarse: torch.Tensor) -> torch.Tensor:
            return interpolate(coarse, side, mode="bilinear", align_corners=True)

        angle = within(math.pi)
        rotation = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], 1)
        axes = (1 + within(self.stretch, 1, 2)) * within(1, 1, 2).sign() * (1 - 1 / side)
        if self.zoom:
            wider = 1 + within(self.zoom)
            axes, zooms = axes * wider[:, None, None], zooms * wider
        affine = torch.cat([rotation.view(-1, 2, 2) * axes, within(2 * self.shift, 2, 1)], 2)
        knots = affine_grid(affine, [count, 2, _KNOTS, _KNOTS], align_corners=True).movedim(-1, 1)
        grid = smooth(knots.contiguous() + within(2 * self.bend, 2, _KNOTS, _KNOTS))
        view = grid_sample(scattered, grid.movedim(1, -1), align_corners=False)
        view *= 1 + within(self.contrast, 2, 1, 1)
        if self.noise:
            # Uniform numbers are the quickest to draw. Within ±√3 their deviation is 1.
            level, grains = scattered[..., :2, :].std((1, 2, 3), keepdim=True), side // _SPECKLE_PX
            for noise in within(3**0.5, 2, side, side), smooth(within(3**0.5, 2, grains, grains)):
                view.addcmul_(noise, level * within(self.noise, 1, 1, 1))
        return volume.planes(view, zooms, within(self.defocus_um) if self.defocus_um else None)
