import hashlib
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from scipy.spatial import KDTree

from napari_holo3d import InputError, Optics, load_model
from napari_holo3d.analysis.scores import Scores
from napari_holo3d.learn.model import STARTER_PATH
from napari_holo3d.learn.uncertainty import Uncertainty
from napari_holo3d.simulation.crops import simulate_crops
from napari_holo3d.simulation.specimens import UNFAMILIAR_KINDS
from shapes import OPTICS, shape_crops


def test_a_prediction_does_not_depend_on_its_batch(model):
    crops, _ = shape_crops(70, seed=2)
    together = model.predict(crops, OPTICS)
    np.testing.assert_allclose(together.sum(1), 1, atol=1e-5)
    np.testing.assert_allclose(model.predict(crops[60:61], OPTICS), together[60:61], atol=1e-4)
    assert model.predict(crops[:0], OPTICS).shape == (0, 2)


def test_shapes_that_it_never_saw_are_flagged(model):
    known, strange = shape_crops(100, 3)[0], shape_crops(50, 3, {"disc": (10, 10)})[0]
    assert model.assess(known, OPTICS).unfamiliar.mean() <= 0.1
    assert model.assess(strange, OPTICS).unfamiliar.mean() >= 0.9


@pytest.mark.parametrize(
    ("crops", "cause"),
    [(np.ones((2, 32, 32)), r"\(N, 2, H, W\)"), (np.full((1, 2, 32, 32), np.nan), "NaN")],
)
def test_bad_crops_are_refused(model, crops, cause):
    with pytest.raises(InputError, match=cause):
        model.predict(crops, OPTICS)


def test_a_model_is_never_saved_over_another(model, tmp_path):
    assert model.saved_as(tmp_path / "first.safetensors").name == "first"
    with pytest.raises(InputError, match="already exists"):
        model.save(tmp_path / "first.safetensors")


def test_files_that_are_not_whole_models_are_refused(model, tmp_path):
    path = tmp_path / "model.safetensors"
    with pytest.raises(InputError, match="no model file"):
        load_model(path)
    model.save(path)
    whole = path.read_bytes()
    for content, cause in [
        (whole[: len(whole) // 2], "not a whole"),
        (safetensors.torch.save({"weight": torch.ones(1)}), "not a whole"),
        (whole.replace(rb"\"format\": 2", rb"\"format\": 9"), "newer"),
    ]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=cause):
            load_model(path)


RELEASED = Path(__file__).parents[1] / "fixtures/format-1/model.safetensors"


@pytest.mark.parametrize(
    ("file", "damage"),
    [
        (STARTER_PATH, bytes(32_768)),
        (STARTER_PATH, b"abcd"),
        (RELEASED, bytes(32_768)),
        (RELEASED, bytes(4096)),
        (RELEASED, b"\xff" * 512),
    ],
    ids=["zeroed", "four bytes", "format 1 zeroed", "format 1 page", "format 1 erased"],
)
def test_damage_anywhere_in_the_weights_is_refused(file, damage, tmp_path):
    whole = file.read_bytes()
    for start in range(12_288, len(whole) - len(damage), 20_480):
        (tmp_path / "model").write_bytes(whole[:start] + damage + whole[start + len(damage) :])
        with pytest.raises(InputError, match="damaged"):
            load_model(tmp_path / "model")


def test_the_checksum_covers_the_class_names(tmp_path):
    (tmp_path / "model").write_bytes(STARTER_PATH.read_bytes().replace(b"8TRC", b"9TRC"))
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path / "model")


def test_a_model_keeps_the_id_that_projects_know_it_by(model, tmp_path):
    assert load_model(RELEASED).model_id == hashlib.sha256(RELEASED.read_bytes()).hexdigest()
    model.save(tmp_path / "model")
    assert load_model(tmp_path / "model").model_id == model.model_id


def test_calibration_finds_a_known_temperature():
    generator = torch.Generator().manual_seed(0)
    logits = 2 * torch.randn(4000, 5, generator=generator)
    targets = logits.softmax(1).multinomial(1, generator=generator)[:, 0]
    uncertainty = Uncertainty(1)
    uncertainty.calibrate(2.5 * logits, targets, views=1)
    assert uncertainty.temperature.item() == pytest.approx(2.5, rel=0.06)


def test_the_starter_sorts_new_simulated_crops_and_finds_no_cells_in_other_shapes(optics):
    starter = load_model("starter")
    assert "trained on simulation" in starter.name
    crops, labels = zip(*simulate_crops(optics, 200, seed=2027), strict=True)
    probabilities, unfamiliar, _ = starter.assess(crops, optics)
    targets = np.array([starter.classes.index(label) for label in labels])
    assert Scores(starter.card.classes, targets, probabilities).accuracy > 0.8
    assert unfamiliar.mean() < 0.04
    others = [crop for crop, _ in simulate_crops(optics, 40, 2027, kinds=UNFAMILIAR_KINDS)]
    assert (
        starter.predict(others, optics).argmax(1) == starter.classes.index("debris")
    ).mean() > 0.94


def test_the_starter_gives_features_for_any_optics_but_flags_pixels_too_coarse_for_trc():
    starter, coarse = load_model("starter"), Optics(0.633, 3.6, 1.33)
    crops, labels = shape_crops(40, seed=0)
    _, unfamiliar, features = starter.assess(crops, coarse)
    assert unfamiliar.all()
    nearest = KDTree(features).query(features, 2)[1][:, 1]
    assert (labels[nearest] == labels).all()
    assert STARTER_PATH.stat().st_size < 5e6
