import numpy as np
import pytest

from napari_holo3d import Project, load_model
from napari_holo3d.data.store.crops import Crop
from napari_holo3d.simulation.crops import simulate_crops
from napari_holo3d.specs import RunSettings
from napari_holo3d.workflows.classification.assistant import Advice, Assistant
from napari_holo3d.workflows.classification.training_set import TrainingSet


@pytest.fixture(scope="module")
def simulated(optics):
    return list(simulate_crops(optics, 200, seed=5, crop_px=96, kinds=["1TRC", "8TRC", "SP"]))


@pytest.fixture
def unlabelled(simulated, optics, tmp_path):
    """An assistant on a project with no labels, and the truth."""
    with Project.open_or_create(tmp_path, crop_px=96) as project:
        settings = RunSettings(optics)
        rows = [(Crop(crop, settings), None, "", None) for crop, _ in simulated]
        project.placements.import_crops(project.runs.add("simulated", settings), rows)
        truth = dict(zip(project.object_ids(), (label for _, label in simulated), strict=True))
        yield Assistant(project, load_model("starter")), truth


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
