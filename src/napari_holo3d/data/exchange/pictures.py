"""A crop as a picture for people."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import imageio.v3 as iio
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

# Below this contrast the stretch stops, so that an empty crop looks empty.
_LEAST_REACH = 0.1
_LEAST_SIDE_PX = 48
_THUMBNAIL_PX = 128
# Zooming further would show only blur.
_LEAST_RADIUS_PX = 12
_OUTLINE_MARGIN, _CONTRAST_MARGIN = 1.15, 1.3
# Of the strongest contrast, and of the strongest part. What is fainter is taken for fringes.
_OBJECT_CONTRAST, _OBJECT_PART = 0.3, 0.1


class Field(NamedTuple):
    """A field of view: the circle that holds an object, in pixels from its crop's middle one."""

    y_px: float = 0.0
    x_px: float = 0.0
    radius_px: float = _LEAST_RADIUS_PX


def field_of(image: NDArray[np.floating], outline: Sequence[NDArray[np.float32]] = ()) -> Field:
    """Round the outline, or without one round what stands out from the water."""
    points = np.vstack(outline) if len(outline) else _standing_out(image)
    middle = (points.min(0) + points.max(0)) / 2
    reach = float(np.hypot(*(points - middle).T).max())
    if len(outline):
        radius = _OUTLINE_MARGIN * reach + 2
    elif (radius := _CONTRAST_MARGIN * reach + 2) >= image.shape[-1] / 2:
        middle, radius = np.zeros(2), image.shape[-1] / 2
    return Field(float(middle[0]), float(middle[1]), max(radius, _LEAST_RADIUS_PX))


def _standing_out(image: NDArray[np.floating]) -> NDArray[np.floating]:
    step = 1 + image.shape[-1] // (_THUMBNAIL_PX + 1)
    amplitude, phase = image[:, ::step, ::step].astype(np.float32)
    scattered = amplitude * np.exp(1j * (phase - _water(phase))) - _water(amplitude)
    contrast = ndimage.gaussian_filter(np.abs(scattered), 1.5)
    contrast -= np.quantile(contrast, 0.25)
    # A crop is cut round its object, so what lies near an edge is likely a neighbour.
    nearness = np.hanning(len(contrast) + 2)[1:-1]
    weight = (contrast.clip(0) * np.outer(nearness, nearness)).ravel() ** 2
    parts, _ = ndimage.label(contrast >= _OBJECT_CONTRAST * contrast.flat[weight.argmax()])
    weights = np.bincount(parts.ravel(), weight * (parts.ravel() > 0))
    kept = weights >= _OBJECT_PART * weights.max()
    return np.argwhere(kept[parts]) * float(step) - image.shape[-1] // 2


def framed(image: NDArray[np.floating]) -> NDArray[np.floating]:
    """A square crop with enough water round it that a speck still looks small."""
    if (margin := (_LEAST_SIDE_PX - image.shape[-1]) // 2) <= 0:
        return image
    return np.stack([np.pad(each, margin, constant_values=_water(each)) for each in image])


def thumbnail(
    image: NDArray[np.floating], channel: int = 0, outline: Sequence[NDArray[np.float32]] = ()
) -> NDArray[np.floating]:
    """One channel of a crop, zoomed to its object. A large one is averaged down."""
    y_px, x_px, radius_px = field_of(image, outline)
    half, plane = math.ceil(radius_px), image[channel]
    top, left = (len(plane) // 2 + round(each) for each in (y_px, x_px))
    plane = np.pad(plane, half, constant_values=_water(plane))
    plane = plane[top : top + 2 * half, left : left + 2 * half]
    step = max(1, len(plane) // _THUMBNAIL_PX)
    side = len(plane) // step
    return plane[: side * step, : side * step].reshape(side, step, side, step).mean((1, 3))


def grey_picture(channel: NDArray[np.floating]) -> NDArray[np.uint8]:
    """Stretched to the object's contrast, with empty water mid-grey."""
    ranks = np.array([0.0005, 0.9995]).dot(channel.size - 1).astype(int)
    (low, high), middle = np.sort(channel, axis=None)[ranks], _water(channel)
    reach = max(high - middle, middle - low, _LEAST_REACH)
    return np.clip(127.5 * (1 + (channel - middle) / reach), 0, 255).astype(np.uint8)


def png_of(channel: NDArray[np.floating]) -> bytes:
    return iio.imwrite("<bytes>", grey_picture(channel), extension=".png", compress_level=1)


def _water(channel: NDArray[np.floating]) -> float:
    """The level at the edges, since an object may fill most of its crop."""
    edges = channel[..., [0, -1], :], channel[..., [0, -1]]
    return float(np.median(np.concatenate(edges, axis=None)))
