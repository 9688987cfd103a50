import numpy as np
import pandas as pd
import pytest

from flows import SHAPE, drifting_objects
from napari_holo3d.analysis.tracking import track


@pytest.mark.parametrize(("speed", "direction"), [(200, (0, 1)), (320, (0, -1)), (40, (0, 1))])
def test_each_object_is_one_track_despite_misses_and_false_detections(speed, direction):
    rng = np.random.default_rng(speed)
    real = drifting_objects(rng, 80, speed / 120, speed, direction).sample(
        frac=0.95, random_state=0
    )
    false = pd.DataFrame(rng.uniform(0, (80, 768, 1024, 400), (15, 4)), columns=real.columns[1:])
    objects = pd.concat([real, false.assign(frame=false.frame.astype(int))], ignore_index=True)
    found = objects.join(track(objects, SHAPE, 8.5)).query("track >= 0")
    assert found.track.nunique() == pytest.approx(real.object.nunique(), rel=0.05)
    assert found.groupby("track").object.nunique().le(1).mean() > 0.97


def test_a_stuck_object_is_left_out_but_a_still_slide_is_not():
    moving = drifting_objects(np.random.default_rng(0))
    still = pd.DataFrame({"frame": range(20, 60), "y_px": 300.0, "x_px": 500.0, "z_um": 105.0})
    found = track(pd.concat([moving, still], ignore_index=True), SHAPE, 8.5)
    assert found.stuck.tolist() == [False] * len(moving) + [True] * len(still)
    assert (found.track[found.stuck] == -1).all()
    assert track(still, SHAPE, 8.5).drop_duplicates().to_numpy().tolist() == [[0, False]]


@pytest.mark.parametrize("count", [0, 1, 120, 3000])
def test_objects_that_never_recur_are_each_a_track(count):
    values = np.random.default_rng(0).uniform(
        (0, 0, 0, 100), (12 + count // 60, 768, 1024, 400), (count, 4)
    )
    objects = pd.DataFrame(values, columns=["frame", "y_px", "x_px", "z_um"]).astype({"frame": int})
    assert track(objects, SHAPE, 8.5).track.nunique() == count
