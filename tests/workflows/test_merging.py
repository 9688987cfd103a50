"""Two people's projects of the same simulated frames."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from napari_holo3d import InputError, Optics, Project, RunSettings, Sample, Sampling, open_frames
from napari_holo3d import workflows as jobs
from napari_holo3d.analysis.agreement import agreements
from napari_holo3d.cli import main
from napari_holo3d.data.store.merging.verdicts import Verdict, reconciled

OPTICS = Optics(0.65, 0.5, 1.333)
STATE = ["object_id", "frame", "y_px", "z_um", "label", "unsure", "cell_count", "sample"]


@pytest.fixture(scope="module")
def detected(tmp_path_factory):
    """Ann searched the near depths, and Ben a copy of the frames, farther, and one more sample."""
    folder = tmp_path_factory.mktemp("apart")
    jobs.write_run(folder / "run", OPTICS, 3, 4, (384, 384), (100, 400), per_frame=6)
    jobs.write_run(folder / "more", OPTICS, 2, 5, (256, 256), (200, 400), per_frame=3)
    shutil.copytree(folder / "run", folder / "copy")
    for name, runs, z_range in (
        ("ann", ["run"], (100, 260)),
        ("ben", ["copy", "more"], (130, 420)),
    ):
        with Project.open_or_create(folder / name) as project:
            frames = open_frames([folder / each for each in runs])
            jobs.detect_frames(project, frames, RunSettings(OPTICS, "still"), z_range)
    return folder


@pytest.fixture
def pair(detected, tmp_path, monkeypatch):
    """Both projects, and for each true object the id that each has for it."""
    monkeypatch.chdir(tmp_path)
    ann, ben = (Project.open(shutil.copytree(detected / name, name)) for name in ("ann", "ben"))
    truth = pd.read_csv(detected / "run" / "truth.csv")
    with ann, ben:
        yield ann, ben, truth.assign(ann=found_as(ann, truth), ben=found_as(ben, truth))


def near(project, row):
    found = project.objects.loc[lambda table: table.frame == row.frame]
    return found[np.hypot(found.y_px - row.y_px, found.x_px - row.x_px) < 15]


def found_as(project, truth):
    return [next(iter(near(project, row).object_id), None) for row in truth.itertuples()]


def test_projects_that_were_detected_apart_are_joined_whole_and_parted_again(pair, monkeypatch):
    ann, ben, truth = pair
    both, far = truth.dropna(subset=["ann", "ben"]), truth[truth.ann.isna()].dropna(subset="ben")
    a, b = both.ann.tolist(), both.ben.tolist()
    assert (len(both) >= 6, len(far) >= 2) == (True, True)
    monkeypatch.setattr("getpass.getuser", lambda: "Ann")
    ann.labels.set({a[0]: "1TRC", a[1]: "2TRC", a[2]: "SP", a[5]: "SP"})
    monkeypatch.setattr("getpass.getuser", lambda: "Ben")
    ben.class_list.add("Chlorella", 1)
    ben.labels.set({b[0]: "1TRC", b[1]: "4TRC", b[4]: "SP", far.ben.iloc[0]: "Chlorella"})
    ben.labels.set_cell_count(b[3], 7)
    ben.labels.set_unsure(b[4])
    ben.delete(b[5])
    jobs.set_depth(jobs.open_run(ben, 1), b[2], 222)
    ben.samples.set([Sample("copy", ("copy",), dilution=5, factors={"note": "x"})])
    ben.sampling = Sampling(pumped_ml=2)
    before, samples, theirs = ann.objects[STATE], ann.samples.all(), ben.objects

    def check_merged():
        rows = ann.objects.set_index("object_id")
        assert [len(near(ann, row)) for row in truth.itertuples()] == [1] * len(truth)
        assert rows.label[[*a[:6], far.ben.iloc[0]]].tolist() == [
            *("1TRC", "2TRC", "SP", "8TRC", "SP", "SP", "Chlorella")
        ]
        assert rows.unsure[a[:6]].tolist() == [False, True, False, False, True, True]
        assert rows.rival_label.dropna().to_dict() == {a[1]: "4TRC", a[5]: "not an object"}
        assert (rows.cell_count[a[3]], rows.z_um[a[2]]) == (7, 222)
        history = ann.labels.history(a[1])
        assert history[["author", "label"]].to_numpy().tolist() == [
            ["Ann", "2TRC"],
            ["Ben", "4TRC"],
        ]
        assert [(s.name, s.dilution, s.pumped_ml) for s in ann.samples.all()] == [
            ("run", 5, None),
            ("more", 1, 2),
        ]

    monkeypatch.setattr("getpass.getuser", lambda: "Cy")
    assert jobs.merge_projects(ann, ["ben"]).disputes == 2
    check_merged()
    (agreement,) = jobs.agreement_of(ann)
    assert (agreement.confusion.to_numpy().sum(), agreement.confusion["4TRC"]["2TRC"]) == (3, 1)
    assert jobs.count_project(ann, Sampling(chamber_depth_um=300)).summary.per_ml.notna().all()
    pd.testing.assert_frame_equal(ben.objects, theirs)

    merged = ann.objects
    assert "No frame, object or label was new" in str(jobs.merge_projects(ann, ["ben"]))
    pd.testing.assert_frame_equal(ann.objects, merged)

    assert ann.undo().action == "merge"
    pd.testing.assert_frame_equal(ann.objects[STATE], before)
    assert (ann.samples.all(), jobs.agreement_of(ann)) == (samples, [])
    assert set(ann.runs.searched().far_um) == {260}

    jobs.merge_projects(ann, ["ben"])
    check_merged()
    ann.close()
    assert main(["merge", "ann", "ben"]) == 0
    jobs.restore_project("ann")
    with Project.open("ann") as restored:
        restored_rows = restored.objects[STATE].sort_values("object_id", ignore_index=True)
        pd.testing.assert_frame_equal(
            restored_rows, before.sort_values("object_id", ignore_index=True)
        )


def test_a_decided_dispute_stays_decided_both_ways(pair):
    ann, ben, truth = pair
    a, b = truth.dropna(subset=["ann", "ben"]).iloc[0][["ann", "ben"]]
    ann.set_label(a, "1TRC")
    ben.set_label(b, "2TRC")
    jobs.merge_projects(ann, ["ben"])
    ann.set_label(a, "4TRC")
    assert (
        jobs.merge_projects(ann, ["ben"]).disputes
        == jobs.merge_projects(ben, ["ann"]).disputes
        == 0
    )
    assert ann.select([a]).label.item() == ben.select([b]).label.item() == "4TRC"


def test_a_released_project_is_read_and_left_as_it_is(tmp_path):
    old = shutil.copytree(Path(__file__).parents[1] / "fixtures" / "format-1", tmp_path / "old")
    content = (old / "project.holo3d").read_bytes()
    with Project.open_or_create(tmp_path / "new") as project:
        jobs.merge_projects(project, [old, old])
        assert (
            project.objects.label.dropna().tolist()
            == pd.read_csv(old / "expected.csv").label.dropna().tolist()
        )
        with pytest.raises(InputError, match="with itself"):
            jobs.merge_projects(project, [project.folder])
    assert (old / "project.holo3d").read_bytes() == content


VERDICTS = st.tuples(
    st.sampled_from([None, "a", "b"]), st.booleans(), st.none(), st.booleans(), st.none()
).map(Verdict._make)


@settings(derandomize=True)
@given(VERDICTS, VERDICTS)
def test_no_word_is_lost_and_a_difference_is_unsure(own, other):
    result, words = reconciled(own, other), {own.word, other.word} - {None}
    assert {result.word, result.rival_label} - {None} == words
    assert result.unsure or len(words) < 2


def test_kappa_is_that_of_scikit_learn():
    rng = np.random.default_rng(0)
    own = rng.choice(list("abc"), 200, p=[0.6, 0.3, 0.1])
    other = np.where(rng.random(200) < 0.7, own, rng.choice(list("abcd"), 200))
    (found,) = agreements(pd.DataFrame({"project": "p", "own": own, "other": other}), [])
    assert found.kappa == pytest.approx(cohen_kappa_score(own, other))
