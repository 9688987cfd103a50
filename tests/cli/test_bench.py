import pytest

from discs import OPTICS
from napari_holo3d.cli.options import RecordingOptions
from napari_holo3d.data.exchange.instruments import Instrument, save_instrument, saved_instruments


def test_check_prints_a_range_that_detect_takes(holo3d):
    holo3d("simulate run --count 2 --shape 256 256 --per-frame 4 --z-range-um 150 250 --out run")
    given = "run/frames.tif --optics run/optics.toml"
    *verdicts, last = holo3d(f"check {given}").out.splitlines()
    assert len(verdicts) == 6
    flag, near, far = last.split()[-3:]
    assert 50 < float(near) < 170 < 230 < float(far) < 500
    assert "object" in holo3d(f"detect {given} --project p", flag, near, far).out
    assert "reversed" in holo3d(f"check {given} --z-range-um 300 100", status=1).err


def test_calibrate_saves_an_instrument_and_replaces_none_unasked(holo3d):
    holo3d("simulate beads --count 2 --shape 384 384 --per-frame 6 --z-range-um 100 250 --out run")
    line = "calibrate run/frames.tif --optics run/optics.toml --pixel-um 0.65 --save rig --bead-um"
    save_instrument("rig", Instrument(OPTICS))
    assert "--overwrite" in holo3d(line, 10, status=1).err
    assert "µm" in holo3d(line, 10000, "--overwrite", status=1).err
    assert saved_instruments() == {"rig": Instrument(OPTICS)}
    assert "±" in holo3d(line, 10, "--overwrite").out
    assert saved_instruments()["rig"].optics.pixel_um == pytest.approx(0.5, rel=0.02)


def test_an_instrument_brings_its_point_source():
    save_instrument("pinhole", Instrument(OPTICS, 6000.0))

    def distance_um(**typed):
        options = RecordingOptions(instrument="pinhole", geometry=typed)
        return options.settings().beam.source_distance_um

    assert distance_um() == 6000
    assert distance_um(source_distance_um=7000.0) == 7000
    assert distance_um(geometry="inline") is None
