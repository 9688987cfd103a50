import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from napari_holo3d import InputError, Optics, Project, load_model
from napari_holo3d.data.store.crops import Crop
from napari_holo3d.errors import Cancelled
from napari_holo3d.learn.model import Model
from napari_holo3d.learn.training import recipe_for
from napari_holo3d.specs import ObjectClass, RunSettings
from napari_holo3d.workflows.classification.evaluation import evaluate_model
from napari_holo3d.workflows.classification.prediction import classify_objects
from napari_holo3d.workflows.classification.training import train_project
from napari_holo3d.workflows.studies import comparison
from shapes import OPTICS, shape_crops


def add_shapes(project, count, seed, optics=OPTICS):
    project.class_list.set(
        [ObjectClass(name, 1, "#ffffff") for name in ("dot", "rod", "one", "none")]
    )
    settings = RunSettings(optics)
    rows = [
        (Crop(crop, settings), name, "", None)
        for crop, name in zip(*shape_crops(count, seed), strict=True)
    ]
    project.placements.import_crops(project.runs.add("shapes", settings), rows)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """On 40 shapes, of which one is the only example of its class and one has no label."""
    with Project.open_or_create(tmp_path_factory.mktemp("trained"), crop_px=32) as project:
        add_shapes(project, 40, seed=0)
        first, second = project.objects.object_id[:2]
        project.set_label(first, "one")
        project.set_label(second, None)
        yield project, train_project(project)


def test_training_goes_on_with_an_empty_and_a_tiny_class_and_says_so(trained):
    _, training = trained
    assert training.model.classes == ["dot", "rod", "one"]
    notes = " ".join(training.notes)
    assert "no examples of none" in notes
    assert "one (1)" in notes
    assert "split by object" in notes


def test_training_without_two_classes_is_refused(project):
    with pytest.raises(InputError, match="no object has a label"):
        train_project(project)


def test_predictions_never_become_labels_or_training_examples(trained):
    project, training = trained
    before = project.objects.label
    assert classify_objects(project, training.model).counts.total() == 40
    assert project.objects.label.equals(before)
    assert project.objects.prediction[1] == "rod"
    assert "39 labels" in train_project(project, init=training.model).model.description


def test_resuming_classifies_only_what_this_very_model_has_not(trained, project, monkeypatch):
    model, assessed, assess = trained[1].model, [], Model.assess
    monkeypatch.setattr(
        Model, "assess", lambda *given: (assessed.append(len(given[1])), assess(*given))[1]
    )
    add_shapes(project, 6, seed=1)
    classify_objects(project, model, project.object_ids()[:4])
    resumed = classify_objects(project, model, resume=True)
    assert assessed == [4, 2]
    assert "6 objects (4 already done)" in str(resumed)
    assert replace(resumed, already_done=0) == classify_objects(project, model)
    namesake = replace(model, curves=model.curves[:0])
    assert not classify_objects(project, namesake, resume=True).already_done


def test_a_model_sees_no_further_out_than_its_training_crops_reached(trained):
    model = train_project(trained[0], init=load_model("starter")).model
    crops = shape_crops(6, seed=2)[0]
    wider = np.random.default_rng(0).uniform(0, 1, (6, 2, 96, 96))
    wider[..., 32:64, 32:64] = crops
    np.testing.assert_allclose(
        model.predict(wider, OPTICS), model.predict(crops, OPTICS), atol=1e-5
    )


def test_a_model_starts_another_with_other_classes_but_not_another_network(trained, project):
    add_shapes(project, 12, seed=1)
    project.set_label(project.objects.query("label == 'dot'").object_id, "none")
    start = trained[1].model
    model = train_project(project, init=start).model
    crops, labels = shape_crops(40, seed=2)
    assert model.classes == ["rod", "none"]
    assert np.mean(model.predict(crops, OPTICS).argmax(1) == (labels == "dot")) >= 0.9
    assert np.isin(start.trained_on, model.trained_on).all()
    with pytest.raises(InputError, match="can't start from"):
        train_project(project, "cnn2d", init=start)


def test_crops_from_unsuitable_optics_are_refused_or_all_flagged(trained, project):
    add_shapes(project, 2, seed=1, optics=Optics(0.65, 5, 1.333))
    fixed_view = load_model(Path(__file__).parents[2] / "fixtures/format-1/model.safetensors")
    with pytest.raises(InputError, match="too coarse"):
        classify_objects(project, fixed_view)
    assert project.objects.prediction.isna().all()
    assert "5 µm are too coarse" in str(classify_objects(project, trained[1].model))
    assert project.objects.unfamiliar.all()


def test_fast3d_starts_from_the_starter_unless_told_otherwise(trained):
    project, training = trained
    assert "starting from starter" in training.model.description
    assert training.model.card.volume.follows_size
    fresh = train_project(project, from_nothing=True).model
    assert ("starting" in fresh.description, fresh.sizer) == (False, None)
    with pytest.raises(InputError, match="choose one"):
        train_project(project, init=fresh, from_nothing=True)


def test_evaluation_leaves_out_training_objects_in_any_project(trained, project, tmp_path):
    model = trained[1].model
    add_shapes(project, 40, seed=0)
    project.delete(project.objects.object_id[1])
    assert "held out" in evaluate_model(project, model).notes[0]
    add_shapes(project, 30, seed=5)
    evaluate_model(project, model, defocus_um=5).write(tmp_path / "out")
    metrics = json.loads((tmp_path / "out" / "metrics.json").read_text())
    assert (metrics["count"], metrics["notes"]) == (
        30,
        ["Left out 39 objects that were used in training."],
    )
    assert min(metrics["accuracy"], metrics["macro_f1"]) > 0.6
    assert metrics["nll"] != evaluate_model(project, model).scores.nll
    assert len(list((tmp_path / "out").glob("*.png"))) == 7


def test_an_interrupted_comparison_resumes_and_reports_what_did_not_converge(
    project, tmp_path, monkeypatch
):
    monkeypatch.setattr(
        comparison, "recipe_for", lambda *given: replace(recipe_for(*given), epochs=2)
    )
    add_shapes(project, 24, seed=0)
    out, shown = tmp_path / "study", []

    def interrupt(done, total, activity):
        if activity == "cnn3d, fold 1, epoch 2":
            raise Cancelled

    with pytest.raises(Cancelled):
        comparison.Comparison(project, out, reduced=True).run(interrupt)
    study = comparison.Comparison(project, out, reduced=True, extra=["fast3d"])
    assert study.estimated_seconds() > 0
    table = study.run(lambda done, total, activity: shown.append(activity))
    assert shown[0] == "cnn3d, fold 1"
    assert list(table.model[:5]) == ["cnn2d", "cnn3d", "cnn2d-augm", "cnn3d-augm", "fast3d-augm"]
    assert (out / "table1.txt").read_text("utf-8").count("not converged") == 8
    memory = pd.read_csv(out / "costs.csv", index_col="model").training_mb
    assert memory["cnn3d"] > 2 * memory["cnn2d"]
    with pytest.raises(InputError, match="another protocol"):
        comparison.Comparison(project, out, reduced=True, seed=1)
