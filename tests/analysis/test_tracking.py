import numpy as np
import pandas as pd
import pytest

from flows import SHAPE, drifting_objects, swimmers
from napari_holo3d.analysis.motion.coverage import searched_share
from napari_holo3d.analysis.motion.flow import Chamber
from napari_holo3d.analysis.motion.speeds import track_speeds
from napari_holo3d.analysis.motion.tracking import track

CHAMBER = Chamber(*SHAPE, 340)


@pytest.mark.parametrize(("speed", "direction"), [(200, (0, 1)), (320, (0, -1)), (40, (0, 1))])
def test_each_object_is_one_track_despite_misses_and_false_detections(speed, direction):
    rng = np.random.default_rng(speed)
    real = drifting_objects(rng, 80, speed / 120, speed, direction).sample(
        frac=0.95, random_state=0
    )
    false = pd.DataFrame(rng.uniform(0, (80, 768, 1024, 400), (15, 4)), columns=real.columns[1:])
    objects = pd.concat([real, false.assign(frame=false.frame.astype(int))], ignore_index=True)
    found = objects.join(track(objects, CHAMBER).table).query("track >= 0")
    assert found.track.nunique() == pytest.approx(real.object.nunique(), rel=0.05)
    assert found.groupby("track").object.nunique().le(1).mean() > 0.97


def test_a_stuck_object_is_left_out_but_a_still_slide_is_not():
    moving = drifting_objects(np.random.default_rng(0))
    still = pd.DataFrame({"frame": range(20, 60), "y_px": 300.0, "x_px": 500.0, "z_um": 105.0})
    found = track(pd.concat([moving, still], ignore_index=True), CHAMBER).table
    assert found.stuck.tolist() == [False] * len(moving) + [True] * len(still)
    assert (found.track[found.stuck] == -1).all()
    assert track(still, CHAMBER).table[["track", "stuck"]].eq(0).all(axis=None)
    assert found.place[found.stuck].nunique() == 1


@pytest.mark.parametrize("count", [0, 1, 120, 3000])
def test_objects_that_never_recur_are_each_a_track(count):
    values = np.random.default_rng(0).uniform(
        (0, 0, 0, 100), (12 + count // 60, 768, 1024, 400), (count, 4)
    )
    objects = pd.DataFrame(values, columns=["frame", "y_px", "x_px", "z_um"]).astype({"frame": int})
    assert track(objects, CHAMBER).table.track.nunique() == count


STEPS = np.arange(60)
PUMPS = {
    "pulses": 1 + 0.3 * np.sin(1.3 * STEPS),
    "stalls": 1.0 * (STEPS % 20 // 6 != 1),
    "starts late": 1.0 * (STEPS > 15),
    "doubles its speed": 1.0 + (STEPS > 25),
    "frames are dropped": 1.0 + (STEPS % 7 == 3),
}


@pytest.mark.parametrize("swimming_px", [0, 10])
@pytest.mark.parametrize("pump", PUMPS)
def test_each_object_is_one_track_and_none_is_stuck_whatever_the_pump_does(pump, swimming_px):
    ratios = []
    for rng in map(np.random.default_rng, range(2)):
        objects = swimmers(rng, np.cumsum(120 * PUMPS[pump]), swimming_px).sample(
            frac=0.97, random_state=0
        )
        found, *verdicts = track(objects, CHAMBER)
        assert all(verdicts)
        assert not found.stuck.any()
        ratios.append(found.query("track >= 0").track.nunique() / objects.object.nunique())
    assert np.mean(ratios) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(("flow_px", "swimming_px"), [(0, 0.7), (0, 4), (0, 25), (90, 12)])
def test_swimmers_are_followed_and_their_speed_is_measured(flow_px, swimming_px):
    objects = swimmers(np.random.default_rng(5), flow_px * STEPS, swimming_px)
    found, *verdicts = track(objects, CHAMBER)
    assert all(verdicts)
    assert not found.stuck.any()
    assert found.track.nunique() == pytest.approx(objects.object.nunique(), rel=0.1)
    views = pd.DataFrame(
        {"track": found.track, "time": objects.frame, "z": objects.z_um, "is_unsure": False}
        | {axis: objects[f"{axis}_px"] / 2 for axis in "yx"}
        | {f"carried_{axis}": found[f"carried_{axis}_px"] / 2 for axis in "yx"}
    )
    assert track_speeds(views).swimming.median() == pytest.approx(swimming_px / 2, rel=0.1)


def test_a_speck_that_never_stirs_among_swimmers_is_stuck():
    moving = swimmers(np.random.default_rng(0), 0 * STEPS[:20], 4)
    speck = pd.DataFrame({"frame": range(20), "y_px": 300.0, "x_px": 500.0, "z_um": 105.0})
    found = track(pd.concat([moving, speck], ignore_index=True), CHAMBER).table
    assert found.stuck.tolist() == [False] * len(moving) + [True] * 20


def test_a_crowd_of_wild_swimmers_is_not_followed():
    objects = swimmers(
        np.random.default_rng(0), 0 * STEPS[:20], 90, each=80, turning=2, climbing=0.05
    )
    assert not track(objects, CHAMBER).are_reliable


def test_new_objects_in_one_thin_layer_are_not_taken_for_swimmers():
    places = np.random.default_rng(0).uniform((0, 0, 200), (*SHAPE, 201), (60, 3))
    objects = pd.DataFrame(places, columns=["y_px", "x_px", "z_um"]).assign(
        frame=np.arange(60) // 2
    )
    assert track(objects, CHAMBER).table.track.nunique() == 60


FRAMES = np.arange(240)
SEARCHED = {
    "the first half": FRAMES < 120,
    "blocks of 30": FRAMES // 30 % 2 == 0,
    "blocks of 6": FRAMES // 6 % 2 == 0,
    "every other": FRAMES % 2 == 0,
    "scattered": np.random.default_rng(0).random(240) < 0.5,
}


@pytest.mark.parametrize("speed", [80, 320])
@pytest.mark.parametrize("pattern", SEARCHED)
def test_half_the_frames_give_the_number_of_objects_that_passed(pattern, speed):
    """Over simulated runs, whose true number is known."""
    searched, ratios = FRAMES[SEARCHED[pattern]], []
    for seed in range(3):
        every = drifting_objects(np.random.default_rng(seed), len(FRAMES), top_speed=speed)
        seen = every[every.frame.isin(searched)]
        found = track(seen, CHAMBER, searched=searched).table.query("track >= 0")
        transits = found.groupby("track").transit_frames.median()
        share = searched_share([searched], len(FRAMES), 1, transits)
        ratios.append(len(transits) / share / every.object.nunique())
    assert np.mean(ratios) == pytest.approx(1, abs=0.03)
