import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from napari_holo3d import InputError, Project
from napari_holo3d.data.exchange.label_files import read_labels
from napari_holo3d.data.store.crops import Crop
from napari_holo3d.specs import RunSettings
from shapes import OPTICS


@pytest.fixture
def project(tmp_path):
    with Project.open_or_create(tmp_path / "project", crop_px=32) as project:
        settings = RunSettings(OPTICS)
        crops = [(Crop(np.full((2, 32, 32), n), settings), None, "", None) for n in range(20)]
        project.placements.import_crops(project.runs.add("crops", settings), crops)
        yield project


@pytest.mark.parametrize(
    ("cells", "label"), [(1, "1TRC"), (3, "4TRC"), (5, "4TRC"), (11, "8TRC"), (12, "16TRC")]
)
def test_a_cell_count_gives_the_nearest_class_by_ratio(project, cells, label):
    first = project.object_ids()[0]
    project.labels.set_cell_count(first, cells)
    assert project.objects.loc[0, ["label", "cell_count"]].tolist() == [label, cells]
    project.set_label(first, "SP")
    assert project.objects.cell_count.isna().all()


def test_unsure_labels_never_train_and_are_not_asked_again(project):
    first, second, third = project.object_ids()[:3]
    project.set_label([first, third], "SP")
    project.labels.set_unsure([first, second])
    assert project.labels.sure().object_id.tolist() == [third]
    assert project.labels.next_waiting() == project.object_ids()[3]
    project.set_label(first, "SP")
    assert project.labels.sure().object_id.tolist() == [third, first]


def test_labels_history_and_old_models_follow_a_rename_and_a_merge(project):
    first, second = project.object_ids()[:2]
    project.set_label(first, "SP")
    project.set_label(first, "debris")
    project.set_label(second, "1TRC")
    project.predictions.add_model("id", "old", ["1TRC", "SP", "debris"])
    project.class_list.rename("sp", "speck")
    project.class_list.merge("debris", "speck")
    (batch,) = project.crops.batches([first])
    project.predictions.add("id", batch, np.array([[0.4, 0.3, 0.3]]), *np.zeros((2, 1), bool))
    assert project.predictions.of(first)[0].probabilities == pytest.approx(
        {"1TRC": 0.4, "speck": 0.6}
    )
    assert project.objects.loc[0, ["label", "prediction"]].tolist() == ["speck", "speck"]
    history = project.labels.history(first)
    assert history.label.tolist() == ["speck", "speck"]
    assert history.author.str.len().all()
    for _ in range(3):
        project.undo()
    assert project.objects.label.isna().all()
    with pytest.raises(InputError, match="merge them"):
        project.class_list.rename("1TRC", "SPECK")


@pytest.mark.parametrize(
    "text",
    [
        "object_id,label\no1,=1+1\n",
        "\ufeffMy labels\n\n Object ID ;z_um;LABEL\r\no1;1,5;'=1+1\r\n;;\r\no2;3;\r\n",
        'label\tobject_id\n"=1+1"\tO1',
    ],
)
def test_label_files_are_read_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "labels.csv").write_text(text, "utf-8")
    assert read_labels(tmp_path / "labels.csv") == {"o1": ("=1+1", None, None)}


def test_two_programs_label_one_project_at_once(project):
    ids, before = project.object_ids(), project.outside_changes()

    def label(own, name):
        with Project.open(project.folder) as other:
            for object_id in own:
                other.set_label(object_id, name)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(label, (ids[::2], ids[1::2]), ("SP", "debris")))
    assert project.objects.label.tolist() == ["SP", "debris"] * 10
    assert project.outside_changes() != before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks, so that fifty starts are quick")
def test_fifty_kills_lose_no_acknowledged_label(project):
    script = Path(__file__).with_name("killed_labeller.py")
    done = subprocess.run([sys.executable, script, project.folder], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 50


@pytest.mark.parametrize("name", ["unclassified", "Unclassified", "total", " TOTAL"])
def test_no_class_takes_the_name_of_a_summarys_row(project, name):
    classes = project.class_list
    for change in (classes.add, lambda n: classes.rename("SP", n), lambda n: classes.admit({n: 0})):
        with pytest.raises(InputError, match="another name"):
            change(name)


def test_composed_and_decomposed_accents_are_one_class(project):
    composed, decomposed = "D\u00e9bris", "De\u0301bris"
    project.class_list.admit({decomposed: 0, composed.upper(): 0, "SP": 0})
    assert [each.name for each in project.classes[7:]] == [composed]
    project.labels.set(dict(zip(project.object_ids(), [composed, decomposed], strict=False)))
    assert project.labels.counts()[composed] == 2
    with pytest.raises(InputError, match="of its own"):
        project.class_list.add(decomposed)
