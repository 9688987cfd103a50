import io
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from scipy import ndimage

from discs import OPTICS, PAIR, SHAPE, Z_UM, drifting, hologram, write_frames
from napari_holo3d import Refocuser
from napari_holo3d.data.exchange.instruments import Instrument, save_instrument

RECONSTRUCT = "reconstruct run --z-um 90 --optics optics.toml --out"


@pytest.mark.parametrize("count", [1, 3])
def test_reconstruct_writes_the_field_shaped_like_the_input(holo3d, count):
    frames = drifting(count)
    write_frames(Path("run"), frames)
    expected = np.squeeze([Refocuser(frame, OPTICS).field(90) for frame in frames])
    holo3d(RECONSTRUCT, "field.npy")
    np.testing.assert_array_equal(np.load("field.npy"), expected, strict=True)
    holo3d(RECONSTRUCT, "field.tif")
    with tifffile.TiffFile("field.tif") as tiff:
        amplitude, phase = np.moveaxis(tiff.asarray(), -3, 0)
        assert (tiff.pages[0].resolution, tiff.imagej_metadata["unit"]) == ((2, 2), "um")
    np.testing.assert_allclose(amplitude * np.exp(1j * phase), expected, atol=1e-5)


def test_reconstruct_names_a_corrupt_frame_and_keeps_its_place(holo3d):
    (write_frames(Path("run"), drifting(3)) / "frame_1.png").write_text("cut off")
    assert "frame_1.png" in holo3d(RECONSTRUCT, "field.npy").err
    assert np.isnan(np.load("field.npy")).any((1, 2)).tolist() == [False, True, False]


@pytest.mark.parametrize("name", ["field.npy", "field.tif"])
def test_reconstruct_does_not_hold_the_run_in_memory(holo3d, name):
    write_frames(Path("run"), drifting(1))
    holo3d(RECONSTRUCT, name)
    write_frames(Path("run"), drifting(1) * 40)
    tracemalloc.start()
    holo3d(RECONSTRUCT, name, "--overwrite", "--sample", "still")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < Path(name).stat().st_size / 3


def test_focus_prints_a_row_a_frame_of_any_size(holo3d):
    folder = write_frames(Path("run"), [hologram(PAIR), hologram(PAIR[:1], shape=(127, 151))])
    (folder / "frame_2.png").write_text("cut off")
    out, err = holo3d("focus run --z-range-um 50 140 --optics optics.toml")
    table = pd.read_csv(io.StringIO(out))
    assert list(table) == ["file", "frame", "z_um", "focus_quality"]
    assert table.frame.tolist() == [0, 1, 2]
    np.testing.assert_allclose(table.z_um, [Z_UM, Z_UM, np.nan], atol=15)
    assert "frame_2.png" in err


def test_a_focus_beyond_the_range_is_not_reported_as_found(holo3d):
    write_frames(Path("run"), [hologram(PAIR)])
    out, err = holo3d("focus run --z-range-um 55 80 --optics optics.toml")
    assert out.endswith(",0,nan,0\n")
    assert "widen it" in err


def test_detect_resumes_with_the_settings_in_the_project(holo3d):
    write_frames(Path("run"), [hologram(PAIR, seed) for seed in range(2)])
    np.save("empty.npy", hologram([], 9, SHAPE))
    save_instrument("bench", Instrument(OPTICS))
    detect = "detect --project project --z-range-um 50 140"
    first = holo3d(f"{detect} run --instrument bench --background empty.npy")
    assert first.out == "4 objects in 2 frames.\n"
    assert holo3d(f"{detect} run").out == "4 objects in 2 frames (2 already searched).\n"
    assert holo3d(f"{detect} run/frame_1.png").out.startswith("2 objects in 1 frame ")

    holo3d("export project --format csv --out objects.csv")
    table = pd.read_csv("objects.csv")
    assert ",".join(table).startswith("object_id,file,frame,y_px,x_px,z_um,label,prediction,conf")
    assert table.frame.tolist() == [0, 0, 1, 1]


def test_the_real_resolution_target_is_sharp_at_750_um(holo3d, holograms):
    folder = holograms / "usaf-inline"

    def sharpness(z_um):
        holo3d(
            "reconstruct --wavelength-um 0.45 --pixel-um 0.44 --medium-index 1",
            *(folder / "usaf_holo.tif", "--background", folder / "usaf_back.tif"),
            *("--z-um", z_um, "--out", f"{z_um}.npy"),
        )
        finest_group = np.abs(np.load(f"{z_um}.npy"))[340:760, 720:990]
        edges = ndimage.gaussian_gradient_magnitude(finest_group, 2)
        return edges.std() / edges.mean()

    assert sharpness(750) > 1.1 * max(sharpness(675), sharpness(825))
