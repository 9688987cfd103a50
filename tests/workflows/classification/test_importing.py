import tracemalloc

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile

from discs import OPTICS
from napari_holo3d import InputError
from napari_holo3d.data.exchange.labelled_crops import read_labelled_crops
from napari_holo3d.errors import Cancelled
from napari_holo3d.specs import DEFAULT_CLASSES
from napari_holo3d.workflows.classification.importing import fitting_crop_px, import_crops

CROPS = np.random.default_rng(0).uniform(0, 2, (3, 2, 32, 32)).astype(np.float32)
DEFAULT_NAMES = [each.name for each in DEFAULT_CLASSES]


@pytest.fixture
def archive(tmp_path):
    def archive(labels, crops=CROPS):
        np.savez(tmp_path / "crops.npz", crops=crops, labels=labels)
        return read_labelled_crops([tmp_path / "crops.npz"])

    return archive


def images(project):
    return [project.crops.of(object_id).image for object_id in project.objects.object_id]


def test_importing_again_adds_only_what_is_new(project, archive):
    import_crops(project, archive(["sp", "4trc"], CROPS[:2]), OPTICS)
    summary = import_crops(project, archive([b"SP", b"4TRC", b"Debris"]), OPTICS)
    assert (summary.added, summary.already_present) == (1, 2)
    assert project.objects.label.tolist() == ["SP", "4TRC", "debris"]
    np.testing.assert_allclose(images(project), CROPS, atol=1e-3)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["rod", "ball", "Rod"], ["ball", "rod"]),
        (["rod", "sp", "rod"], [*DEFAULT_NAMES, "rod"]),
    ],
)
def test_wholly_other_names_replace_the_default_classes(project, archive, labels, classes):
    import_crops(project, archive(labels), OPTICS)
    import_crops(project, archive(["fibre"] * 3, CROPS + 1), OPTICS)
    assert [each.name for each in project.classes] == [*classes, "fibre"]


def test_class_folders(project, tmp_path):
    folder = tmp_path / "crops" / "SP"
    folder.mkdir(parents=True)
    grey = np.full((20, 30), 100, np.uint8)
    grey[10, 15] = 50
    tifffile.imwrite(folder / "1.tif", CROPS[0], imagej=True)
    np.save(folder / "2.npy", np.moveaxis(CROPS[1], 0, -1))
    iio.imwrite(folder / "3.png", grey)
    (folder / "._3.png").write_text("not an image")
    summary = import_crops(project, read_labelled_crops([folder.parent]), OPTICS)
    padded = np.stack([np.ones((32, 32)), np.zeros((32, 32))])
    padded[0, 16, 16] = 0.5
    np.testing.assert_allclose(images(project), [*CROPS[:2], padded], atol=1e-3)
    assert "phase 0" in summary.notes[0]


def test_larger_crops_are_refused_but_fit_a_new_project(project, archive):
    crops = archive(["SP"], np.ones((1, 2, 20, 41)))
    with pytest.raises(InputError, match="41 pixels across"):
        import_crops(project, crops, OPTICS)
    assert fitting_crop_px(crops) == 42


@pytest.mark.parametrize(
    ("labels", "crops", "cause"),
    [
        (np.array(["SP"] * 3, object), CROPS, "dtype=str"),
        (["SP"], CROPS, "shaped"),
        (["SP", " ", "SP"], CROPS, "blank label"),
        (["SP"] * 3, CROPS - 1, "never negative"),
        (["SP"] * 3, CROPS * np.nan, "finite"),
    ],
)
def test_a_bad_archive_is_refused(archive, labels, crops, cause):
    with pytest.raises(InputError, match=cause):
        archive(labels, crops)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_archive_is_never_whole_in_memory(tmp_path, save):
    images = np.arange(200, dtype=np.float32)[:, None, None, None] * np.ones((2, 64, 64), ">f4")
    save(path := tmp_path / "crops.npz", crops=images, labels=["SP"] * 200)
    tracemalloc.start()
    try:
        crops = read_labelled_crops([path])
        means = [crop.image[1, 2, 3] for crop in (*crops, crops[7], crops[3], crops[-1])]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert means == [*range(200), 7, 3, 199]
    assert peak < images.nbytes / 4


def test_an_archive_saved_by_columns_gives_the_same_crops(archive):
    crops = archive(["SP"] * 3, np.asfortranarray(CROPS))
    np.testing.assert_allclose([crop.image for crop in crops], CROPS, atol=1e-3)


def test_an_archive_that_changed_since_it_was_read_imports_nothing(project, archive):
    crops = archive(["a", "b", "c"])
    archive(["c", "b"], CROPS[:2])
    with pytest.raises(InputError, match="has changed"):
        import_crops(project, crops, OPTICS)
    assert (len(project.objects), project.classes) == (0, DEFAULT_CLASSES)


def test_a_cancelled_import_changes_nothing(project, archive):
    def cancel_at_the_last(done, total, activity):
        if done == total - 1:
            raise Cancelled

    with pytest.raises(Cancelled):
        import_crops(project, archive(["a", "b", "c"]), OPTICS, cancel_at_the_last)
    assert (len(project.objects), project.runs.all(), project.classes) == (0, [], DEFAULT_CLASSES)


@pytest.mark.parametrize(("key", "groups"), [("hologram", [7, 7, 9]), ("group", ["7", " 7", "9"])])
def test_crops_carry_their_group_into_the_project(project, tmp_path, key, groups):
    np.savez(path := tmp_path / "crops.npz", crops=CROPS, labels=["SP"] * 3, **{key: groups})
    import_crops(project, read_labelled_crops([path]), OPTICS)
    assert project.objects.group.tolist() == ["7", "7", "9"]
    np.savez(path, crops=CROPS, labels=["SP"] * 3, **{key: groups[:2]})
    with pytest.raises(InputError, match=f"3 labels, but `{key}`"):
        read_labelled_crops([path])
