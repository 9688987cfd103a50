"""Compact crops lose less than their noise, and exact ones nothing."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_holo3d import Project, RunSettings, detect, load_model, workflows
from napari_holo3d.data.store.crops import crop_digest, encoding
from napari_holo3d.simulation.runs import simulate_run
from napari_holo3d.workflows.recordings.cutting import placed
from napari_holo3d.workflows.recordings.runs import attach_run


def field_of(image):
    return image[0] * np.exp(1j * image[1].astype(float))


@given(st.integers(1, 65), st.sampled_from([0, 0.004, 0.02, 0.5]), st.sampled_from([0.01, 1, 300]))
def test_the_loss_is_a_small_share_of_the_noise_or_of_the_light(side, noise, light):
    rng = np.random.default_rng(side)
    field = light * (1 + noise * rng.normal(size=(side, side, 2)) @ [1, 1j])
    field[: side // 3, : side // 3] *= -0.5
    image = np.stack([np.abs(field), np.angle(field)])
    error = field_of(encoding.decoded(stored := encoding.compact(image))) - field
    # The step is at most 7.5% of the light, and rounding is off by at most half of it in each part.
    assert np.sqrt(np.mean(np.abs(error) ** 2)) < 0.075 / np.sqrt(2) * np.abs(field).mean()
    if side > 32 and noise:
        assert np.std(error) < (noise + 0.004) * light
    assert encoding.is_intact(stored, 0)
    assert not encoding.is_intact(stored[:-3] + b"abc", 0)
    assert (encoding.decoded(encoding.exact(image)) == image.astype(np.float16)).all()


@given(st.lists(st.integers(1, 40), max_size=4))
def test_outlines_come_back_within_a_sixtieth_of_a_pixel(lengths):
    lines = [np.random.default_rng(n).uniform(-3000, 3000, (n, 2)) for n in lengths]
    for line, back in zip(
        lines, encoding.decoded_lines(encoding.encoded_lines(lines)), strict=True
    ):
        np.testing.assert_allclose(back, line, atol=1 / 60, rtol=0)


def test_simulated_objects_keep_their_classes_in_a_fifth_of_the_room(optics, tmp_path):
    run = simulate_run(optics, 2, (512, 512), (100, 400), per_frame=12, seed=7)
    model, settings = load_model("starter"), RunSettings(optics)
    found = [detect(frame, optics, run.z_range_um) for frame in run.frames]
    with Project.open_or_create(tmp_path) as project:
        attached = attach_run(project, workflows.Recording(list(run.frames), settings))
        for frame_id, each in zip(attached.frame_ids, found, strict=True):
            project.placements.replace_detections(frame_id, placed(each, settings))
        crops = [project.crops.of(each) for each in project.object_ids()]
        digests = project.crops.digests(project.object_ids())[:, 1]
    fresh = model.predict(np.concatenate([each.crops for each in found]), optics)
    stored = model.predict(np.array([each.image for each in crops]), optics)
    assert stored.argmax(1).tolist() == fresh.argmax(1).tolist()
    assert stored == pytest.approx(fresh, abs=0.1)
    assert np.mean([len(each.encoded()[0]) for each in crops]) < 2 * 2 * 128**2 / 5
    assert digests.tolist() == [crop_digest(each.image) for each in crops]
