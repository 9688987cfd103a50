import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from discs import OPTICS, Z_RANGE_UM, drifting, write_frames
from napari_holo3d import InputError, Project, open_frames
from napari_holo3d.cli import main
from napari_holo3d.data.store.backups import backups_of
from napari_holo3d.data.store.migrations import FORMAT_VERSION
from napari_holo3d.specs import RunSettings
from napari_holo3d.workflows.detection.run_search import detect_frames

RELEASED = Path(__file__).parents[2] / "fixtures" / "format-1"
# Stops dead, as a power cut would, at the given step of SQLite's work on opening a project.
KILLED = """
import os, shutil, sqlite3, sys
from napari_holo3d.data.store.project import Project
connect = sqlite3.connect
def run(folder, last):
    steps = 0
    def step(_):
        nonlocal steps
        if (steps := steps + 1) == last:
            os._exit(9)
    def traced(*given, **named):
        connection = connect(*given, **named)
        connection.execute("PRAGMA cache_size = 1")
        connection.set_trace_callback(step)
        return connection
    sqlite3.connect = traced
    Project.open(folder)
    os._exit(0)
for last in range(1, 1000):
    folder = shutil.copytree(sys.argv[1], f"{sys.argv[2]}/{last}")
    if not os.fork():
        run(folder, last)
    if not os.wait()[1]:
        break
"""


def detect(project, folder):
    return detect_frames(project, open_frames(folder), RunSettings(OPTICS), Z_RANGE_UM)


@pytest.fixture
def saved(tmp_path):
    """A closed project with two of its twelve objects labelled, and its table."""
    with Project.open_or_create(tmp_path / "p") as project:
        detect(project, write_frames(tmp_path / "run", drifting(12)))
        project.set_label(project.object_ids()[:2], "4TRC")
        return project.folder / "project.holo3d", project.objects


@pytest.mark.parametrize("left", [-4096, 0.5, 0])
def test_one_command_restores_a_damaged_project(saved, tmp_path, left):
    database, _ = saved
    # With twelve objects, the file's last pages would be those that hold all their rows.
    with Project.open(database) as project:
        detect(project, write_frames(tmp_path / "run", drifting(14)))
        before = project.objects
    size = database.stat().st_size
    os.truncate(database, size + left if left < 0 else int(size * left))
    with pytest.raises(InputError, match="holo3d restore"):
        Project.open(database).objects  # noqa: B018
    assert main(["restore", str(database.parent)]) == 0
    with Project.open(database) as project:
        assert project.select(before.object_id[:2]).label.tolist() == ["4TRC"] * 2
        assert project.crops.of(before.object_id[0]).image[0].min() < 0.7
        assert len(project.objects) >= (13 if left < 0 else 2)
        detect(project, tmp_path / "run")
        columns = list(before.columns.drop("object_id"))
        pd.testing.assert_frame_equal(project.objects[columns], before[columns])
        assert project.undo().action == "label"


def test_backups_are_few_and_hold_only_peoples_work(saved):
    database, before = saved
    for label in ["SP", "debris"] * 4:
        with Project.open(database) as project:
            project.set_label(before.object_id[0], label)
    backups = backups_of(database)
    with Project.open(database) as project:
        assert len(project.objects) == 12
    assert backups_of(database) == backups
    assert len(backups) == 5
    assert (database.parent / "backups" / "crops.sqlite").stat().st_size < 3 * 2 * 2 * 128**2
    with closing(sqlite3.connect(backups[-1])) as backup:
        assert backup.execute("SELECT count(*) FROM objects").fetchall() == [(2,)]


def test_a_removed_run_is_gone_until_it_is_restored(saved, capsys):
    database, before = saved
    assert main(["runs", str(database.parent), "--remove", "1"]) == 0
    assert "12 objects, 2 of them labelled" in capsys.readouterr().out
    with Project.open(database) as project:
        assert (len(project.objects), project.runs.all(), project.undo()) == (0, [], None)
    assert main(["restore", str(database.parent)]) == 0
    with Project.open(database) as project:
        assert project.object_ids() == before.object_id[:2].tolist()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks a process for each step")
def test_a_migration_that_is_killed_at_any_step_leaves_a_project_that_opens(tmp_path):
    released = tmp_path / "released"
    released.mkdir()
    shutil.copy(RELEASED / "project.holo3d", released)
    subprocess.run([sys.executable, "-c", KILLED, released, tmp_path], check=True)
    folders = list(tmp_path.glob("[0-9]*"))
    assert len(folders) > 40
    with Project.open(released) as project:
        expected = project.objects, project.labels.history()
    for folder in folders:
        with Project.open(folder) as project:
            pd.testing.assert_frame_equal(project.objects, expected[0])
            pd.testing.assert_frame_equal(project.labels.history(), expected[1])


def test_a_released_project_is_backed_up_then_knows_its_moved_frames(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "p")
    moved = shutil.move(folder / "frames", tmp_path / "moved")
    with Project.open(folder) as project:
        (backup,) = backups_of(folder / "project.holo3d")
        before, (run,) = project.objects, project.runs.all()
        detect_frames(project, open_frames(moved), run.settings, run.z_range_um)
        assert project.object_ids() == before.object_id.tolist()
        assert project.objects.frame.equals(before.frame)
    assert main(["restore", str(folder), "--backup", backup.name]) == 0
    with Project.open(folder) as project:
        assert project.undo().action == "refocus"
    with closing(sqlite3.connect(folder / "project.holo3d")) as restored:
        assert restored.execute("PRAGMA user_version").fetchall() == [(FORMAT_VERSION,)]


def test_a_released_project_that_is_read_only_opens_and_is_left_as_it_is(tmp_path, monkeypatch):
    folder = shutil.copytree(RELEASED, tmp_path / "p")
    monkeypatch.setattr(os, "access", lambda *_: False)
    with Project.open(folder) as project, pytest.raises(InputError, match="can write to"):
        project.set_label(project.object_ids(), "SP")
    assert (folder / "project.holo3d").read_bytes() == (RELEASED / "project.holo3d").read_bytes()


def test_an_sqlite_that_is_too_old_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(InputError, match=r"SQLite 3\.35"):
        Project.open_or_create(tmp_path / "p")


def test_no_job_pushes_labels_out_of_the_backups(saved, tmp_path):
    database, _ = saved
    for _ in range(3):
        with Project.open(database) as project:
            detect(project, tmp_path / "run")
    assert len(backups_of(database)) == 1
    database.unlink()
    with pytest.raises(InputError, match="holo3d restore"):
        Project.open_or_create(database.parent)
