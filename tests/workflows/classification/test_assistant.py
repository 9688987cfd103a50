from dataclasses import replace

import numpy as np
import pytest

from napari_holo3d import Cancelled, Project, load_model
from napari_holo3d.data.store.crops import Crop
from napari_holo3d.learn.model import Model
from napari_holo3d.simulation.crops import simulate_crops
from napari_holo3d.specs import RunSettings
from napari_holo3d.workflows.classification import assistant as assisting
from napari_holo3d.workflows.classification.assistant import Advice, Assistant
from napari_holo3d.workflows.classification.features import features_of
from napari_holo3d.workflows.classification.review import review_labels
from napari_holo3d.workflows.classification.training_set import TrainingSet


@pytest.fixture(scope="module")
def simulated(optics):
    return list(simulate_crops(optics, 200, seed=5, crop_px=96, kinds=["1TRC", "8TRC", "SP"]))


@pytest.fixture
def imported(simulated, optics, tmp_path):
    """A project with no labels, and the truth."""
    with Project.open_or_create(tmp_path, crop_px=96) as project:
        settings = RunSettings(optics)
        rows = [(Crop(crop, settings), None, "", None) for crop, _ in simulated]
        project.placements.import_crops(project.runs.add("simulated", settings), rows)
        yield project, dict(zip(project.object_ids(), (each for _, each in simulated), strict=True))


@pytest.fixture
def unlabelled(imported):
    return Assistant(imported[0], load_model("starter")), imported[1]


@pytest.fixture
def assessed(monkeypatch):
    """The size of each batch that a model has looked at."""
    sizes, assess = [], Model.assess

    def counting(model, crops, optics):
        sizes.append(len(crops))
        return assess(model, crops, optics)

    monkeypatch.setattr(Model, "assess", counting)
    return sizes


def test_review_looks_only_at_labelled_objects_and_only_once(imported, assessed):
    (project, truth), model = imported, load_model("starter")
    assert review_labels(project, model).empty
    project.labels.set(dict(list(truth.items())[:30]))
    first = review_labels(project, model)
    assert review_labels(project, model).equals(first)
    assert (len(first), sum(assessed)) == (30, 30)


def test_kept_features_are_of_one_model_and_one_crop(imported, assessed):
    project, model = imported[0], load_model("starter")
    first, second, third = ids = project.object_ids()[:3]
    before = features_of(project, model, ids)
    features_of(project, replace(model, trained_on=np.arange(3)), ids)
    assert sum(assessed) == 6
    project.delete(third)
    sql = "UPDATE objects SET crop_id = 3 - crop_id WHERE object_id IN (?, ?)"
    project._database.execute(sql, first, second)
    after = features_of(project, model, [second, third, first])
    assert after.index.tolist() == [second, first]
    np.testing.assert_allclose(after, before[:2], atol=1e-4)


def test_a_cancelled_look_keeps_what_it_has_done(imported, assessed, monkeypatch):
    def cancel(done, total, activity):
        if done:
            raise Cancelled

    monkeypatch.setattr("napari_holo3d.data.store.crops._BATCH_BYTES", 2**17)
    project, model = imported[0], load_model("starter")
    with pytest.raises(Cancelled):
        features_of(project, model, project.object_ids()[:9], cancel)
    assert 0 < sum(assessed) < 9
    features_of(project, model, project.object_ids()[:9])
    assert sum(assessed) == 9


def test_a_large_project_is_taken_in_by_steps_and_only_in_part(imported, assessed, monkeypatch):
    monkeypatch.setattr(assisting, "_MOST_OBJECTS", 40)
    monkeypatch.setattr(assisting, "_OBJECTS_A_STEP", 20)
    project, truth = imported
    assistant = Assistant(project, load_model("starter"), gradually=True)
    assert (sum(assessed), len(assistant.advise().proposals)) == (20, 12)
    *others, last = sorted(truth)[-16:]
    project.labels.set({each: truth[each] for each in others})
    assert len(assistant.advise().guesses) == 35
    assert not project.labels.has_drawn()
    while assistant.look_further():
        pass
    assert len(assistant.advise().guesses) == sum(assessed) == 55
    assert project.labels.has_drawn()
    assert assistant.likeness(last).idxmax() == last
    project.delete(deleted := assistant.advise().proposals)
    assert not set(deleted) & set(assistant.advise().proposals)


def test_following_the_proposals_teaches_it_and_sets_a_random_share_aside(unlabelled):
    assistant, truth = unlabelled
    project = assistant.project
    for _ in range(4):
        proposals = assistant.advise().proposals
        assert set(proposals) <= set(project.objects.query("label.isna()").object_id)
        for object_id in proposals:
            project.set_label(object_id, truth[object_id])
    advice = assistant.advise()
    assert np.mean(advice.guesses.prediction == list(truth.values())) > 0.9
    assert 6 <= advice.measured <= 16
    assert project.objects.prediction.isna().all()
    labelled = TrainingSet.of(project)
    split = labelled.split(0.1, 0)
    assert (len(split.held_out), split.unit) == (advice.measured, "the random sample")


def test_review_puts_wrong_labels_first_and_likeness_finds_the_same_class(unlabelled):
    assistant, truth = unlabelled
    wrong = [each for each, label in truth.items() if label == "8TRC"][:5]
    assistant.project.labels.set(truth | dict.fromkeys(wrong, "SP"))
    assert set(wrong) <= set(assistant.review().index[:10])
    assert {truth[each] for each in assistant.likeness(wrong[0]).nlargest(10).index} == {"8TRC"}


@pytest.mark.parametrize(
    ("accuracies", "verdict"), [((5, 6, 7, 8, 8, 9), "still help"), ((5, 9, 9, 9, 9, 9), "stopped")]
)
def test_the_curve_says_whether_more_labels_help(accuracies, verdict):
    curve = {50 * count: tenths / 10 for count, tenths in enumerate(accuracies, 1)}
    assert verdict in str(Advice([], None, curve, measured=60))
