import numpy as np
import pytest
import torch

from napari_holo3d import load_model
from napari_holo3d.errors import Cancelled
from napari_holo3d.learn.inputs.augmentation import Augmentation
from napari_holo3d.learn.networks.residual import ResConvBlock
from napari_holo3d.learn.recipes import Recipe
from napari_holo3d.specs import ARCHITECTURES
from shapes import OPTICS, shape_crops


def cancel_at(step):
    def progress(done, total, activity):
        if done >= step:
            raise Cancelled

    return progress


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_architecture_learns_and_survives_its_file(train, architecture, tmp_path):
    model, _ = train(architecture, {"epochs": 7, "batch": 8, "learning_rate": 2e-3})
    crops, labels = shape_crops(40, seed=1)
    probabilities = model.predict(crops, OPTICS)
    assert np.mean(np.array(model.classes)[probabilities.argmax(1)] == labels) >= 0.9
    model.save(tmp_path / "model.safetensors")
    loaded = load_model(tmp_path / "model.safetensors")
    assert loaded.card == model.card
    np.testing.assert_allclose(loaded.predict(crops, OPTICS), probabilities, atol=1e-5)


def test_a_seed_repeats_a_training_and_leaves_torchs_generator_alone(train):
    before = torch.get_rng_state()
    first, again, other = (train(seed=seed)[0].model_id for seed in (1, 1, 2))
    assert first == again != other
    assert torch.equal(before, torch.get_rng_state())


def test_an_interrupted_training_resumes_to_the_same_model(train, tmp_path):
    checkpoint = tmp_path / "state"
    _, stopped = train("cnn2d", progress=cancel_at(12), checkpoint=checkpoint)
    assert (stopped.cancelled, len(stopped.history)) == (True, 1)
    assert train("cnn2d", checkpoint=checkpoint)[0].model_id == train("cnn2d")[0].model_id


def test_cancelling_keeps_the_best_epoch_and_not_the_last_step(train):
    model, outcome = train("cnn2d", {"epochs": 9}, progress=cancel_at(20))
    same, _ = train("cnn2d", {"epochs": outcome.kept.number})
    for name, weights in same.network.state_dict().items():
        assert torch.equal(model.network.state_dict()[name], weights)
    with pytest.raises(Cancelled):
        train(progress=cancel_at(1))


def test_training_stops_when_validation_stalls_and_says_whether_it_did(train):
    _, stalled = train("cnn2d", {"epochs": 50, "patience": 2, "learning_rate": 0.0})
    assert stalled.converged
    assert len(stalled.history) == stalled.kept.number + 2 < 50
    assert not train("cnn2d")[1].converged


def test_balanced_weights_give_each_class_the_same_share_of_the_loss():
    targets = torch.tensor([0] * 9 + [2] * 3)
    weights = Recipe(1e-3, 0, 8, 1, Augmentation()).class_weights(targets, classes=3)
    torch.testing.assert_close(weights[[0, 2]] * torch.tensor([9, 3]), torch.tensor([6.0, 6.0]))


def test_the_3d_block_halves_the_sides_and_keeps_the_depth():
    block, volume = ResConvBlock(2, 8, volumetric=True).eval(), torch.randn(2, 2, 13, 16, 16)
    summed = block.convolutions(volume) + block.projection(volume)
    torch.testing.assert_close(block(volume), torch.nn.MaxPool3d((1, 2, 2))(summed))
