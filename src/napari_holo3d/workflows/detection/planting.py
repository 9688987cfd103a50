"""Copies of a frame's own objects, planted in it as astronomers plant artificial stars."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist, pdist
from skimage.draw import polygon2mask

from napari_holo3d.objects.detections import Detections
from napari_holo3d.optics.arrays.device import to_tensor
from napari_holo3d.optics.arrays.fast_math import energy
from napari_holo3d.optics.reconstruction.refocuser import Refocuser
from napari_holo3d.simulation.microscope import Microscope, PlacedField
from napari_holo3d.specs import DepthRange

# An object's light reaches this far past its outline: in pixels, and as a share of its radius.
_SKIRT_PX, _SKIRT_SHARE = 4.0, 0.15
# Copies vary by about this share in strength, and by this share of the range in depth.
_STRENGTH_SPREAD, _DEPTH_SPREAD = 0.08, 0.08
# A detection is of a copy within its radius and these pixels, and this share of the range.
_MATCH_PX, _MATCH_DEPTH = 5.0, 0.2
_STAND_IN_RADIUS_PX, _STAND_IN_ZONES = 4.0, 0.4
_ANY_APERTURE = 0.95
# Gaps beyond this many pixels, or radii, are wider than the search needs to tell objects apart.
_APART_PX, _APART_RADII = 20, 3
# A detection this faint beside the usual one is most often the remnant of a fringe, unless it is
# clear in itself. Its copies would not come back, and real objects would be corrected for that.
_REMNANT_SHARE, _CLEAR_SIGNAL = 0.25, 120


class Template(NamedTuple):
    """An object's scattered field in focus. Its diameter is 0 if it is too small to measure."""

    field: torch.Tensor
    z_um: float
    radius_px: float
    diameter_um: float
    signal_to_noise: float = math.nan


def templates_of(frames: Sequence[tuple[Refocuser, Detections]]) -> list[Template]:
    """The whole objects among some frames' detections."""
    strengths = pd.concat(found.table.signal_to_noise for _, found in frames)
    least = min(_REMNANT_SHARE * strengths.median(), _CLEAR_SIGNAL)
    return [each for view, found in frames for each in _templates(view, found, least)]


