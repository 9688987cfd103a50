"""Pictures that take more than one reconstruction: unwrapped, in 3D, and all in focus."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import find_objects
from scipy.spatial import KDTree

from napari_holo3d.optics.detection import detect_objects
from napari_holo3d.optics.device import to_tensor
from napari_holo3d.optics.focus import focus_frame
from napari_holo3d.optics.kernel import kernel_for
from napari_holo3d.optics.passband import depth_of_field_um, highest_frequency
from napari_holo3d.optics.propagation import Wave
from napari_holo3d.optics.quick_math import energy, modulus
from napari_holo3d.optics.refocus import Refocuser
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import CROP_LIMITS_PX, DepthRange, Optics

_CELL_PX = 4
_VOLUME_PLANES = 49


class AllInFocus(NamedTuple):
    """The amplitude, and each object's depth in a disc round it, with NaN elsewhere."""

    amplitude: NDArray[np.float32]
    depth_um: NDArray[np.float32]


def unwrap_phase(phase: ArrayLike) -> NDArray[np.float32]:
    """A 2D phase with no jumps of 2π, whose border stays near 0."""
    from skimage import restoration

    whole = restoration.unwrap_phase(np.nan_to_num(phase), rng=0)
    border = np.median(np.r_[whole[0], whole[-1], whole[:, 0], whole[:, -1]])
    return (whole - 2 * np.pi * round(border / (2 * np.pi))).astype(np.float32)


def scattered_volume(
    crop: NDArray[np.floating], optics: Optics
) -> tuple[NDArray[np.float32], tuple[float, float, float]]:
    """The scattered energy through a cube round a crop, nearest first, and its voxel in µm."""
    amplitude, phase = to_tensor(crop)
    wave = Wave(torch.polar(amplitude, phase), optics)
    step_um = len(amplitude) * optics.pixel_um / _VOLUME_PLANES
    depths_um = (np.arange(_VOLUME_PLANES) - _VOLUME_PLANES // 2) * step_um
    planes = torch.stack([energy(wave.field(-z_um) - wave.surround) for z_um in depths_um])
    return planes.cpu().numpy(), (step_um, optics.pixel_um, optics.pixel_um)


def strip_step_um(optics: Optics) -> float:
    """How far an object must move to look different."""
    return 1.25 * depth_of_field_um(highest_frequency(optics) / 2, optics)


def plane_strip(crop: NDArray[np.floating], optics: Optics) -> NDArray[np.float32]:
    """A crop's amplitude in seven planes round its focus, the nearest to the sensor first."""
    field = torch.polar(*to_tensor(crop))
    distances_um = torch.arange(3, -4, -1) * strip_step_um(optics)
    transfers = kernel_for((len(field), len(field)), optics, field.device).transfer(distances_um)
    return modulus(torch.fft.ifft2(torch.fft.fft2(field) * transfers)).cpu().numpy()


def all_in_focus(
    view: Refocuser, z_range_um: Iterable[float], progress: Progress = silent
) -> AllInFocus:
    """Every object sharp in one picture: each pixel is shown at the depth of the nearest object."""
    z_range = DepthRange.of(z_range_um)
    objects = detect_objects(view, z_range, CROP_LIMITS_PX[0], progress).table
    depth_um = np.full(view.shape, np.nan, np.float32)
    if objects.empty:
        return AllInFocus(view.amplitude(focus_frame(view, z_range, progress).z_um), depth_um)
    centres = objects[["y_px", "x_px"]].to_numpy()
    cells = np.moveaxis(np.mgrid[: view.shape[0] : _CELL_PX, : view.shape[1] : _CELL_PX], 0, -1)
    nearest = KDTree(centres).query(cells)[1].repeat(_CELL_PX, 0).repeat(_CELL_PX, 1)
    nearest = nearest[: view.shape[0], : view.shape[1]] + 1
    amplitude = np.empty(view.shape, np.float32)
    for index, (row, box) in enumerate(
        zip(objects.itertuples(), find_objects(nearest), strict=False)
    ):
        progress(index, len(objects), "Joining the planes")
        if box is None:
            continue
        own = nearest[box] == index + 1
        height, width = own.shape
        side = max(height, width)
        y_px, x_px = (axis.start + side // 2 for axis in box)
        patch = view.patch(y_px, x_px, view.beam.equivalent_um(row.z_um), side)[:height, :width]
        np.copyto(amplitude[box], modulus(patch).cpu().numpy(), where=own)
        y, x = np.ogrid[box]
        depth_um[box][own & (np.hypot(y - row.y_px, x - row.x_px) <= row.radius_px)] = row.z_um
    return AllInFocus(amplitude, depth_um)
