"""Counts that are right or withheld, on simulated frames."""

import shutil

import numpy as np
import pytest

from discs import OPTICS, SHAPE, Z_RANGE_UM, drifting, hologram, write_frames
from napari_holo3d import Project, RunSettings, Sampling, open_frames, workflows
from napari_holo3d.analysis.recovery import Recovery
from napari_holo3d.objects.detection import detect_objects, model_frame
from napari_holo3d.optics.background.exposure import Exposure
from napari_holo3d.progress import silent
from napari_holo3d.specs import DepthRange
from napari_holo3d.workflows.detection import planting

FRAME_ML = np.prod(SHAPE) * OPTICS.pixel_um**2 * 80e-12


def counted(project, folder, frames, **sampling):
    opened = open_frames(write_frames(folder, frames))
    workflows.detect_frames(project, opened, RunSettings(OPTICS), Z_RANGE_UM)
    return workflows.count_project(project, Sampling(**sampling or {"chamber_depth_um": 80}))


def scattered_discs(count, frames=9, seed=0):
    rng = np.random.default_rng(seed)
    return [hologram(rng.uniform(0, SHAPE, (count, 2)), n) for n in range(frames)]


def noisy(frame, seed):
    return (
        np.random.default_rng(seed).normal(frame * 0.5 + 60, 24).round().clip(0, 255).astype("u1")
    )


def test_a_dilute_run_is_fully_recovered_and_keeps_that_when_its_frames_go(project, tmp_path):
    total = counted(project, tmp_path / "run", drifting(9)).summary.iloc[-1]
    assert (total["count"], total.recovery) == (9, pytest.approx(1, abs=0.04))
    shutil.rmtree(tmp_path / "run")
    assert workflows.count_project(project).summary.iloc[-1].equals(total)


def test_a_search_that_misses_a_known_share_is_corrected_by_it(project, tmp_path, monkeypatch):
    found = planting.came_back
    monkeypatch.setattr("napari_holo3d.workflows.detection.recovery._MOST_SEARCHES", 50)
    monkeypatch.setattr(
        "napari_holo3d.workflows.detection.recovery.came_back",
        lambda planted, *rest: found(planted, *rest) & (planted.y_px % 7 > 0).to_numpy(),
    )
    counts = counted(project, tmp_path / "run", drifting(9))
    total, (sample,) = counts.summary.iloc[-1], counts.samples.values()
    (recovery,) = sample.recoveries.values()
    assert recovery.share == pytest.approx(6 / 7, abs=0.07)
    assert total.per_ml * FRAME_ML == pytest.approx(1 / recovery.share, rel=0.05)
    assert total.per_ml_low < 7 / 6 / FRAME_ML < total.per_ml_high
    assert total["count"] == 9


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        (lambda: scattered_discs(900, frames=2), "dilute about"),
        (lambda: [(each * 2.09).clip(0, 255).astype("u1") for each in drifting(9)], "overexposed"),
        (lambda: [(each / 30).round().astype("u1") for each in drifting(9)], "underexposed"),
        (lambda: [noisy(each, n) for n, each in enumerate(scattered_discs(4))], "hardly stand out"),
    ],
    ids=["crowded", "bright", "dim", "faint"],
)
def test_a_spoiled_run_has_no_concentration_and_says_why(project, tmp_path, frames, cause):
    counts = counted(project, tmp_path / "run", frames())
    assert counts.summary.filter(like="per_ml").isna().all(axis=None)
    assert cause in counts.notes[0]


def test_a_released_project_keeps_its_concentrations_with_no_recovery(tmp_path, request):
    saved = request.config.rootpath / "tests/fixtures/format-1"
    with Project.open(shutil.copytree(saved, tmp_path / "old")) as project:
        counts = workflows.count_project(project, Sampling(chamber_depth_um=60))
    assert counts.summary.per_ml.iloc[-1] > 0
    assert counts.summary.recovery.isna().all()
    assert "not measured" in " ".join(counts.notes)


def test_each_object_is_corrected_by_the_recovery_of_its_own_size():
    trials = [
        (size, z, size > 3 or n % 2 == 0) for size in (2, 9) for z in (100, 300) for n in range(60)
    ]
    recovery = Recovery(tuple(trials), (3.0,), 180, 10, 900, 0.001, Exposure(120, 255, 0))
    assert recovery.yields([np.nan, 2.5, 20], [100, 300, 100])[0] == pytest.approx(
        [0.5, 0.5, 1], abs=0.06
    )
    assert Recovery.from_json(recovery.to_json()) == recovery


