import numpy as np
import pytest

from napari_holo3d import Optics, open_frames, propagate
from napari_holo3d.analysis.recovery import Recovery
from napari_holo3d.simulation.runs import simulate_run
from napari_holo3d.specs import Beam, RunSettings, make_geometry
from napari_holo3d.workflows import Recording, check_recording
from napari_holo3d.workflows.bench.depth_range import found_range
from napari_holo3d.workflows.bench.survey import survey
from napari_holo3d.workflows.bench.verdicts import recovery_verdicts

TOPICS = ["Exposure", "Saturation", "Resolution", "Depth range", "Crowding", "Recovery"]


@pytest.fixture(scope="module")
def run(optics):
    return simulate_run(optics, 8, (256, 320), (150, 300), per_frame=4, seed=2)


def faults(frames, optics, z_range_um=None):
    check = check_recording(Recording(list(frames), RunSettings(optics)), z_range_um)
    return {topic: text for topic, is_good, text in check.verdicts if not is_good}


def range_of(recording):
    return found_range(recording, survey(recording)).z_range


def assert_fits(z_range, depths_um):
    assert np.mean((z_range[0] <= depths_um) & (depths_um <= z_range[1])) >= 0.95
    assert np.ptp(z_range) <= 2 * np.ptp(depths_um)


def discs_at(depths_um, optics):
    """The field at the sensor."""
    y, x = np.indices((256, 256))
    discs = (np.hypot(y - 60 - 65 * at, x - 70 - 55 * at) < 5 for at in range(len(depths_um)))
    pairs = zip(discs, depths_um, strict=True)
    return 1 + sum(propagate(1 - 0.8 * disc, z_um, optics) - 1 for disc, z_um in pairs)


def test_a_good_run_passes_and_gets_its_range(run, optics):
    check = check_recording(Recording(list(run.frames), RunSettings(optics)))
    assert [(topic, True) for topic in TOPICS] == [each[:2] for each in check.verdicts]
    assert_fits(check.z_range_um, run.truth.z_um.to_numpy())


def test_a_range_that_misses_objects_is_named_with_a_better_one(run, optics):
    found = faults(run.frames, optics, (100, 200))
    assert list(found) == ["Depth range"]
    assert found["Depth range"].startswith("100 to 200 µm leaves out")


@pytest.mark.parametrize(
    ("gain", "topic"), [(2.3, "Saturation"), (0.03, "Exposure"), (0, "Depth range")]
)
def test_bad_exposure_gets_a_remedy(run, optics, gain, topic):
    frames = (run.frames[:2] * float(gain)).clip(0, 255).round().astype(np.uint8)
    assert "exposure" in faults(frames, optics)[topic]


@pytest.mark.parametrize(("lost", "is_good"), [(0, True), (20, False)])
def test_strong_fringes_are_a_crowd_only_if_they_hide_objects(lost, is_good):
    trials = tuple((5.0, 200.0, at >= lost) for at in range(40))
    crowding, recovery = recovery_verdicts(Recovery(trials, (4.0,), 0, 9, 900, 0.06, None))
    assert crowding.is_good == recovery.is_good == is_good
    assert ("dilute the sample" in crowding.text) != is_good


def test_objects_too_small_for_the_pixels_ask_for_magnification():
    optics = Optics(0.65, 4.0, 1.333)
    specks = np.ones((192, 192))
    specks[30::45, 30::45] = 0
    frame = abs(propagate(specks, 4000.0, optics)) ** 2
    frame += np.random.default_rng(0).normal(0, 0.003, frame.shape)
    assert "8 µm, limited by the pixels" in (text := faults([frame], optics)["Resolution"])
    assert "magnify" in text


@pytest.mark.parametrize("count", [1, 10])
def test_empty_water_has_no_range(optics, count):
    frames = np.random.default_rng(0).normal(120, 3, (count, 200, 200)).astype(np.uint8)
    check = check_recording(Recording(list(frames), RunSettings(optics)))
    assert check.z_range_um is None
    assert [each.topic for each in check.verdicts if not each.is_good] == ["Depth range"]


@pytest.mark.parametrize("depths_um", [(-200, -160, -120), (-80, 10, 90), (120, 160, 200)])
def test_a_field_may_have_objects_on_either_side(optics, depths_um):
    recording = Recording([discs_at(depths_um, optics)], RunSettings(optics))
    assert_fits(range_of(recording), np.array(depths_um))


def test_a_point_sources_range_is_from_the_sensor():
    optics, depths_um = Optics(0.65, 3.0, 1.0), np.array([2500, 3000, 3500])
    frame = abs(discs_at([Beam(6000).equivalent_um(z) for z in depths_um], optics)) ** 2
    geometry = make_geometry("point-source", source_distance_um=6000)
    assert_fits(range_of(Recording([frame], RunSettings(optics, geometry=geometry))), depths_um)


def test_real_plankton_are_held_without_the_dust_on_the_sensor(holograms):
    frames = open_frames(holograms / "plankton-field")
    near, far = range_of(Recording(frames, RunSettings(Optics(0.633, 3.6, 1.33))))
    assert 1900 < near < 2300 < 3000 < far < 3300
