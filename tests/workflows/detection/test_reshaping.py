"""Joining and splitting, on simulated shapes whose sizes are known."""

from dataclasses import replace

import numpy as np
import pytest

from discs import OPTICS, PAIR, Z_RANGE_UM, Z_UM, hologram, hologram_of
from napari_holo3d import InputError, Project, open_frames
from napari_holo3d.data.store.regions import Region
from napari_holo3d.specs import DetectionLimits, RunSettings
from napari_holo3d.workflows import (
    Recording,
    autofocus_objects,
    join_objects,
    merge_projects,
    move_objects,
    set_depth,
    split_object,
)
from napari_holo3d.workflows.detection.masks import bridged, lobes, parts_at
from napari_holo3d.workflows.detection.run_search import detect_run
from napari_holo3d.workflows.recordings.renewing import renew_crops
from napari_holo3d.workflows.recordings.runs import attach_run

Y, X = np.indices((192, 256))
DISCS = [np.hypot(Y - 96, X - 110) <= 12, np.hypot(Y - 96, X - 130) <= 9]
ROD = (abs(Y - 96) <= 3) & (abs(X - 128) <= 80)
PIECES = ROD & (abs(abs(X - 128) - 30) > 12)
BYSTANDER = np.hypot(Y - 40, X - 50) <= 5
PIXEL_UM = OPTICS.pixel_um


@pytest.fixture
def touching(attach, project):
    detect_run(run := attach([hologram_of(DISCS[0] | DISCS[1])]), Z_RANGE_UM)
    assert len(project.objects) == 1
    return run


@pytest.fixture
def broken(attach, project):
    detect_run(run := attach([hologram_of(PIECES)]), Z_RANGE_UM)
    assert len(project.objects) == 3
    return run


def table(project):
    return project.objects.sort_values("x_px")


def cut_otherwise(run, tmp_path, mask):
    """Store what a search finds in another frame, as if it had found that in this one."""
    with Project.open_or_create(tmp_path / "otherwise", 32) as other:
        recording = Recording([hologram_of(mask)], RunSettings(OPTICS))
        detect_run(attach_run(other, recording), Z_RANGE_UM)
        found = [(other.placements.of(key)[1], other.crops.of(key)) for key in other.object_ids()]
    run.project.placements.replace_detections(run.frame_ids[0], found)
    return len(found)


def test_a_region_has_the_area_of_its_outline_less_holes_and_is_stored_exactly():
    turn = np.linspace(0, 2 * np.pi, 200)
    circle = np.c_[np.cos(turn), np.sin(turn)]
    region = Region.within([50 + 10 * circle, 50 + 4 * circle])
    assert region.mask.sum() * region.cell_px**2 == pytest.approx(np.pi * 84, rel=0.01)
    assert region.holds(np.array([[50, 57], [50, 50], [500, 57]])).tolist() == [True, False, False]
    np.testing.assert_array_equal(Region.decoded(region.encoded()).points_px, region.points_px)


def test_masks_are_bridged_and_parted_exactly():
    np.testing.assert_array_equal(bridged(PIECES), ROD)
    both = DISCS[0] | DISCS[1]
    for parts in (lobes(both), parts_at(both, np.array([[96, 99], [96, 123]]))):
        areas = np.bincount(parts[both])[1:]
        assert areas == pytest.approx([np.pi * 144, np.pi * 81], rel=0.04)
    assert lobes(ROD).max() == 1
    np.testing.assert_array_equal(
        parts_at(ROD, np.array([[96, 60], [96, 141]])), ROD * (1 + (X > 100))
    )


def test_touching_discs_split_at_their_neck_in_one_step(touching, project):
    (whole,) = project.object_ids()
    project.set_label(whole, "2TRC")
    before = project.objects
    assert split_object(touching, whole)[0] == whole
    parts = table(project)
    assert parts.area_um2.tolist() == pytest.approx(np.pi * np.array([36, 4.5**2]), rel=0.1)
    assert parts.x_px.tolist() == pytest.approx([110, 130], abs=1.5)
    assert parts.z_um.tolist() == pytest.approx([Z_UM] * 2, abs=5)
    assert parts.label.isna().all()
    # The smaller disc's clean crop has water where the larger one lies.
    amplitude = project.crops.of(parts.object_id.iloc[1]).clean_image[0]
    middle = len(amplitude) // 2
    assert amplitude[middle, middle] < 0.6 < 0.8 < amplitude[middle, middle - 16]
    assert project.undo().action == "split"
    assert project.objects.equals(before)
    project.redo()
    assert table(project).equals(parts)


