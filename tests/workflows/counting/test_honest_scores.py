"""What is new to a model, and what may correct a count, on a simulated flowing run."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from discs import OPTICS, Z_RANGE_UM, hologram, write_frames
from napari_holo3d import InputError, Project, draw_sample, load_model, open_frames
from napari_holo3d.cli import main
from napari_holo3d.specs import RunSettings, Sampling
from napari_holo3d.workflows.classification.assistant import Assistant
from napari_holo3d.workflows.classification.evaluation import evaluate_model
from napari_holo3d.workflows.classification.training import train_project
from napari_holo3d.workflows.classification.training_set import TrainingSet
from napari_holo3d.workflows.counting.counts import count_project
from napari_holo3d.workflows.counting.random_sample import RandomSample
from napari_holo3d.workflows.counting.tracks import track_project
from napari_holo3d.workflows.counting.views import Views, tracks_among
from napari_holo3d.workflows.detection.run_search import detect_run
from napari_holo3d.workflows.recordings.recording import Recording
from napari_holo3d.workflows.recordings.runs import attach_run

NAMES = ["2TRC", "SP"]


def detect_flow(project, folder, count, seed):
    """Discs that cross in four frames. Two enter with each frame, and none repeats a place."""
    rng = np.random.default_rng(seed)
    discs = [
        (k, rng.uniform(25, 65) + 95 * lane, rng.uniform(25, 50))
        for k in range(-3, count)
        for lane in (0, 1)
    ]
    frames = [
        hologram([(y, x + 60 * (n - k)) for k, y, x in discs if 0 <= n - k < 4], n + 100 * seed)
        for n in range(count)
    ]
    recording = Recording(open_frames(write_frames(folder, frames)), RunSettings(OPTICS))
    detect_run(attach_run(project, recording), Z_RANGE_UM)


@pytest.fixture(scope="module")
def detected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flow")
    with Project.open_or_create(folder / "project", crop_px=64) as project:
        detect_flow(project, folder / "run", 45, seed=0)
    return folder / "project"


@pytest.fixture
def project(detected, tmp_path):
    """It has never been tracked."""
    with Project.open(shutil.copytree(detected, tmp_path / "project")) as project:
        yield project


@pytest.fixture
def discs(project):
    """By object id, the disc that it is a view of, from where the simulation put it."""
    objects = project.objects.set_index("object_id")
    return 2 * (objects.frame - (objects.x_px - 7) // 60 + 3).astype(int) + (objects.y_px > 92)


@pytest.fixture
def truth(project, discs):
    """The true classes. A classifier has called a fifth of the 2TRC SP."""
    truth = (discs % 4 == 0).map({False: "2TRC", True: "SP"})
    says_speck = (truth == "SP") | (discs % 5 == 1)
    project.predictions.add_model("id", "made up", NAMES)
    for batch in project.crops.batches(project.object_ids()):
        shares = np.eye(2)[says_speck[batch.object_ids].to_numpy(int)]
        project.predictions.add("id", batch, shares, *np.zeros((2, len(shares)), bool))
    return truth


def summary(project):
    return count_project(project, Sampling(pumped_ml=1)).summary.set_index("class")


def fix_mistakes(project, truth):
    objects = project.objects.set_index("object_id")
    project.labels.set(truth[objects.prediction != truth].to_dict())


def test_no_held_out_or_evaluated_object_has_another_view_in_training(project, discs, truth):
    first = truth[project.objects.set_index("object_id").frame < 8]
    project.labels.set(first.to_dict())
    labelled = TrainingSet.of(project)
    split = labelled.split(0.15, 0)
    trained, held = (discs[labelled.objects.object_id[r]] for r in (split.training, split.held_out))
    assert held.is_unique
    assert len(held) >= 2
    assert not set(held) & set(trained)
    training = train_project(project, init=load_model("starter"))
    assert " objects (" in training.notes[-1]
    assert "95% interval" in training.notes[-1]

    project.labels.set(truth.to_dict())
    new = discs.nunique() - discs[first.index].nunique()
    assert evaluate_model(project, training.model).scores.tally.objects == new
    track_project(project)
    project.delete(first.index)  # Their other views are still not new.
    assert len(Views.of(project).one_each(project.object_ids())) > new
    assert evaluate_model(project, training.model).scores.tally.objects == new


def test_a_released_model_that_knows_one_view_has_seen_the_track(project, discs, truth):
    known = discs.drop_duplicates().index.tolist()
    model = replace(load_model("starter"), trained_on=project.crops.digests(known).ravel())
    project.labels.set(truth.drop(known).to_dict())
    with pytest.raises(InputError, match="another view"):
        evaluate_model(project, model)
    project.set_label(truth.index, None)
    project.labels.set(truth[draw_sample(project, 30)].to_dict())
    assert Assistant(project, model).advise().measured == 0
    assert Assistant(project, load_model("starter")).advise().measured == 30


def test_tracking_only_round_some_objects_joins_their_views(project, discs, monkeypatch):
    monkeypatch.setattr("napari_holo3d.workflows.counting.views._MOST_BETWEEN", 60)
    frames = project.objects.set_index("object_id").frame
    ids = frames.index[frames.isin([3, 5, 6, 9, 11, 40, 42])]
    tracks = pd.Series(tracks_among(project, ids), ids)
    for stretch in ids[frames[ids] < 20], ids[frames[ids] > 20]:
        assert tracks[stretch].nunique() == discs[stretch].nunique() < len(stretch)
    assert tracks.groupby(discs[ids]).nunique().eq(1).all()


def test_a_sample_that_reaches_a_little_way_is_the_start_of_the_whole_order(project, truth):
    project.labels.set(truth[[*draw_sample(project, 9)[:6], *truth.index[:30]]].to_dict())
    part, whole = (RandomSample.of(project, Views.of(project), reach) for reach in (20, 1000))
    assert len(part.order) < len(whole.order)
    assert part.order[:20].equals(whole.order[:20])
    assert (part.labelled, part.drawn) == (whole.labelled, whole.drawn)


def test_a_view_that_lost_its_frame_stays_with_its_track_when_it_is_renumbered(project, discs):
    track_project(project)
    lost = project.objects.object_id[project.objects.frame == 20]
    for each in lost:
        project._database.execute("UPDATE objects SET frame_id = NULL WHERE object_id = ?", each)
    for _ in range(2):
        track_project(project)
        views = Views.of(project)
        assert set(discs[views.with_other_views(lost)]) == set(discs[lost])
        assert views.track.groupby(discs).nunique()[discs[lost]].eq(1).all()


def test_fixing_only_mistakes_corrects_nothing_even_among_drawn_objects(project, truth):
    project.labels.set(truth[:200].to_dict())
    assert "corrected_count" not in summary(project)
    project.undo()
    draw_sample(project, 90)
    fix_mistakes(project, truth)
    project.labels.set(truth[truth == "SP"].to_dict())
    assert "corrected_count" not in summary(project)


def test_mistakes_that_are_fixed_before_the_draw_are_not_corrected_twice(project, discs, truth):
    fix_mistakes(project, truth)
    project.labels.set(truth[draw_sample(project, 30)].to_dict())
    assert discs[truth == "SP"].nunique() == summary(project).corrected_count.SP


def test_a_drawn_sample_corrects_the_counts_whatever_is_fixed_later(
    project, discs, truth, tmp_path
):
    sheet, specks = tmp_path / "sample.csv", discs[truth == "SP"].nunique()
    assert main(["draw", str(project.folder), "--count", "90", "--out", str(sheet)]) == 0
    table = pd.read_csv(sheet)
    assert discs[table.object_id].nunique() == 90
    table.assign(label=table.object_id.map(truth)).to_csv(sheet)
    assert main(["import", str(sheet), "--project", str(project.folder)]) == 0
    corrected = summary(project).corrected_count.SP
    assert corrected == pytest.approx(specks, abs=4)
    fix_mistakes(project, truth)
    assert corrected == summary(project).corrected_count.SP


def test_a_sample_does_not_stand_for_frames_that_came_later(project, truth, tmp_path):
    def sample():
        return RandomSample.of(project, Views.of(project)).labelled

    project.labels.set(truth[first := draw_sample(project, 60)].to_dict())
    assert sample() == first
    detect_flow(project, tmp_path / "later", 20, seed=1)
    assert len(sample()) < 45
    project.set_label(more := draw_sample(project, 60), "SP")
    assert set(sample()) >= set(more)
    assert not set(more) <= set(truth.index)


def test_an_unfamiliar_object_adds_no_cells_until_it_is_labelled(project, discs):
    # A third of the discs are strange. One odd view of any other does not make it so.
    is_strange, is_odd = discs % 3 == 0, ~discs.duplicated() & (discs.map(discs.value_counts()) > 2)
    project.predictions.add_model("id", "made up", NAMES)
    for batch in project.crops.batches(project.object_ids()):
        flags = (is_strange | is_odd)[batch.object_ids].to_numpy()
        project.predictions.add(
            "id", batch, np.tile([1.0, 0], (len(flags), 1)), flags, flags & False
        )
    every, strange = discs.nunique(), discs[is_strange].nunique()
    total = summary(project).loc["total"]
    assert (total["count"], total.unfamiliar) == (every, strange)
    assert total.cells_per_ml == pytest.approx(2 * (every - strange))
    assert total.cells_per_ml_high > 2 * every
    assert "add no cells" in " ".join(count_project(project).notes)

    project.set_label(discs.index[is_strange][:1], "2TRC")
    assert summary(project).cells_per_ml["total"] == pytest.approx(2 * (every - strange + 1))
    project.labels.set(
        is_strange[draw_sample(project, 40)].map({True: "SP", False: "2TRC"}).to_dict()
    )
    corrected = summary(project).corrected_cells_per_ml["total"]
    assert corrected == pytest.approx(2 * (every - strange), abs=2)
