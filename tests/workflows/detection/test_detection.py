from dataclasses import replace

import imageio.v3 as iio
import numpy as np
import pytest

from discs import LEVEL, OPTICS, PAIR, Z_RANGE_UM, Z_UM, drifting, hologram, write_frames
from napari_holo3d import InputError, Project
from napari_holo3d.data.formats import Stack
from napari_holo3d.errors import Cancelled, UnknownContrastError
from napari_holo3d.objects import measurements
from napari_holo3d.objects.measurements.base import Measurement
from napari_holo3d.specs import RunSettings
from napari_holo3d.workflows.detection.editing import add_object, move_objects, set_depth
from napari_holo3d.workflows.detection.run_search import detect_run
from napari_holo3d.workflows.recordings.recording import Recording
from napari_holo3d.workflows.recordings.renewing import renew_crops
from napari_holo3d.workflows.recordings.runs import attach_run, open_run


def places(project):
    return project.objects.sort_values(["frame", "y_px"])[["y_px", "x_px"]].to_numpy()


@pytest.mark.parametrize("count", range(1, 8))
def test_objects_of_a_short_run_do_not_vanish_into_their_own_background(attach, project, count):
    summary = detect_run(attach([hologram(PAIR, seed) for seed in range(count)]), Z_RANGE_UM)
    assert any("stuck cells" in note for note in summary.notes) == (count > 1)
    np.testing.assert_allclose(places(project), PAIR * count, atol=4)
    np.testing.assert_allclose(project.objects.z_um, Z_UM, atol=15)


def test_fifty_frames_of_a_still_slide_are_never_a_silent_zero(attach):
    run = attach([hologram(PAIR, seed) for seed in range(50)])
    summary = detect_run(run, Z_RANGE_UM)
    assert summary.objects == 0
    (note,) = summary.notes
    assert all(part in note for part in ("Nothing moves", "2 still objects", "sample to still"))
    assert detect_run(attach(sample="still"), Z_RANGE_UM, indices=[0]).objects == 2


