"""Autofocus, of a whole frame or of one object in it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_holo3d.optics.refocus import Refocuser
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import DepthRange, Optics


@dataclass(frozen=True)
class Focus:
    """The result of a search in depth."""

    z_um: float
    quality: float
    at_limit: bool
    depths_um: NDArray[np.float64]
    scores: NDArray[np.float64]


def autofocus(
    frame: ArrayLike,
    optics: Optics,
    z_range_um: Iterable[float],
    background: ArrayLike | None = None,
) -> Focus:
    """The depth at which a frame is sharpest."""
    return focus_frame(Refocuser(frame, optics, background), z_range_um)


def focus_frame(view: Refocuser, z_range_um: Iterable[float], progress: Progress = silent) -> Focus:
    """The depth at which a frame is sharpest."""
    return _search(view, (slice(None), slice(None)), z_range_um, progress)


def focus_object(view: Refocuser, y_px: float, x_px: float, z_range_um: Iterable[float]) -> Focus:
    """The depth of the object at a point."""
    region = tuple(slice(max(0, round(at) - 32), round(at) + 32) for at in (y_px, x_px))
    return _search(view, region, z_range_um, silent)


def _search(
    view: Refocuser, region: tuple[slice, ...], z_range_um: Iterable[float], progress: Progress
) -> Focus:
    depths = np.linspace(*DepthRange.of(z_range_um), 31)
    scores = np.zeros_like(depths)
    for index, z in enumerate(depths):
        progress(index, len(depths), "Focusing")
        scores[index] = ((view._wave.field(-z)[region] - 1).abs() ** 4).mean()
    best = int(scores.argmax())
    at_limit = best in (0, len(depths) - 1)
    quality = 0.0 if at_limit else float(1 - np.median(scores) / scores[best])
    return Focus(float(depths[best]), quality, at_limit, depths, scores)
