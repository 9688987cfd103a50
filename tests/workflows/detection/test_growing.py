"""A watched run takes new files by themselves, and anything else with the whole folder."""

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest

from discs import OPTICS, Z_RANGE_UM, drifting, write_frames
from napari_holo3d import Project, open_frames
from napari_holo3d.data import arrivals
from napari_holo3d.data.identity import identify
from napari_holo3d.optics.background.rolling import RunBackground
from napari_holo3d.progress import silent
from napari_holo3d.specs import DepthRange, RunSettings, Sampling
from napari_holo3d.workflows import live, open_run
from napari_holo3d.workflows.detection.growing import GrowingRun
from napari_holo3d.workflows.detection.run_search import detect_frames, detect_run
from napari_holo3d.workflows.recordings.given_settings import GivenSettings
from napari_holo3d.workflows.recordings.recording import Recording

SETTINGS, FRAMES = RunSettings(OPTICS), drifting(13)


def growing_run(project, folder):
    growing = GrowingRun(project, GivenSettings.of(SETTINGS), DepthRange(*Z_RANGE_UM), silent, str)
    growing.take_all(folder.iterdir())
    return growing


def written(path, frame):
    iio.imwrite(path, frame)
    return path


def test_later_files_alone_give_the_plain_table(tmp_path):
    folder = write_frames(tmp_path / "run", FRAMES[:10])
    other = open_frames(write_frames(tmp_path / "other", [FRAMES[0][::-1]]))
    with Project.open_or_create(tmp_path / "a") as own, Project.open_or_create(tmp_path / "b") as b:
        growing = growing_run(own, folder)
        detect_frames(own, other, SETTINGS, Z_RANGE_UM)
        for numbers in [10], [12, 11]:
            new = [written(folder / f"frame_{n}.png", FRAMES[n]) for n in numbers]
            run = growing.take_later(new)
        assert len(own.runs.searched(run.run_id)) == len(run.recording) == 13
        detect_run(run, Z_RANGE_UM)
        for frames in open_frames(folder), other:
            detect_frames(b, frames, SETTINGS, Z_RANGE_UM)
        tables = (each.objects.drop(columns=["object_id", "frame_id"]) for each in (own, b))
        pd.testing.assert_frame_equal(*tables)


def test_any_other_change_needs_the_whole_folder(tmp_path):
    folder = write_frames(tmp_path / "run", FRAMES[:11])
    (folder / "frame_4.png").unlink()
    changes = {
        "frame_4.png": FRAMES[4],  # It comes late.
        "frame_11.png": FRAMES[0],  # It is a copy.
        "frame_10.png": FRAMES[11],  # It is written again.
        "thumb_12.png": FRAMES[12][::4, ::4],
    }
    with Project.open_or_create(tmp_path / "project") as project:
        growing = growing_run(project, folder)
        for name, frame in changes.items():
            before = project.runs.frames(growing.run_id)
            assert growing.take_later([written(folder / name, frame)]) is None
            pd.testing.assert_frame_equal(project.runs.frames(growing.run_id), before)
            growing.take_all(folder.iterdir())
        (folder / "frame_0.png").unlink()
        (folder / "frame_11.png").unlink()
        thumbnail = written(folder / "thumb_13.png", FRAMES[12][::4, ::4])
        run = growing.take_later([thumbnail, written(folder / "frame_13.png", FRAMES[12])])
        assert run.recording.frame_name(len(run.frame_ids) - 1) == "frame_13.png"
        assert len(project.runs.searched()) == 12


def test_a_grown_recording_has_the_backgrounds_of_a_whole_one(tmp_path, monkeypatch):
    noise = np.random.default_rng(0).normal(120, 2, (230, 32, 32)).astype(np.uint8)
    frames = identify(open_frames(write_frames(tmp_path / "run", noise)).sources)
    whole, start = Recording(frames, SETTINGS), Recording(frames[:200], SETTINGS)
    grown, first = start.grown(frames[200:]), start.background(0)
    assert (len(start), len(grown)) == (200, 230)
    assert all(grown.background_key(n) == whole.background_key(n) for n in range(230))
    with monkeypatch.context() as patch:
        patch.setattr(RunBackground, "_estimate", lambda *_: pytest.fail("It was made again."))
        np.testing.assert_array_equal(grown.background(0), first)
    np.testing.assert_array_equal(grown.background(229), whole.background(229))


def test_live_puts_off_slow_counts_but_ends_with_the_whole_one(tmp_path, monkeypatch):
    folder, shown, turned = write_frames(tmp_path / "run", FRAMES[:10]), [], []

    def watch(*_, on_search):
        for n in 10, 11, 12:
            on_search(growing.take_later([written(folder / f"frame_{n}.png", FRAMES[n])]))

    monkeypatch.setattr(live, "watch_folder", watch)
    monkeypatch.setattr(live, "check_recording", lambda *_: None)
    monkeypatch.setattr(live, "_SLOW_COUNT_S", 0)
    monkeypatch.setattr(live, "_COUNTING_SHARE", 1e-9)
    with Project.open_or_create(tmp_path / "project") as project:
        growing = growing_run(project, folder)
        run = open_run(project, growing.run_id)
        live.count_live(run, Z_RANGE_UM, Sampling(80), None, shown.append, turn=turned.append)
    assert [len(each.frame_ids) for each in turned] == [11, 12, 13]
    assert [each.counts.frames for each in shown] == [11, 13]


def test_old_files_are_looked_at_in_turn(tmp_path, monkeypatch):
    monkeypatch.setattr(arrivals, "_TAKEN_A_LOOK", 2)
    folder = write_frames(tmp_path / "run", FRAMES[:6])
    watch = arrivals.Arrivals(folder)
    assert (len(watch.look()), len(watch.look()), len(watch.look())) == (0, 6, 0)
    changed = written(folder / "frame_3.png", FRAMES[7][:50])
    (folder / "frame_0.png").unlink()
    assert [path for _ in range(7) for path in watch.look()] == [changed]
    assert (len(watch), watch.is_stirring) == (5, False)
