"""Where a frame's light comes to a focus, among all the depths that it could show."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from napari_holo3d.objects.sweep import Sweep
from napari_holo3d.optics.reconstruction.passband import (
    Passband,
    depth_of_field_um,
    highest_frequency,
)
from napari_holo3d.optics.reconstruction.refocuser import Refocuser
from napari_holo3d.optics.reconstruction.scattered_field import ScatteredField
from napari_holo3d.progress import Progress
from napari_holo3d.specs import MAX_DEPTH_UM, DepthRange

# Nearer than this many depths of field, an object can't be told from its twin image. The first
# slab ends at the second figure, and each later one is twice as deep as the last.
_NEAREST_DEPTHS_OF_FIELD, _FIRST_SLAB_DEPTHS_OF_FIELD = 2, 12
# At the farthest depth, an object's first Fresnel zone has this share of the frame as its radius.
_WIDEST_ZONE_SHARE = 1 / 6
_SAMPLING_HEADROOM = 1.15
_LEAST_SIGNAL_TO_NOISE = 30.0
# Fringes and speckle reach about 10 times the unfocused light round them, and objects 15 to 100.
_LEAST_GAIN_OVER_GLOW = 12.0
_MOST_PEAKS_A_SLAB = 2000
_FAINT_SHARE = 0.2


def reachable_range(view: Refocuser) -> DepthRange:
    """All the depths at which a frame could show an object, as in parallel light."""
    optics = view.optics
    zone_um = _WIDEST_ZONE_SHARE * min(view.shape) * optics.pixel_um
    field_um = depth_of_field_um(highest_frequency(optics), optics)
    far_um = max(zone_um**2 / optics.medium_wavelength_um, _FIRST_SLAB_DEPTHS_OF_FIELD * field_um)
    far_um = min(far_um, view.beam.equivalent_um(0.99 * min(view.beam.nearest_um, MAX_DEPTH_UM)))
    if not view.sensor_field.is_complex():
        return DepthRange(min(_NEAREST_DEPTHS_OF_FIELD * field_um, far_um / 2), far_um)
    return DepthRange(-far_um, far_um)


def focus_depths(view: Refocuser, progress: Progress) -> NDArray[np.float64]:
    """The depths of a frame's distinct foci, as in parallel light, the strongest first.

    Deep slabs are swept on coarse grids, so all of them together cost about as much as one search.
    """
    light = ScatteredField.of(view)
    foci = np.concatenate([_foci(light, slab, progress) for slab in _slabs(view)])
    foci = foci[np.argsort(-foci[:, 3], kind="stable")]
    is_distinct = np.ones(len(foci), bool)
    zones_px = np.sqrt(abs(foci[:, 2]) * light.optics.medium_wavelength_um) / light.optics.pixel_um
    for at in range(len(foci)):
        if is_distinct[at]:
            # A weaker focus in another plane, within the first Fresnel zone, is this one's caustic.
            weaker = slice(at + 1, None)
            down, across, deeper = (foci[weaker, :3] - foci[at, :3]).T
            is_clear = np.hypot(down, across) > zones_px[weaker].clip(zones_px[at])
            is_distinct[weaker] &= is_clear | (deeper == 0)
    depths_um, strengths = foci[is_distinct, 2:].T
    return depths_um[stand_out(strengths)]


def stand_out(strengths: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which are not far fainter than most.

    Faint objects lie at the same depths as the rest, but faint flaws of the sensor lie anywhere.
    """
    return strengths >= _FAINT_SHARE * (np.median(strengths) if len(strengths) else 0)


def _slabs(view: Refocuser) -> Iterator[DepthRange]:
    near_um, far_um = reachable_range(view)
    field_um = depth_of_field_um(highest_frequency(view.optics), view.optics)
    first_um = min(_FIRST_SLAB_DEPTHS_OF_FIELD * field_um, far_um)
    yield DepthRange(max(near_um, -first_um), first_um)
    ends_um = np.geomspace(first_um, far_um, math.ceil(math.log2(far_um / first_um)) + 1)
    for start_um, end_um in pairwise(ends_um.tolist()):
        yield DepthRange(start_um, end_um)
        if near_um < 0:
            yield DepthRange(-end_um, -start_um)


def _foci(light: ScatteredField, slab: DepthRange, progress: Progress) -> NDArray[np.float64]:
    """A row for each focus in a slab: its row, column, depth and strength."""
    whole = Passband(light.optics, highest_frequency(light.optics))
    band = Passband(light.optics, whole.top(max(map(abs, slab))), not light.field.is_complex())
    shrinkage = light.shrinkage(_SAMPLING_HEADROOM * band.ceiling)
    sweep = Sweep.of(light.coarsened(shrinkage), band, slab, progress)
    peaks = sweep.peaks(_LEAST_SIGNAL_TO_NOISE, sweep.has_objects)[:_MOST_PEAKS_A_SLAB]
    glow = sweep.objects_glow(peaks.places) + sweep.speckles.mean()
    is_inside = (peaks.depths_um >= slab.near_um) & (peaks.depths_um <= slab.far_um)
    peaks = peaks[is_inside & (peaks.strengths > _LEAST_GAIN_OVER_GLOW * glow)]
    return np.column_stack([peaks.places * shrinkage, peaks.depths_um, peaks.strengths])
