from pathlib import Path

import pytest

from discs import OPTICS, PAIR, Z_RANGE_UM, hologram, write_frames
from napari_holo3d import DetectionLimits, RunSettings, open_frames
from napari_holo3d.specs import Sampling
from napari_holo3d.workflows import count_project, detect_frames, watch_folder, write_report
from napari_holo3d.workflows.detection import run_recovery
from napari_holo3d.workflows.detection.run_search import detect_run

LARGE = DetectionLimits(min_diameter_um=30)


def test_a_run_keeps_its_limits_and_new_ones_leave_labelled_crops_alone(attach, project):
    run = attach([hologram(PAIR)])
    assert detect_run(run, Z_RANGE_UM).objects == 2
    project.set_label(labelled := project.object_ids()[:1], "SP")
    crop_ids = next(project.crops.batches(labelled)).crop_ids
    summary = detect_run(run, Z_RANGE_UM, limits=LARGE)
    assert summary.notes == ["Changed the limits of run: min_diameter_um from none to 30.0."]
    assert (summary.searched, project.object_ids()) == (1, labelled)
    assert next(project.crops.batches(labelled)).crop_ids == crop_ids
    assert detect_run(run, Z_RANGE_UM).searched == 0
    assert detect_run(run, Z_RANGE_UM, limits=DetectionLimits()).objects == 2


@pytest.mark.parametrize("watching", [False, True])
def test_whole_jobs_take_limits(project, tmp_path, watching):
    folder, settings = write_frames(tmp_path / "run", [hologram(PAIR)]), RunSettings(OPTICS)
    if watching:
        summary = watch_folder(project, folder, settings, Z_RANGE_UM, 0, limits=LARGE)
    else:
        summary = detect_frames(project, open_frames(folder), settings, Z_RANGE_UM, limits=LARGE)
    assert (summary.searched + summary.already_done, summary.objects) == (1, 0)
    assert project.runs.get(1).limits == LARGE


def test_frames_are_searched_again_by_a_new_method(attach, monkeypatch):
    detect_run(run := attach([hologram(PAIR)]), Z_RANGE_UM)
    monkeypatch.setattr(run_recovery, "_METHOD", 99)
    assert detect_run(run, Z_RANGE_UM).searched == 1


def test_the_report_has_the_limits_that_each_frame_was_searched_with(attach, project, tmp_path):
    detect_run(run := attach([hologram(PAIR, seed) for seed in range(2)]), Z_RANGE_UM)
    detect_run(run, Z_RANGE_UM, [1], limits=DetectionLimits(0.5, max_diameter_um=30))
    write_report(project, count_project(project, Sampling()), tmp_path / "report")
    page = Path(tmp_path, "report", "report.html").read_text("utf-8")
    assert "<td>sensitivity = 1.0</td>" in page
    assert "<td>sensitivity = 0.5, max_diameter_um = 30.0</td>" in page
