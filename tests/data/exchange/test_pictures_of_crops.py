import numpy as np
import pytest

from napari_holo3d.data.exchange.pictures import field_of, thumbnail

Y, X = np.indices((128, 128)) - 64


@pytest.mark.parametrize("channel", [0, 1])
def test_a_crop_with_no_outline_is_zoomed_to_what_stands_out(channel):
    image = np.random.default_rng(0).normal([[[1]], [[0]]], 0.03, (2, 128, 128))
    image[channel] -= 0.6 * (np.hypot(Y - 20, X + 9) < 14)
    y_px, x_px, radius_px = field_of(image)
    assert (y_px, x_px) == pytest.approx((20, -9), abs=1)
    assert 16 < radius_px < 24
    tile = thumbnail(image, channel)
    is_object = tile < 0.7 - channel
    assert is_object.sum() == pytest.approx(np.pi * 14**2, rel=0.05)
    assert is_object.mean() > 0.25


def test_an_outline_wins_and_an_empty_crop_is_shown_whole():
    water = np.stack([np.ones((128, 128)), np.zeros((128, 128))])
    assert field_of(water) == (0, 0, 64)
    y_px, x_px, radius_px = field_of(water, [np.array([[40, 0], [60, 30], [80, 0]], np.float32)])
    assert (y_px, x_px) == (60, 15)
    assert 25 < radius_px < 32