def test_a_cell_stuck_to_the_window_is_not_counted(attach, project):
    frames = [hologram([(45 + 50 * (n % 3), 40 + 30 * (n // 3)), (96, 215)], n) for n in range(9)]
    assert detect_run(attach(frames), Z_RANGE_UM).objects == 9
    assert project.objects.x_px.max() < 150


def test_a_corrupt_frame_is_named_skipped_and_tried_again(attach, project, tmp_path):
    frames = drifting(9)
    folder = write_frames(tmp_path / "run", frames)
    (folder / "frame_4.png").write_bytes((folder / "frame_4.png").read_bytes()[:999])
    run = attach()
    summary = detect_run(run, Z_RANGE_UM)
    assert (summary.searched, summary.skipped) == (8, 1)
    assert set(project.objects.frame) == set(range(9)) - {4}
    assert "frame_4.png" in summary.notes[0]
    assert project.runs.frames(run.run_id).query("status != 'done'").frame.tolist() == [4]
    write_frames(folder, frames[:5])
    assert detect_run(attach(), Z_RANGE_UM).searched >= 1
    assert set(project.objects.frame) == set(range(9))


def test_a_cancelled_detection_resumes(attach, project):
    def cancel_at_the_third(done, total, activity):
        if done == 2:
            raise Cancelled

    run = attach(drifting(4))
    with pytest.raises(Cancelled):
        detect_run(run, Z_RANGE_UM, progress=cancel_at_the_third)
    early = project.objects.object_id.tolist()
    summary = detect_run(attach(), Z_RANGE_UM)
    assert (summary.already_done, summary.searched, summary.objects) == (2, 2, 4)
    assert project.objects.object_id[:2].tolist() == early


def test_detecting_again_keeps_every_edit(attach, project):
    run = attach([hologram(PAIR, seed) for seed in range(3)])
    detect_run(run, Z_RANGE_UM)
    labelled, focused, moved, deleted = project.objects.object_id[:4]
    project.set_label(labelled, "4TRC")
    set_depth(run, focused, 101.5)
    move_objects(run, {moved: (20, 20)})
    project.delete(deleted)
    added = add_object(run, 2, 170, 30, 77.0)
    kept = project.select([labelled, focused, moved, added])

    summary = detect_run(attach(sample="still"), (60, 130))
    assert (summary.searched, summary.objects) == (3, 6)
    with Project.open(project.folder) as reopened:
        # Their crops are cut again with the new settings, so only their sizes may differ.
        edited = ["object_id", "frame", "y_px", "x_px", "z_um", "manual_z_um", "label", "origin"]
        assert reopened.select(kept.object_id)[edited].equals(kept[edited])


def test_new_optics_cut_crops_again_at_the_converted_depth(attach, project):
    run = attach([hologram(PAIR)])
    object_id = add_object(run, 0, *PAIR[0], Z_UM)
    before = project.crops.of(object_id).image
    renew_crops(attach(optics=replace(OPTICS, pixel_um=1.0)))
    crop = project.crops.of(object_id)
    assert crop.settings.optics.pixel_um == 1
    assert project.objects.z_um.item() == pytest.approx(4 * Z_UM)
    assert np.abs(crop.image[0] - before[0]).mean() < 0.05


@pytest.mark.parametrize(
    ("convert", "level"),
    [
        (lambda frame: frame / LEVEL, None),
        (lambda frame: 100 * frame / LEVEL, None),
        (lambda frame: frame - LEVEL, LEVEL),
    ],
    ids=["divided", "scaled to 100", "subtracted"],
)
def test_corrected_frames_give_the_objects_of_raw_ones(attach, project, tmp_path, convert, level):
    raw = drifting(9)
    with Project.open_or_create(tmp_path / "raw", 32) as reference:
        detect_run(attach_run(reference, Recording(raw, RunSettings(OPTICS))), Z_RANGE_UM)
        expected, crop = places(reference), reference.crops.of(reference.objects.object_id[0])
    frames = [convert(frame.astype(np.float32)) for frame in raw]
    assert not detect_run(attach(frames, background_level=level), Z_RANGE_UM).notes
    np.testing.assert_allclose(places(project), expected, atol=2)
    assert np.abs(project.crops.of(project.objects.object_id[0]).image - crop.image).mean() < 0.05


def test_subtracted_frames_need_their_level_before_a_class(attach, project):
    summary = detect_run(attach([frame - np.float32(LEVEL) for frame in drifting(9)]), Z_RANGE_UM)
    assert summary.objects == 9
    assert summary.notes[0].settings == ("background_level",)
    project.set_label(project.objects.object_id[0], "SP")
    with pytest.raises(UnknownContrastError):
        next(project.crops.batches(project.objects.object_id.tolist()))
    detect_run(attach(background_level=LEVEL), Z_RANGE_UM)
    assert len(next(project.crops.batches(project.objects.object_id.tolist())).images) == 9


def test_a_background_of_another_size_is_refused_before_anything_is_stored(
    attach, project, tmp_path
):
    background = write_frames(tmp_path / "empty", [hologram([], shape=(64, 64))])
    with pytest.raises(InputError, match=r"256 × 192 .* 64 × 64"):
        attach(drifting(1), background=(background,))
    assert not project.runs.all()


@pytest.mark.parametrize("count", [1, 3, 4])
def test_frames_with_no_file_are_kept_in_the_project(project, count):
    stack = np.stack(drifting(count))
    for _ in range(2):
        run = attach_run(project, Recording(Stack(stack), RunSettings(OPTICS)))
    assert len(project.runs.all()) == 1
    np.testing.assert_array_equal(list(open_run(project, run.run_id).recording.frames), stack)


def test_a_new_file_renumbers_the_frames_but_objects_keep_theirs(attach, project, tmp_path):
    detect_run(attach(drifting(2)), Z_RANGE_UM)
    before = project.objects
    folder = tmp_path / "run"
    iio.imwrite(folder / "early.png", drifting(3)[2])
    assert detect_run(attach(), Z_RANGE_UM).searched == 1
    after = project.select(before.object_id)
    assert after.file.equals(before.file)
    assert after.frame.tolist() == [1, 2]


def test_a_new_measurement_is_one_class_and_one_line(attach, project, monkeypatch):
    class Darkness(Measurement):
        columns = dict.fromkeys(["least_amplitude"], float)

        def of(self, outlined):
            return (abs(outlined.field).min(),)

    monkeypatch.setattr(measurements, "MEASUREMENTS", [*measurements.MEASUREMENTS, Darkness()])
    detect_run(run := attach([hologram(PAIR)]), Z_RANGE_UM)
    move_objects(run, {project.object_ids()[0]: (61, 70)})
    np.testing.assert_allclose(project.objects.least_amplitude, 0.3, atol=0.2)
