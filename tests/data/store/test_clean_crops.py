"""Clean images and outlines, which are made by hand here, from the store to the exports."""

import io
import sqlite3
import zipfile
from contextlib import closing

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest

from discs import OPTICS, SHAPE, Z_RANGE_UM, hologram
from napari_holo3d import Project, RunSettings, Sampling, workflows
from napari_holo3d.data.exchange.pictures import framed, grey_picture, thumbnail
from napari_holo3d.data.store.crops import Crop
from napari_holo3d.data.store.crops.encoding import compact, decoded
from napari_holo3d.data.store.placements import Placement
from napari_holo3d.specs import DepthRange
from napari_holo3d.workflows.recordings.recording import Recording
from napari_holo3d.workflows.recordings.runs import attach_run

SIDES = (20, 70, 300)
RING = np.float32([[-3, 0], [0, 4], [3, 0], [-3, 0]])
LINES = [RING, RING / 2]


def clean(side):
    return np.random.default_rng(side).random((2, side, side)).astype(np.float16)


@pytest.fixture
def saved(tmp_path):
    """A closed project of a speck, a cell and a chain. The first two are labelled."""
    settings = RunSettings(OPTICS)
    with Project.open_or_create(tmp_path / "p", 32) as project:
        run = attach_run(project, Recording([hologram([])], settings))
        found = []
        for side in SIDES:
            length_um = np.nan if side == 20 else side / 4
            sizes = {"length_um": length_um, "diameter_um": length_um, "unresolved": side == 20}
            place = Placement(side / 2 + 0.3, 50.6, 90, None, 0.9, False, 5, 1.5, 40, None, sizes)
            # The plain crops are all alike, so the clean ones need digests of their own.
            found.append(
                (place, Crop(np.ones((2, 32, 32)), settings, True, 0.5, clean(side), LINES))
            )
        project.placements.replace_detections(run.frame_ids[0], found)
        project.runs.mark_searched(run.frame_ids[0], SHAPE, DepthRange(*Z_RANGE_UM), "key")
        project.set_label(project.object_ids()[:2], "SP")
    return tmp_path / "p"


def check_crops(folder, sides):
    with Project.open(folder) as project:
        for object_id, side in zip(project.object_ids(), sides, strict=True):
            crop = project.crops.of(object_id)
            assert crop.image.shape == (2, 32, 32)
            np.testing.assert_array_equal(crop.clean_image, decoded(compact(clean(side))))
            np.testing.assert_array_equal(crop.outline, LINES)


def change(folder, sql):
    with closing(sqlite3.connect(folder / "project.holo3d")) as connection, connection:
        return connection.execute(sql).fetchall()


def test_they_come_back_from_the_store_and_lie_in_their_frame(saved):
    check_crops(saved, SIDES)
    with Project.open(saved) as project:
        project.delete(project.object_ids()[1:])
        points = project.crops.outlines_in(project.objects.frame_id.item())
    np.testing.assert_array_equal(points[:5], [*(RING + np.array([10, 51])), [np.nan] * 2])
    assert len(points) == 10


def test_restoring_takes_them_from_the_backup_and_from_what_is_undamaged(saved):
    workflows.restore_project(saved)
    check_crops(saved, SIDES)
    change(saved, "UPDATE clean_pixels SET pixels = zeroblob(length(pixels))")
    assert "search 1 frame" in workflows.restore_project(saved)
    check_crops(saved, SIDES[:2])


def test_they_go_with_their_crops(saved):
    counts = "SELECT count(*) FROM clean_crops UNION ALL SELECT count(*) FROM clean_pixels"
    with Project.open(saved) as project:
        project.placements.replace_detections(project.objects.frame_id[0], [])
        assert change(saved, counts) == [(2,), (2,)]
        workflows.remove_run(project, 1)
        assert change(saved, counts) == [(0,), (0,)]


def test_ecotaxa_gets_the_clean_pictures_and_the_new_columns(saved, tmp_path):
    with Project.open(saved) as project:
        workflows.export_ecotaxa(project, tmp_path / "e.zip")
    with zipfile.ZipFile(tmp_path / "e.zip") as archive:
        text = io.BytesIO(archive.read("ecotaxa_objects.tsv"))
        rows = pd.read_csv(text, sep="\t", skiprows=[1]).query("img_rank == 0")
        assert tuple(len(iio.imread(archive.read(name))) for name in rows.img_file_name) == SIDES
    assert rows.object_unresolved.tolist() == [1, 0, 0]
    assert {*zip(rows.object_z_uncertainty_um, rows.object_signal_to_noise, strict=True)} == {
        (1.5, 40)
    }


def test_the_report_gives_each_examples_size_and_counts_the_unresolved(saved, tmp_path):
    with Project.open(saved) as project:
        workflows.write_report(
            project, workflows.count_project(project, Sampling()), tmp_path / "r"
        )
    page = (tmp_path / "r" / "report.html").read_text("utf-8")
    assert "1 object smaller than the optics resolve" in page
    assert all(f"<small>{size}</small>" in page for size in ("unresolved", "18 µm"))


def test_a_speck_stays_small_and_water_stays_grey_round_an_object_that_fills_its_crop():
    image = np.pad(np.full((2, 18, 18), 0.2), [(0, 0), (1, 1), (1, 1)], constant_values=1)
    assert grey_picture(image[0])[[0, 10], 10].tolist() == [127, 0]
    assert (framed(image).shape, framed(image)[0, 0, 0]) == ((2, 48, 48), 1)
    assert thumbnail(clean(300)).shape == (150, 150)
