"""Random views of training objects, made on the complex field."""

import math
from dataclasses import dataclass

import torch
from torch.nn.functional import affine_grid, grid_sample

from napari_holo3d.learn.volumes import Volume


@dataclass(frozen=True)
class Augmentation:
    """Objects are always rotated and flipped. Each other change is drawn up to its limit here.

    Parameters
    ----------
    defocus_um : propagation either way, which is the hologram defocus augmentation.
    shift : a share of the view.
    stretch : a share of the object's size, in each axis alone.
    contrast : a share of the scattered field.
    noise : a multiple of the noise that the crop already has.
    """

    defocus_um: float = 0.0
    shift: float = 0.0
    stretch: float = 0.0
    contrast: float = 0.0
    noise: float = 0.0

    def planes(self, scattered: torch.Tensor, volume: Volume) -> torch.Tensor:
        """`Volume.planes` of a random view of each field, drawn from torch's global generator."""
        count, device = len(scattered), scattered.device

        def within(limit: float, *shape: int) -> torch.Tensor:
            return (2 * torch.rand(count, *shape, device=device) - 1) * limit

        angle = within(math.pi)
        rotation = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], 1)
        axes = (1 + within(self.stretch, 1, 2)) * within(1, 1, 2).sign()
        affine = torch.cat([rotation.view(-1, 2, 2) * axes, within(2 * self.shift, 2, 1)], 2)
        grid = affine_grid(affine, [count, 2, volume.side, volume.side], align_corners=False)
        view = grid_sample(scattered, grid, align_corners=False)
        if self.contrast:
            view *= 1 + within(self.contrast, 1, 1, 1)
        if self.noise:
            level = scattered[..., :2, :].std((1, 2, 3), keepdim=True)
            view.addcmul_(torch.randn_like(view), level * within(self.noise, 1, 1, 1))
        return volume.planes(view, within(self.defocus_um) if self.defocus_um else None)
