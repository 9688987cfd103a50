import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from napari_holo3d import InputError, Optics, load_model, propagate
from napari_holo3d.learn.architectures import architecture_named
from napari_holo3d.learn.inputs.augmentation import Augmentation
from napari_holo3d.learn.inputs.volumes import Volume, defocused
from napari_holo3d.learn.training_loop import seeded


def blob(side, pixel_um, phase=1.0, width_um=5.0):
    """A Gaussian phase object, as a batch of one crop."""
    y, x = (np.indices((side, side)) - (side - 1) / 2) * pixel_um
    field = np.exp(1j * phase * np.exp(-(y**2 + x**2) / width_um**2))
    return np.stack([np.abs(field), np.angle(field)])[None]


def field_of(crops):
    return crops[:, 0] * np.exp(1j * crops[:, 1])


def test_the_papers_volume_is_13_planes_3_43_um_apart(optics):
    volume = architecture_named("cnn3d").volume(Volume.across(64, 128, optics))
    crops = blob(128, 0.5)
    planes = 1 + volume.planes(*volume.framed(crops, optics)).fields.cpu().numpy()
    assert planes.shape == (1, 13, 128, 128)
    for index in (0, 6, 9):
        expected = propagate(field_of(crops)[0], (index - 6) * 3.43, optics)
        np.testing.assert_allclose(planes[0, index], expected, atol=2e-3)


def test_the_fast_depth_step_goes_as_the_depth_of_field(optics):
    fine, coarse = (
        architecture_named("fast3d").volume(Volume.across(view, 128, optics)) for view in (64, 192)
    )
    np.testing.assert_allclose(coarse.planes_um, 9 * np.array(fine.planes_um))


@given(st.floats(0.3, 1.4), st.sampled_from([96, 127, 160]))
def test_an_object_looks_the_same_on_any_pixels(optics, pixel_um, side):
    volume = Volume.across(64, 64, optics)
    seen = volume.framed(blob(side, pixel_um), Optics(0.65, pixel_um, 1.333))[0].cpu().numpy()
    expected = field_of(blob(64, 1.0)) - 1
    np.testing.assert_allclose(seen[:, 0] + 1j * seen[:, 1], expected, atol=0.02)


def test_phase_is_converted_to_the_models_wavelength(optics):
    volume = Volume.across(64, 64, optics)
    green = volume.framed(blob(128, 0.5, 0.3 * 0.65 / 0.52), Optics(0.52, 0.5, 1.333))
    torch.testing.assert_close(green, volume.framed(blob(128, 0.5, 0.3), optics), atol=0.01, rtol=0)


@pytest.mark.parametrize(
    ("side", "other", "reason"),
    [
        (128, Optics(0.65, 3.6, 1.33), "too coarse"),
        (128, Optics(0.65, 0.05, 1.33), "too small"),
        (128, Optics(1.55, 0.5, 1.33), "light is too far"),
    ],
)
def test_unsuitable_crops_are_refused_with_the_reason(optics, side, other, reason):
    with pytest.raises(InputError, match=reason):
        Volume.across(64, 64, optics).check((side, side), other)


def test_rotation_keeps_a_wrapped_phase_object_transparent_and_pads_with_1(optics):
    volume = Volume.across(64, 128, optics)
    framed = volume.framed(blob(128, 0.5, phase=8, width_um=14).repeat(8, 0), optics)
    with seeded(0):
        field = 1 + Augmentation().planes(*framed, volume).fields.cpu().numpy()
    np.testing.assert_allclose(np.abs(field), 1, atol=0.02)
    np.testing.assert_allclose(field[..., 0, 0], 1, atol=0.01)
    np.testing.assert_allclose(field[..., 64, 64], np.exp(8j), atol=0.05)


class FixedSizer:
    def __init__(self, views_px):
        self.views_px = lambda _: torch.tensor(views_px)


def test_a_zoomed_view_has_its_planes_as_much_deeper_as_the_square_of_its_zoom(optics):
    volume = Volume(optics, 64, (-20.0, 0.0, 20.0), follows_size=True)
    coarse = Optics(0.65, 2.0, 1.333)
    crops = blob(128, 2.0, width_um=12).repeat(2, 0)
    planes = volume.planes(*volume.framed(crops, coarse, FixedSizer([32.0, 64.0])))
    assert planes.zooms.tolist() == [2, 4]
    for fields, zoom in zip(planes.fields.cpu().numpy(), (2, 4), strict=True):
        own = Optics(0.65, 0.5 * zoom, 1.333)
        expected = propagate(field_of(blob(64, own.pixel_um, width_um=12))[0], 20 * zoom**2, own)
        np.testing.assert_allclose(1 + fields[2], expected, atol=0.02)


@pytest.mark.parametrize(
    ("side", "radius_px"), [(48, 6), (128, 6), (128, 20), (128, 40), (384, 110)]
)
def test_the_starters_view_holds_an_object_and_little_more(side, radius_px):
    starter, optics = load_model("starter"), Optics(0.65, 1.4, 1.333)
    disc = np.hypot(*(np.indices((side, side)) - side // 2)) < radius_px
    noise = np.random.default_rng(0).normal(0, 0.02, (2, side, side))
    crop = np.stack([1 - 0.6 * disc, 0.5 * disc]) + noise
    _, zooms = starter.card.volume.framed(crop[None], optics, starter.sizer)
    view_px = zooms.item() * starter.card.volume.view_um / optics.pixel_um
    assert 2 * radius_px < view_px < 3 * radius_px + 25


def test_defocus_moves_each_crop_by_its_own_distance(optics):
    crops = np.repeat(blob(96, 0.5), 2, axis=0)
    moved = field_of(defocused(crops, optics, [-12.0, 5.0]))
    for field, distance in zip(moved, (-12.0, 5.0), strict=True):
        np.testing.assert_allclose(
            field, propagate(field_of(crops)[0], distance, optics), atol=2e-3
        )
