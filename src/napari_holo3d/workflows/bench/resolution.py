"""The finest detail that a recording's fringes hold, and what limits it."""

import math
from typing import Literal, NamedTuple

from napari_holo3d.optics.reconstruction.bandwidth import RingSpectrum
from napari_holo3d.optics.reconstruction.passband import Passband, highest_frequency
from napari_holo3d.optics.reconstruction.scattered_field import ScatteredField
from napari_holo3d.specs import DepthRange
from napari_holo3d.workflows.bench.survey import Survey

Limit = Literal["the pixels", "the aperture", "the frame's size", "blur or noise"]

_LEAST_WINDOW_RADIUS_PX = 96


class Resolution(NamedTuple):
    """In the middle of the depth range.

    Attributes
    ----------
    period_um : the period of the finest detail, in the sample.
    limit : what sets it.
    zones : how many Fresnel zones an in-line hologram holds. A field needs none, and has infinity.
    unsized_share : the share of the objects that are too small to have a size.
    """

    period_um: float
    limit: Limit
    zones: float
    unsized_share: float


def measure_resolution(seen: Survey, z_range: DepthRange) -> Resolution:
    """From where the spectrum ends, in the frame of the clearest object."""
    objects = seen.objects
    clearest = objects.loc[objects.signal_to_noise.idxmax()] if len(objects) else None
    view = seen.views[0 if clearest is None else int(clearest["view"])]
    optics, light, middle_um = view.optics, ScatteredField.of(view), sum(z_range) / 2
    z_um = abs(view.beam.equivalent_um(middle_um))
    spectra = [RingSpectrum(light.field, optics, z_um)]
    if clearest is not None:
        # The fringes of a few objects are lost in the noise of a whole frame.
        reach_px = Passband(optics, highest_frequency(optics)).reach_um(z_um) / optics.pixel_um
        radius_px = max(reach_px, _LEAST_WINDOW_RADIUS_PX)
        window, _ = light.around(clearest.y_px, clearest.x_px, min(radius_px, *view.shape))
        spectra.append(RingSpectrum(window.field, optics, z_um))
    half_frame_um = math.hypot(*seen.frame_shape) / 2 * optics.pixel_um
    frequencies: dict[Limit, float] = {
        "the pixels": 0.5 / optics.pixel_um,
        "the aperture": highest_frequency(spectra[0].optics_with_aperture()),
        "the frame's size": half_frame_um / (optics.medium_wavelength_um * (z_um or math.ulp(1))),
        "blur or noise": max(1 / half_frame_um, *(each.signal_frequency() for each in spectra)),
    }
    limit = min(frequencies, key=frequencies.__getitem__)
    return Resolution(
        1 / (frequencies[limit] * view.beam.magnification(middle_um)),
        limit,
        math.inf
        if light.field.is_complex()
        else optics.medium_wavelength_um * z_um * frequencies[limit] ** 2,
        float(objects.diameter_um.isna().mean()) if len(objects) else 0.0,
    )
