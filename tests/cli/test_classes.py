"""Classes of one's own, from the command line and through exported crops."""

import numpy as np
import pytest

from discs import OPTICS
from napari_holo3d import Project, read_labelled_crops, workflows


def cells(folder):
    with Project.open(folder) as project:
        return {each.name: each.cells for each in project.classes}


def save_discs(diameters_px, labels):
    radii = np.hypot(*np.indices((96, 96)) - 48)
    cover = np.array([np.clip(each / 2 - radii + 0.5, 0, 1) for each in diameters_px])
    np.savez("crops.npz", crops=np.stack([1 - 0.6 * cover, 0.5 * cover], 1), labels=labels)


def test_classes_are_set_added_and_deleted(holo3d):
    assert "Started" in holo3d("classes p Chlorella Scenedesmus=4 debris").err
    holo3d("classes p --add chlorella=2 =odd")
    assert cells("p") == {"Chlorella": 2, "Scenedesmus": 4, "debris": 0, "=odd": 1}
    assert "whole number" in holo3d("classes p Chlorella=2.5", status=1).err
    save_discs([20], ["Scenedesmus"])
    with Project.open("p") as project:
        workflows.import_crops(project, read_labelled_crops(["crops.npz"]), OPTICS)
    assert "have been labelled" in holo3d("classes p Chlorella", status=1).err
    assert "--clear-labels" in holo3d("classes p --delete scenedesmus", status=1).err
    listed = holo3d("classes p --delete --clear-labels scenedesmus =odd").out
    assert listed == "class,cells,labels\nChlorella,2,0\ndebris,0,0\n"
    with Project.open("p") as project:
        assert (project.undo().action, project.redo().action) == ("import", "import")
        assert project.objects.label.isna().tolist() == [True]


def test_imported_crops_get_sizes_and_exported_ones_keep_their_cells(holo3d):
    save_discs([16, 40, -1], ["pair", "Volvox", "water"])
    said = holo3d("import crops.npz --project p --optics optics.toml").err
    assert "no size: 1 crop" in said
    assert cells("p") == {"pair": 1, "Volvox": 1, "water": 1}
    with Project.open("p") as project:
        sizes_um = project.objects.diameter_um.tolist()
        assert sizes_um == pytest.approx([8, 20, np.nan], rel=0.05, nan_ok=True)
        assert len(project.crops.of(project.object_ids()[0]).outline) == 1
    holo3d("classes p --add pair=2 Volvox=500")
    holo3d("export p --format crops --out crops")
    holo3d("import crops --project q")
    holo3d("restore q")
    assert cells("q") == {"pair": 2, "Volvox": 500, "water": 1}
