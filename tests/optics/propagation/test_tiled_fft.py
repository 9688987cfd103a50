import numpy as np
import pytest
import torch

from napari_holo3d import Optics
from napari_holo3d.optics.arrays.device import to_tensor
from napari_holo3d.optics.propagation import kernel, tiled_fft


@pytest.mark.parametrize("library", [np, torch], ids=["as on a CPU", "as on a GPU"])
@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize(
    ("aperture", "dz_um", "has_dark_columns"),
    [(None, 20, False), (0.3, 20, True), (None, -150, True), (None, 900, False), (0.3, 900, True)],
    ids=["near", "aperture", "band limit", "far field", "far field and aperture"],
)
def test_strips_give_what_one_whole_fft_does(
    monkeypatch, library, is_complex, aperture, dz_um, has_dark_columns
):
    noise = np.random.default_rng(0).normal(size=(2, 301, 413))
    image = to_tensor(1 + noise[0] + 1j * noise[1] if is_complex else 1 + noise[0]).cpu()
    optics, shape, box = Optics(0.65, 0.5, 1.333, aperture), (576, 448), np.s_[5:301, 9:400]
    whole = kernel.Kernel(shape, optics, image.device, (144, 144)).whole(dz_um).T
    expected = 1 + torch.fft.ifft2(torch.fft.fft2(image - 1, shape[::-1]) * whole)[box]

    for module in (kernel, tiled_fft):
        monkeypatch.setattr(module, "library_for", lambda _: library)
    strips = kernel.Kernel(shape, optics, image.device, (144, 144))
    spectrum, moved = tiled_fft.TiledSpectrum(image, 1, strips, box), torch.empty_like(expected)
    for each_um in (1, dz_um):  # The first leaves light in the columns that the second skips.
        spectrum.move(each_um, moved.__setitem__)
    np.testing.assert_allclose(moved, expected, atol=1e-5)
    np.testing.assert_allclose(strips.whole(dz_um).T, whole, atol=1e-5)
    assert (strips.rows_at(dz_um)[0] <= shape[0] // 2) == has_dark_columns
