"""The range of depths that holds a recording's objects."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_holo3d.optics.reconstruction.passband import depth_of_field_um, highest_frequency
from napari_holo3d.optics.reconstruction.refocuser import Refocuser
from napari_holo3d.specs import DepthRange
from napari_holo3d.workflows.bench.foci import stand_out
from napari_holo3d.workflows.bench.survey import Survey
from napari_holo3d.workflows.recordings.recording import Recording

# With fewer objects than this, a gap among their depths may be chance.
_LEAST_FOR_GAPS = 25
# The main group grows from this share of the objects, until a gap of this share of its own span.
_CORE_SHARE, _GAP_SHARE = 0.75, 0.5
# So few objects beyond such a gap are mistakes, or are too rare to search for.
_STRAY_SHARE = 0.04
# The outermost depths are mostly the least sure ones, so this share at each end is passed over.
_TRIMMED_SHARE = 0.01
# With fewer objects than this, the frame's own focus counts as one more.
_FEW = 5
# The margin is a share of the span, or of the depth for a thin layer. Each share has a fixed part,
# and one that is divided by the count, since few objects show less of the whole range.
_SPAN_MARGIN, _DEPTH_MARGIN, _MOST_SPAN_MARGIN = (0.06, 2.5), (0.03, 0.25), 0.35
_LEAST_MARGIN_DEPTHS_OF_FIELD = 2


class FoundRange(NamedTuple):
    """Depths from the sensor, in µm.

    Attributes
    ----------
    z_range : the range to search.
    held_um : the depths of the objects that it was drawn round.
    dust_um : those of a group apart from the rest, in frames whose dust nothing takes out.
    """

    z_range: DepthRange
    held_um: NDArray[np.float64]
    dust_um: NDArray[np.float64]


def found_range(recording: Recording, seen: Survey) -> FoundRange | None:
    """The range for what a survey saw, or None if it saw nothing."""
    view = seen.views[0]
    clear = seen.objects[stand_out(seen.objects.signal_to_noise.to_numpy())]
    depths = np.sort([view.beam.equivalent_um(z_um) for z_um in clear.z_um])
    is_held, is_dust = _main_group(depths), np.zeros(len(depths), bool)
    if (~is_held).sum() > _STRAY_SHARE * len(depths):
        if recording.background_method == "estimated from each frame":
            is_dust = ~is_held
        else:
            strays = int(_STRAY_SHARE / 2 * len(depths))
            is_held[strays : len(depths) - strays] = True
    anchors = depths[is_held]
    if trimmed := int(_TRIMMED_SHARE * len(anchors)):
        anchors = anchors[trimmed:-trimmed]
    if len(anchors) < _FEW and seen.sharpest_um is not None:
        anchors = np.r_[anchors, view.beam.equivalent_um(seen.sharpest_um)]
    if not len(anchors):
        return None
    true_um = view.beam.true_um
    return FoundRange(
        _with_margins(view, anchors), true_um(depths[is_held]), true_um(depths[is_dust])
    )


def _main_group(depths: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which of some sorted depths no wide gap parts from most of the others."""
    count = len(depths)
    if count < _LEAST_FOR_GAPS:
        return np.ones(count, bool)
    core = math.ceil(_CORE_SHARE * count)
    first = int(np.argmin(depths[core - 1 :] - depths[: count - core + 1]))
    is_held = (depths >= depths[first]) & (depths <= depths[first + core - 1])
    while True:
        near, far = depths[is_held][[0, -1]]
        gap = max(_GAP_SHARE * (far - near), _DEPTH_MARGIN[0] * abs(far))
        wider = (depths >= near - gap) & (depths <= far + gap)
        # A few stragglers must not bridge a gap.
        if wider.sum() - is_held.sum() <= _STRAY_SHARE / 2 * count:
            return wider
        is_held = wider


def _with_margins(view: Refocuser, depths: NDArray[np.float64]) -> DepthRange:
    """From depths in parallel light, a range from the sensor with round ends."""
    ends, count = np.array([depths.min(), depths.max()]), len(depths)
    margins = np.maximum(
        min(_SPAN_MARGIN[0] + _SPAN_MARGIN[1] / count, _MOST_SPAN_MARGIN) * np.ptp(ends),
        (_DEPTH_MARGIN[0] + _DEPTH_MARGIN[1] / count) * abs(ends),
    ).clip(
        _LEAST_MARGIN_DEPTHS_OF_FIELD
        * depth_of_field_um(highest_frequency(view.optics), view.optics)
    )
    wider = ends + margins * [-1, 1]
    if not view.sensor_field.is_complex():
        wider[0] = max(wider[0], ends[0] / 2)  # Beyond the sensor lie only twin images.
    near, far = view.beam.true_um(wider).tolist()
    digits = -math.floor(math.log10((far - near) / 20))
    step = 10.0**-digits
    last = math.floor(view.beam.nearest_um / step) - 1
    steps = math.floor(near / step), min(math.ceil(far / step), last)
    return DepthRange(*(round(each * step, digits) for each in steps))