def test_a_rod_in_pieces_joins_in_one_step(broken, project):
    ids = table(project).object_id.tolist()
    project.set_label(ids[1], "debris")
    before = project.objects
    join_objects(broken, ids)
    (rod,) = (after := project.objects).itertuples()
    assert (rod.label, rod.y_px, rod.x_px) == pytest.approx(("debris", 96, 128), abs=1.5)
    assert rod.length_um == pytest.approx(161 * PIXEL_UM, rel=0.02)
    assert rod.area_um2 == pytest.approx(ROD.sum() * PIXEL_UM**2, rel=0.12)
    crop = project.crops.of(rod.object_id)
    assert len(crop.outline) == 1
    middle = crop.clean_image.shape[-1] // 2
    assert (crop.clean_image[0, middle, middle + np.array([-65, 0, 65])] < 0.6).all()
    assert project.undo().action == "join"
    assert project.objects.equals(before)
    project.redo()
    assert project.objects.equals(after)

    with pytest.raises(InputError, match="no neck"):
        split_object(broken, rod.object_id)
    split_object(broken, rod.object_id, [(96, 68), (96, 148)])
    assert table(project).length_um.tolist() == pytest.approx([30.25, 50.25], rel=0.03)


def test_a_split_survives_searches_and_edits(touching, project, attach):
    parts = split_object(touching, project.object_ids()[0])
    areas = table(project).area_um2
    detect_run(touching, (70, 200), limits=DetectionLimits(sensitivity=2))
    set_depth(touching, parts[0], 100)
    autofocus_objects(touching, parts, Z_RANGE_UM)
    move_objects(touching, {parts[1]: (97, 127)})
    with pytest.raises(InputError, match="can't leave its outline"):
        move_objects(touching, {parts[1]: (30, 30)})
    detect_run(touching, (60, 120))
    assert table(project).area_um2.tolist() == pytest.approx(areas.tolist())
    renew_crops(attach(optics=replace(OPTICS, pixel_um=1.0)))
    assert table(project).area_um2.tolist() == pytest.approx((4 * areas).tolist())


@pytest.mark.parametrize("correct", [join_objects, lambda run, ids: run.project.delete(ids)])
def test_pieces_stay_away_however_a_search_cuts_them(broken, project, tmp_path, correct):
    correct(broken, project.object_ids())
    kept = project.object_ids()
    detect_run(broken, (70, 200), limits=DetectionLimits(sensitivity=2))
    assert project.object_ids() == kept
    ends = PIECES & np.isin(abs(X - 128) // 6, [0, 7, 12])
    assert cut_otherwise(broken, tmp_path, ends | BYSTANDER) > 4
    new = project.objects[~project.objects.object_id.isin(kept)]
    assert new.x_px.tolist() == pytest.approx([50], abs=1)
    assert len(project.objects) == len(kept) + 1


@pytest.mark.parametrize("fixture", ["touching", "broken"])
def test_a_merge_brings_the_correction(request, fixture, project, tmp_path):
    run, ids = request.getfixturevalue(fixture), project.object_ids()
    project.set_label(join_objects(run, ids) if ids[1:] else split_object(run, ids[0]), "SP")
    with Project.open_or_create(tmp_path / "other", 32) as other:
        theirs = attach_run(other, Recording(open_frames(tmp_path / "run"), RunSettings(OPTICS)))
        detect_run(theirs, (70, 200))
        columns = ["x_px", "area_um2", "label"]
        expected = table(project)[columns].to_numpy().tolist()
        merge_projects(other, [project.folder])
        assert table(other)[columns].to_numpy().tolist() == expected
        detect_run(theirs, Z_RANGE_UM)
        set_depth(theirs, other.object_ids()[0], 95)
        merge_projects(project, [other.folder])
        for each in (project, other):
            assert table(each)[columns].to_numpy().tolist() == expected


@pytest.mark.parametrize("into_joined", [False, True])
def test_a_merge_leaves_no_piece_of_another_cut(broken, project, tmp_path, into_joined):
    join_objects(broken, project.object_ids())
    areas = project.objects.area_um2.tolist()
    with Project.open_or_create(tmp_path / "other", 32) as other:
        theirs = attach_run(other, Recording(open_frames(tmp_path / "run"), RunSettings(OPTICS)))
        detect_run(theirs, Z_RANGE_UM)
        assert cut_otherwise(theirs, tmp_path, PIECES & np.isin(abs(X - 128) // 6, [0, 7, 12])) > 3
        own, given = (project, other) if into_joined else (other, project)
        merge_projects(own, [given.folder])
        assert own.objects.area_um2.tolist() == areas


def test_bad_corrections_are_refused_and_change_nothing(attach, project):
    detect_run(run := attach([hologram(PAIR), hologram(PAIR[:1], 1)]), Z_RANGE_UM)
    first, second, elsewhere = project.object_ids()
    project.labels.set({first: "SP", second: "debris"})
    before = project.objects
    for ids, cause in [
        ([first, first], "two or more"),
        ([first, elsewhere], "different frames"),
        ([first, second], r"different labels \(SP, debris\)"),
        ([first, "nothing"], "no object"),
    ]:
        with pytest.raises(InputError, match=cause):
            join_objects(run, ids)
    for points, cause in [
        (None, "no neck"),
        ([PAIR[0]], "two or more"),
        ("left", "two or more"),
        (PAIR, "outside the object"),
        ([PAIR[0], (np.nan, 0)], "outside the object"),
        ([PAIR[0], PAIR[0]], "same part"),
    ]:
        with pytest.raises(InputError, match=cause):
            split_object(run, first, points)
    assert project.objects.equals(before)
