import numpy as np
import pytest

from napari_holo3d import (
    InputError,
    Optics,
    Refocuser,
    all_in_focus,
    open_frames,
    propagate,
    twin_free_field,
    unwrap_phase,
)
from napari_holo3d.optics.arrays.device import to_tensor
from napari_holo3d.optics.reconstruction.depth_stacks import refocused
from napari_holo3d.optics.reconstruction.refocuser import amplitude_and_phase

Y, X = np.indices((192, 224))


def disc(y, x, radius):
    return np.hypot(Y - y, X - x) < radius


@pytest.mark.parametrize("inside", [0.1, np.exp(1j), 0.6 * np.exp(0.5j)])
def test_twin_suppression_at_least_halves_the_error(optics, inside):
    truth = np.where(disc(80, 90, 10) | disc(120, 150, 5), inside, 1)
    frame = np.abs(propagate(truth, 120, optics)) ** 2 + np.random.default_rng(0).normal(
        0, 0.01, Y.shape
    )
    view = Refocuser(frame, optics, np.ones(Y.shape))
    assert (
        np.linalg.norm(twin_free_field(view, 120) - truth)
        < np.linalg.norm(view.field(120) - truth) / 2
    )


def test_twin_suppression_leaves_an_empty_frame_and_refuses_a_field(optics):
    np.testing.assert_allclose(
        twin_free_field(Refocuser(np.full((40, 40), 9), optics), 50), 1, atol=1e-5
    )
    with pytest.raises(InputError, match="Only an in-line"):
        twin_free_field(Refocuser(np.ones((40, 40), complex), optics), 50)


def test_twin_suppression_calms_the_real_targets_surroundings(holograms):
    background, frame = (each[::2, ::2] for each in open_frames(holograms / "usaf-inline"))
    view = Refocuser(frame, Optics(0.45, 0.88, 1), background)
    plain, clean = (
        np.mean(amplitude.clip(min=1) - 1)
        for amplitude in (view.amplitude(750), np.abs(twin_free_field(view, 750)))
    )
    assert clean < plain / 2


def test_unwrapping_restores_a_tall_phase_over_a_border_of_0():
    phase = 20 * np.exp(-((Y - 96) ** 2 + (X - 112) ** 2) / 30**2)
    np.testing.assert_allclose(unwrap_phase(np.angle(np.exp(1j * phase))), phase, atol=1e-4)


def test_the_real_cell_unwraps_without_a_jump(holograms):
    wrapped = np.angle(np.load(holograms / "cell-field" / "HL60_field.npy"))
    before, after = (
        max(np.abs(np.diff(each, axis=axis)).max() for axis in (0, 1))
        for each in (wrapped, unwrap_phase(wrapped))
    )
    assert after < np.pi < before


def test_all_in_focus_has_every_object_sharp_at_its_own_depth(optics):
    places = {(60, 60): 80, (130, 160): 190}
    field = 1 + sum(propagate(-0.8 * disc(*place, 5), z, optics) for place, z in places.items())
    view = Refocuser(np.abs(field) ** 2 + np.random.default_rng(0).normal(0, 0.02, Y.shape), optics)
    amplitude, depth_um = all_in_focus(view, (50, 230))
    for place, z_um in places.items():
        assert np.nanmedian(depth_um[disc(*place, 5)]) == pytest.approx(z_um, abs=5)
        assert amplitude[disc(*place, 4)].mean() < 0.45
    assert np.isnan(depth_um).mean() > 0.9


def test_a_refocused_crop_is_darkest_at_the_depth_of_its_object(optics):
    field = propagate(1 - 0.9 * np.exp(-((Y - 32) ** 2 + (X - 32) ** 2) / 4)[:64, :64], 8.0, optics)
    crop, depths_um = amplitude_and_phase(to_tensor(field)), np.arange(-16, 17)
    middles = [refocused(crop, z_um, optics)[0, 32, 32] for z_um in depths_um]
    assert depths_um[np.argmin(middles)] == pytest.approx(8, abs=1)