def _templates(view: Refocuser, found: Detections, least: float) -> Iterator[Template]:
    for row, (amplitude, phase), lines in zip(
        found.table.itertuples(), found.clean_images, found.outlines, strict=True
    ):
        if lines and row.signal_to_noise >= least and not (row.cut_by_edge or row.focus_at_limit):
            inside = [polygon2mask(phase.shape, line + len(phase) // 2) for line in lines]
            cover = np.any(inside, 0)
            cover[len(phase) // 2, len(phase) // 2] |= not cover.any()
            skirt_px = _SKIRT_PX + _SKIRT_SHARE * row.radius_px
            fade = (2 - 2 * ndimage.distance_transform_edt(~cover) / skirt_px).clip(0, 1)
            field = to_tensor((amplitude * np.exp(1j * phase) - view.surround) * fade)
            size = row.radius_px, float(np.nan_to_num(row.diameter_um))
            yield Template(field, row.z_um, *size, row.signal_to_noise)


def stand_in(view: Refocuser, z_range: DepthRange) -> Template:
    """A dark disc that any usable frame would show, for frames in which nothing was found."""
    z_um = (z_range.near_um + z_range.far_um) / 2
    zone_um = math.sqrt(view.optics.medium_wavelength_um * abs(view.beam.equivalent_um(z_um)))
    radius_px = max(_STAND_IN_RADIUS_PX, _STAND_IN_ZONES * zone_um / view.optics.pixel_um)
    radius_px = min(radius_px, min(view.shape) / 8)
    offsets = np.arange(-math.ceil(radius_px) - 2, math.ceil(radius_px) + 2)
    disc = (radius_px + 0.5 - np.hypot(offsets[:, None], offsets)).clip(0, 1)
    field = to_tensor(-0.8 * disc * complex(view.surround or 1))
    return Template(field, z_um, radius_px, 2 * radius_px * view.pixel_um(z_um))


def kept_clear(tables: Sequence[pd.DataFrame]) -> list[NDArray[np.float64]]:
    """For each frame, discs that no copy may touch: rows of `y_px, x_px, radius_px`.

    There are none unless the sample's own objects never come near each other, and so never hide
    each other either.
    """
    discs = [table[["y_px", "x_px", "radius_px"]].to_numpy() for table in tables]
    gaps = [
        pdist(each[:, :2]) - (each[:, 2:] + each[:, 2])[np.triu_indices(len(each), 1)]
        for each in discs
    ]
    gap_px = min((each.min() for each in gaps if len(each)), default=0)
    radii = np.concatenate(discs)[:, 2]
    is_apart = gap_px > 0 and gap_px > min(_APART_PX, _APART_RADII * np.median(radii))
    return [
        each + np.array([0, 0, min(gap_px, _APART_PX)]) if is_apart else each[:0] for each in discs
    ]


def plant(
    view: Refocuser,
    present: torch.Tensor,
    templates: Sequence[Template],
    z_range: DepthRange,
    rng: Generator,
    clear: NDArray[np.float64] | None = None,
) -> tuple[Refocuser, pd.DataFrame]:
    """The frame with copies of these objects at random places, and a table of the copies.

    They may fall on the frame's own objects, unless those are kept `clear`. One that would fall on
    another copy is left out, since that would make the frame more crowded than it is. Their light
    interferes with that which is `present` at the sensor, from the frame's own objects.
    """
    rows, placed = list[tuple[float, ...]](), []
    near_um, far_um = np.array(z_range) + 0.02 * np.ptp(z_range) * np.array([1, -1])
    for field, z_um, radius_px, diameter_um, _ in templates:
        border = min(radius_px, min(view.shape) / 3)
        places = rng.uniform(border, np.subtract(view.shape, border), (20, 2)).astype(int)
        if clear is not None:  # Where no place is clear, any must do.
            touches = (cdist(places, clear[:, :2]) <= clear[:, 2] + radius_px).any(1)
            places = places[touches == touches.min()]
        for y, x in places:
            if all(math.dist((y, x), row[:2]) > 2 * (radius_px + row[3]) for row in rows):
                # A point source magnifies each depth differently, so there a copy keeps its own.
                spread = 0 if view.beam.source_distance_um else _DEPTH_SPREAD * np.ptp(z_range)
                moved_um = rng.normal(z_um, min(spread, 0.2 * abs(z_um)))
                z_um = moved_um if near_um < moved_um < far_um else z_um
                copy = field * rng.lognormal(0, _STRENGTH_SPREAD)
                placed.append(PlacedField(copy, y, x, view.beam.equivalent_um(z_um)))
                rows.append((y, x, z_um, radius_px, diameter_um))
                break
    microscope = Microscope(view.optics, _ANY_APERTURE * view.optics.medium_index)
    light, frame = microscope.field(view.shape, placed, max(view.shape) // 4), view.sensor_field
    if frame.is_complex():
        frame, background = frame + light - 1, None
    else:
        frame = (frame + energy(light + present) - energy(1 + present)).clamp_(min=0)
        background = torch.ones_like(frame)
    table = pd.DataFrame(rows, columns=["y_px", "x_px", "z_um", "radius_px", "diameter_um"])
    return Refocuser(frame, view.optics, background, None, view.beam.source_distance_um), table


def came_back(
    planted: pd.DataFrame, before: pd.DataFrame, after: pd.DataFrame, z_range: DepthRange
) -> NDArray[np.bool_]:
    """For each copy, whether it has a detection that no earlier object has more claim to."""
    known = pd.concat([each[planted.columns] for each in (planted, before)]).astype(float)
    apart = cdist(known[["y_px", "x_px"]], after[["y_px", "x_px"]])
    apart /= known[["radius_px"]].to_numpy() + _MATCH_PX
    deeper = (known[["z_um"]].to_numpy() - after.z_um.to_numpy()) / np.ptp(z_range)
    misfits = np.hypot(apart, deeper / _MATCH_DEPTH).clip(max=1)
    rows, columns = linear_sum_assignment(misfits)
    return np.isin(np.arange(len(planted)), rows[misfits[rows, columns] < 1])
