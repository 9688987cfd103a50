"""A frame is its content: whatever happens to the files, work is kept and counts are right."""

import shutil
from dataclasses import replace

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile

from discs import OPTICS, Z_RANGE_UM, drifting, hologram, write_frames
from napari_holo3d import InputError, Project, open_frames, propagate
from napari_holo3d.data import identity
from napari_holo3d.optics.background.rolling import Windows
from napari_holo3d.specs import RunSettings, make_geometry, short_hash
from napari_holo3d.workflows.detection.editing import set_depth
from napari_holo3d.workflows.detection.run_search import detect_frames
from napari_holo3d.workflows.recordings.given_settings import GivenSettings
from napari_holo3d.workflows.recordings.projects import relink, remove_run, stored_settings
from napari_holo3d.workflows.recordings.renewing import renew_crops
from napari_holo3d.workflows.recordings.runs import open_run

SETTINGS = RunSettings(OPTICS)


def search(project, *paths, settings=SETTINGS):
    return detect_frames(project, open_frames(paths), settings, Z_RANGE_UM)


def counted(project):
    """The searched frames, and the objects in them."""
    searched = project.runs.searched()
    return len(searched), project.objects.frame_id.isin(searched.frame_id).sum()


def labelled_crops(project):
    labelled = project.objects.dropna(subset="label")
    return {
        (key, label, project.crops.of(key).image.tobytes())
        for key, label in zip(labelled.object_id, labelled.label, strict=True)
    }


