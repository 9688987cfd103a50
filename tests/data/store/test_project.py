import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from napari_holo3d import InputError, Project
from napari_holo3d.data.exchange.tables import write_csv
from napari_holo3d.data.files import DATABASE_NAME
from napari_holo3d.data.store.crops import Crop
from napari_holo3d.specs import DEFAULT_CLASSES, RunSettings


@pytest.fixture
def project(tmp_path, optics):
    """Four objects labelled SP, whose crops are filled with 0, 1, 2 and 3."""
    settings = RunSettings(optics)
    with Project.open_or_create(tmp_path / "project", 32) as project:
        crops = [
            (Crop(np.full((2, 32, 32), float(n)), settings), "SP", "a.npz", None) for n in range(4)
        ]
        project.placements.import_crops(project.runs.add("crops", settings), crops)
        yield project


def test_a_label_is_on_disk_at_once_and_another_program_can_undo_it(project):
    project.set_label(project.objects.object_id[:3], "4trc")
    with Project.open(project.folder) as other:
        assert other.objects.label.tolist() == ["4TRC"] * 3 + ["SP"]
        assert other.undo().action == "label"
    assert project.labels.counts()["SP"] == 4


def test_a_refused_edit_changes_nothing(project):
    first = project.objects.object_id[0]
    with pytest.raises(InputError, match="'Whale' is not a class"):
        project.set_label(first, "Whale")
    with pytest.raises(InputError, match="no object 'missing'"):
        project.set_label([first, "missing"], "1TRC")
    with pytest.raises(InputError, match="keep it"):
        project.class_list.set(DEFAULT_CLASSES[:2])
    assert project.labels.counts()["SP"] == 4


def test_the_next_unlabelled_object_goes_round(project):
    ids = project.objects.object_id.tolist()
    assert project.labels.next_waiting() is None
    project.set_label([ids[0], ids[2]], None)
    after = [project.labels.next_waiting(each) for each in (None, *ids)]
    assert after == [ids[0], ids[2], ids[2], ids[0], ids[0]]


def test_batches_keep_the_order_asked_for(project):
    (batch,) = project.crops.batches(project.objects.object_id.tolist()[::-1])
    assert batch.images[:, 0, 0, 0].tolist() == [3, 2, 1, 0]


def test_the_crop_size_is_fixed(project):
    with pytest.raises(InputError, match="crops of 32 pixels"):
        Project.open_or_create(project.folder, 64)


def test_a_newer_project_is_refused(project):
    with closing(sqlite3.connect(project.folder / DATABASE_NAME)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer"):
        Project.open(project.folder)


def test_a_cut_off_project_is_refused(project, tmp_path):
    (tmp_path / DATABASE_NAME).write_bytes((project.folder / DATABASE_NAME).read_bytes()[:5000])
    with pytest.raises(InputError, match="damaged"):
        Project.open(tmp_path)


def test_a_table_keeps_formulas_as_text_and_is_not_overwritten(tmp_path):
    path = tmp_path / "table.csv"
    write_csv(pd.DataFrame({"label": ["=1+1", None], "z_um": [-1.5, 2]}), path)
    with pytest.raises(InputError, match="already exists"):
        write_csv(pd.DataFrame(), path)
    assert path.read_text() == "label,z_um\n'=1+1,-1.5\n,2\n"
