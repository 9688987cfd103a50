import os
from pathlib import Path

import pytest

from napari_holo3d import InputError
from napari_holo3d.data.exchange.instruments import (
    Instrument,
    read_optics,
    save_instrument,
    saved_instruments,
)

OPTICS_FILE = "wavelength_um = 0.65\npixel_um = 0.5\nmedium_index = 1.333\n"


def test_instruments_are_saved_by_name(optics):
    Path(os.environ["HOLO3D_CONFIG_DIR"], "instruments.toml").write_text(f"[Old]\n{OPTICS_FILE}")
    save_instrument(" Bench 10× ", pinhole := Instrument(optics, 6000.0))
    with pytest.raises(InputError, match="already"):
        save_instrument("Old ", pinhole)
    assert saved_instruments() == {"Old": Instrument(optics), "Bench 10×": pinhole}


def test_an_optics_file_as_notepad_saves_it(tmp_path, optics):
    (tmp_path / "a.toml").write_text(OPTICS_FILE.upper(), "utf-8-sig", newline="\r\n")
    assert read_optics(tmp_path / "a.toml") == optics


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("0.5", "0,5", "decimal point"), ("pixel_um", "pixel", "'pixel'"), ("med", "#", "lack med")],
)
def test_a_mistake_in_an_optics_file_is_named(tmp_path, old, new, cause):
    (tmp_path / "a.toml").write_text(OPTICS_FILE.replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_optics(tmp_path / "a.toml")