def test_false_detections_in_a_crowd_make_up_for_some_of_its_misses():
    """Of 100 objects, 12 are missed and 8 detections are false, both as the square of the crowd."""
    gain = np.diff([n - (0.12 - 0.08) * n**2 / 100 for n in (99.5, 100.5)])[0]
    trials = tuple((5.0, 200.0, n >= 12_000) for n in range(100_000))
    recovery = Recovery(trials, (3.0,), round(100_000 * gain), 96, 900, 0.04, None)
    assert recovery.yields([5], [200])[0] == pytest.approx(0.96, abs=0.001)


def test_a_planted_copy_is_found_at_its_place_with_its_size_and_strength():
    recording = workflows.Recording([hologram([(60, 70)])], RunSettings(OPTICS))
    view, z_range = recording.view(0), DepthRange(*Z_RANGE_UM)
    found, scene = model_frame(view, z_range, 32, silent, None)
    light = scene.light_at_sensor()
    assert (abs(1 + light) ** 2 - view.sensor_field).std() < 0.6 * view.sensor_field.std()
    sown, planted = planting.plant(
        view, light, planting.templates_of([(view, found)]), z_range, np.random.default_rng(1)
    )
    after = detect_objects(sown, z_range).table
    copy = after.loc[(after.y_px - planted.y_px[0]).abs().idxmin()]
    assert copy.z_um == pytest.approx(planted.z_um[0], abs=3)
    assert copy.diameter_um == pytest.approx(found.table.diameter_um[0], rel=0.1)
    assert planting.came_back(planted, found.table, after, z_range).all()
    assert not planting.came_back(planted, found.table, found.table, z_range).any()


def test_settled_cells_are_given_beside_the_moving_ones(project, tmp_path):
    settled = [(170, 40), (170, 130), (165, 220)]
    frames = [hologram([(40 + 35 * (n % 3), 45 + 55 * (n // 3)), *settled], n) for n in range(12)]
    counts = counted(project, tmp_path / "run", frames)
    assert counts.summary["count"].iloc[-1] == 12
    assert "has 1 moving objects, which are counted. It has 3 of" in " ".join(counts.notes)
    assert "Nothing moves" not in " ".join(counts.notes)


def test_slow_cells_in_still_water_are_counted_but_dust_is_not(project, tmp_path):
    frames = [hologram([(50, 50 + 0.5 * n), (140 - 0.3 * n, 120), (60, 200)], n) for n in range(30)]
    counts = counted(project, tmp_path / "run", frames)
    assert counts.summary.per_ml.iloc[-1] * FRAME_ML == pytest.approx(2, rel=0.08)


def test_the_dust_of_a_knocked_camera_is_not_counted(project, tmp_path):
    dust = np.array([(160, 50), (165, 200), (20, 220)])
    moving = [(45 + 35 * (n % 3), 45 + 45 * (n // 3)) for n in range(12)]
    frames = [hologram([at, *(dust + (5, -9) * np.array(n > 6))], n) for n, at in enumerate(moving)]
    counted(project, tmp_path / "run", frames)
    assert len(project.objects) == 12


def test_tracks_have_speeds_from_the_frame_rate_and_the_files_numbers(project, tmp_path):
    numbers = [n for n in range(16) if n not in (4, 9)]
    folder = write_frames(
        tmp_path / "run",
        [
            hologram([(30 + 60 * lane, (25 + 70 * lane + 24 * n) % 256) for lane in range(3)], n)
            for n in range(16)
        ],
    )
    for number in set(range(16)) - set(numbers):
        (folder / f"frame_{number}.png").unlink()
    workflows.detect_frames(project, open_frames(folder), RunSettings(OPTICS), Z_RANGE_UM)
    assert workflows.track_table(project).speed_um_s.isna().all()
    project.sampling = Sampling(frame_rate_hz=10)
    table = workflows.track_table(project).dropna(subset="speed_um_s")
    np.testing.assert_allclose(table.speed_um_s, 24 * 0.5 * 10, rtol=0.03)
    assert len(table) >= 5
    assert table.swimming_um_s.max() < 12
