from dataclasses import replace

import numpy as np
import pytest

from napari_holo3d import InputError, Optics
from napari_holo3d.simulation.microscope import Microscope, PlacedField
from napari_holo3d.simulation.mie import sphere_field
from napari_holo3d.simulation.scattering import scattered_field
from napari_holo3d.simulation.specimens import specimen
from napari_holo3d.specs import Beam, RunSettings, make_geometry
from napari_holo3d.workflows import Recording, calibrate

PLACES = [(y, x) for y in (70, 195, 320) for x in (70, 195, 320)]


def hologram(fields, optics, depths_um=(120, 220), extra=()):
    """One frame, with each field at a place and a depth of its own."""
    rng, microscope = np.random.default_rng(0), Microscope(optics)
    depths = np.linspace(*depths_um, len(fields))
    placed = [PlacedField(f, *at, z) for f, at, z in zip(fields, PLACES, depths, strict=False)]
    return microscope.noisy(microscope.intensity((390, 390), [*placed, *extra]), rng).numpy()


def spheres(optics, *diameters_um, index=1.59):
    return [sphere_field(each, index, optics, 96) for each in diameters_um]


def calibrated(frames, optics, bead_um=10, **settings):
    return calibrate(Recording(frames, RunSettings(optics, **settings)), bead_um)


@pytest.mark.parametrize(("factor", "index"), [(0.7, 1.59), (1.3, 1.59), (1.3, 1.44)])
def test_the_pixel_size_is_found_among_a_doublet_and_dirt(optics, factor, index):
    rng = np.random.default_rng(1)
    dirt = [scattered_field(specimen(kind, rng), optics) for kind in ("debris", "SP")]
    fields = spheres(optics, *[10] * 7, index=index)
    twin = PlacedField(fields[0], 70, 90, 120)
    frame = hologram(fields + dirt, optics, extra=[twin])
    result = calibrated([frame], replace(optics, pixel_um=0.5 * factor))
    assert abs(result.value_um - 0.5) < result.uncertainty_um < 0.02
    assert result.value_um == result.settings.optics.pixel_um == pytest.approx(0.5, rel=0.02)
    assert result.beads in (5, 6)


def test_a_narrow_aperture_need_not_be_known(optics):
    frame = hologram(spheres(optics, *[10] * 9), replace(optics, numerical_aperture=0.2))
    result = calibrated([frame], replace(optics, pixel_um=0.65))
    assert result.value_um == pytest.approx(0.5, rel=0.02)


def test_a_point_sources_distance_is_found():
    optics, beam, depths_um = Optics(0.65, 3.0, 1.333), Beam(3000), np.linspace(2200, 2500, 7)
    placed = [
        PlacedField(
            sphere_field(10, 1.59, replace(optics, pixel_um=3 / beam.magnification(z_um)), 96),
            *at,
            beam.equivalent_um(z_um),
        )
        for at, z_um in zip(PLACES, depths_um, strict=False)
    ]
    guess = make_geometry("point-source", source_distance_um=5000)
    result = calibrated([hologram([], optics, extra=placed)], optics, geometry=guess)
    assert result.settings.beam.source_distance_um == pytest.approx(3000, rel=0.02)
    assert result.settings.optics == optics


@pytest.mark.parametrize(
    ("diameters_um", "cause"),
    [
        ([], "0 came to a focus"),
        ([10] * 3, "needs 5 beads or more"),
        ([1.2] * 9, "not resolved"),
        ([5, 6, 7, 8.5, 10, 12, 14], "of one size"),
    ],
)
def test_unfit_beads_are_refused_with_the_cause(optics, diameters_um, cause):
    frames = [hologram(spheres(optics, *diameters_um), optics)] * 3
    with pytest.raises(InputError, match=cause):
        calibrated(frames, optics, np.median(diameters_um or 10))