@pytest.mark.parametrize("seed", range(4))
def test_work_survives_and_counts_stay_fresh_whatever_happens_to_the_files(
    project, tmp_path, seed, monkeypatch
):
    if seed % 2:  # Stamps are then trusted at once, as those of older files are.
        monkeypatch.setattr(identity, "_SETTLING_NS", 0)
    rng, folders = np.random.default_rng(seed), [tmp_path / "a", tmp_path / "b"]

    def record(path):
        cells = rng.choice(12, rng.integers(1, 4), replace=False)
        places = np.c_[cells // 4, cells % 4] * 60 + rng.uniform(28, 44, (len(cells), 2))
        frame = hologram(places, rng.integers(10**9))
        iio.imwrite(path, frame)

    def new_name():
        return folders[rng.integers(2)] / f"{rng.integers(10**6)}.png"

    def swap(first, second):
        first.rename(spare := tmp_path / "spare")
        second.rename(first)
        spare.rename(second)

    changes = [
        lambda path, _: shutil.copyfile(path, new_name()),
        lambda path, _: path.rename(new_name()),
        lambda path, _: record(path),
        lambda path, _: path.unlink(),
        lambda path, other: shutil.copyfile(other, path),
        lambda *_: record(new_name()),
        swap,
    ]
    for folder, count in zip(folders, (9, 3), strict=True):
        folder.mkdir()
        for number in range(count):
            record(folder / f"{number}.png")
        record(folder / "kept.png")
    work = set()
    for turn in range(5):
        search(project, *folders)
        assert labelled_crops(project) == work
        with Project.open_or_create(tmp_path / f"fresh-{turn}", 32) as fresh:
            search(fresh, *folders)
            assert counted(project) == counted(fresh)
        # A faint ghost of the background would stay for its label, once the background changed.
        waiting = project.objects.query("label.isna() and signal_to_noise > 300").object_id
        project.set_label(waiting.sample(3, random_state=turn), "2TRC")
        work = labelled_crops(project)
        for change in rng.choice(changes, 4):
            change(*rng.choice(sorted(tmp_path.glob("[ab]/[0-9]*.png")), 2, replace=False))


def test_overwritten_frames_leave_the_counts_and_come_back_with_their_content(project, tmp_path):
    frames = drifting(7)
    search(project, folder := write_frames(tmp_path / "run", frames[:3]))
    old = project.object_ids()
    project.set_label(old[0], "SP")
    work = labelled_crops(project)
    shutil.copytree(folder, tmp_path / "archive")
    summary = search(project, write_frames(folder, frames[3:]))
    assert "3 searched frames changed" in " ".join(summary.notes)
    assert counted(project) == (4, 4)
    assert project.labels.counts()[None] == 4
    assert project.select(old).frame.isna().tolist() == [True]

    search(project, folder, settings=RunSettings(replace(OPTICS, medium_index=1.34)))
    assert labelled_crops(project) == work
    assert search(project, tmp_path / "archive").searched == 0
    assert counted(project) == (7, 7)
    assert project.select(old).frame.tolist() == [4, 5, 6]


def test_no_crop_is_cut_from_pixels_that_have_changed(project, tmp_path):
    search(project, folder := write_frames(tmp_path / "run", drifting(2)))
    first = project.object_ids()[0]
    write_frames(folder, [hologram([], 5)])
    with pytest.raises(InputError, match="has changed"):
        set_depth(run := open_run(project, 1), first, 100)
    renew_crops(run)
    assert project.crops.of(first).image[0].min() < 0.7


def test_renumbered_frames_keep_their_objects(project, tmp_path):
    frames = drifting(10)
    search(project, folder := write_frames(tmp_path / "run", frames))
    before = project.objects
    (folder / "frame_9.png").unlink()
    search(project, write_frames(folder, frames[1:]))
    assert project.object_ids() == before.object_id[1:].tolist()
    assert project.objects.file.tolist() == before.file[:-1].tolist()


def test_a_copy_counts_once_in_any_format_and_can_be_relinked(project, tmp_path):
    search(project, folder := write_frames(tmp_path / "run", frames := drifting(9)))
    ids = project.object_ids()
    tifffile.imwrite(tmp_path / "stack.tif", np.array(frames))
    assert search(project, tmp_path / "stack.tif").searched == 0
    shutil.copytree(folder, copy := tmp_path / "copy", copy_function=shutil.copyfile)
    assert "Found 9" in relink(project, copy)
    assert search(project, copy).searched == 0
    assert project.object_ids() == ids
    assert all("copy" in file for file in project.objects.file)


def test_namesakes_are_not_relinked_and_a_look_up_writes_nothing(project, tmp_path):
    frames = drifting(4)
    search(project, folder := write_frames(tmp_path / "run", frames[:2]))
    moved = folder.rename(tmp_path / "moved")
    stored = (project.folder / "project.holo3d").read_bytes()
    with pytest.raises(InputError, match="content differs"):
        relink(project, write_frames(tmp_path / "other", frames[2:]))
    assert stored_settings(project.folder, open_frames(moved)) == [SETTINGS]
    assert (project.folder / "project.holo3d").read_bytes() == stored


@pytest.mark.parametrize("seed", range(3))
def test_deleting_a_frame_of_a_long_run_changes_only_the_backgrounds_near_it(seed):
    digests = [short_hash((seed, number)) for number in range(3000)]
    before, after, early = Windows(digests), Windows(digests[1:]), Windows(digests[:1000])
    changed = [at for at in range(1, 3000) if before.key(at) != after.key(at - 1)]
    assert 0 < max(changed) < 200
    settled = list(filter(early.is_settled, range(1000)))
    assert len(settled) > 750
    assert all(early.key(at) == before.key(at) for at in settled)


@pytest.mark.parametrize(
    "unlit",
    [
        lambda rng, shape: rng.normal(4, 1.5, shape).clip(0),
        lambda rng, shape: rng.normal(30, 1, shape) + rng.normal(0, 1, (shape[0], 1)),
        lambda rng, shape: np.zeros(shape),
        lambda rng, shape: rng.normal(270, 10, shape).clip(0, 255),
    ],
    ids=["read noise", "offset and bands", "black", "glare"],
)
def test_frames_with_no_light_or_only_glare_sample_no_water(project, tmp_path, unlit):
    rng, lit = np.random.default_rng(0), drifting(9)
    lit[4] = (lit[4] * 0.3).astype(np.uint8)
    bad = [unlit(rng, lit[0].shape).astype(np.uint8) for _ in range(11)]
    summary = search(project, write_frames(tmp_path / "run", [*lit, hologram([], 99), *bad]))
    assert counted(project) == (10, 9)
    assert "shows no water" in " ".join(summary.notes)


def test_black_frames_tie_no_recordings_together_and_each_is_water_unseen(project, tmp_path):
    frames = drifting(6)
    black = [np.zeros_like(frames[0])] * 3
    search(project, folder := write_frames(tmp_path / "first", frames[:3] + black))
    assert project.runs.hologram_counts() == {1: 6}
    shutil.rmtree(folder)
    search(project, write_frames(tmp_path / "second", frames[3:] + black[:1]))
    assert counted(project) == (6, 6)


def test_a_hologram_is_all_of_its_phase_steps(project, tmp_path):
    def steps(*centres):
        y, x = np.indices((128, 192))
        discs = sum(np.hypot(y - 64, x - at) < 5 for at in centres)
        field = propagate(1 - 0.8 * discs, 90, OPTICS)
        return [np.float32(abs(field + 2 * 1j**step) ** 2) for step in range(4)]

    settings = RunSettings(
        OPTICS, geometry=make_geometry("phase-shift", steps_deg=(0, 90, 180, 270))
    )
    search(project, folder := write_frames(tmp_path / "run", steps(50)))
    search(project, folder, settings=settings)
    assert counted(project) == (1, 1)
    project.set_label(project.object_ids(), "SP")
    write_frames(folder, [steps(50)[0], *steps(140)[1:]])
    assert search(project, folder, settings=settings).searched == 1
    assert project.objects.dropna(subset="label").frame.isna().tolist() == [True]


def test_runs_with_different_optics_are_not_joined_in_silence(project, tmp_path):
    folder = write_frames(tmp_path / "run", drifting(2))
    for number, pixel_um in enumerate((0.5, 0.55)):
        settings = RunSettings(replace(OPTICS, pixel_um=pixel_um))
        search(project, folder / f"frame_{number}.png", settings=settings)
    with pytest.raises(InputError, match="different settings"):
        search(project, folder, settings=GivenSettings())


def test_a_moved_run_keeps_its_own_background_and_not_its_successor(project, tmp_path):
    camera = write_frames(tmp_path / "camera", [hologram([], 50)])
    settings = RunSettings(OPTICS, background=(camera / "frame_0.png",))
    search(project, write_frames(camera / "run", drifting(2)), settings=settings)
    archive = camera.rename(tmp_path / "archive")
    write_frames(camera, [hologram([], 51)])
    assert search(project, archive / "run", settings=GivenSettings()).searched == 0
    assert project.runs.get(1).settings.background == (str(archive / "frame_0.png"),)


def test_copies_count_once_their_original_run_is_removed(project, tmp_path):
    frames = drifting(5)
    search(project, write_frames(tmp_path / "a", frames[:3]), write_frames(tmp_path / "b", frames))
    assert project.runs.hologram_counts() == {1: 3, 2: 2}
    remove_run(project, 1)
    assert project.runs.hologram_counts() == {2: 5}
