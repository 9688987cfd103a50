from pathlib import Path

import pytest
from hypothesis import settings

import textbook
from napari_holo3d import Optics

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

SHARED = Path(__file__).parents[2] / "shared"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Windows on one screen would take the keyboard from each other, so one process has them all.

    The other tests stay with their file, or with the doctests, whose fixtures they share.
    """
    tests = Path(__file__).parent
    for item in items:
        group = item.path.stem if item.path.is_relative_to(tests) else "doctests"
        is_gui = item.path.is_relative_to(tests / "gui")
        item.add_marker(pytest.mark.xdist_group("screen" if is_gui else group))


@pytest.fixture(scope="session")
def optics():
    return Optics(wavelength_um=0.65, pixel_um=0.5, medium_index=1.333)


@pytest.fixture(scope="session")
def holograms():
    """Real holograms from other laboratories, which are not part of the repository."""
    folder = SHARED / "holograms"
    if not folder.is_dir():
        pytest.skip("the real holograms are not at ../shared/holograms")
    return folder


@pytest.fixture(autouse=True)
def _own_instruments(tmp_path_factory, monkeypatch):
    """No test reads or changes the instruments that the user has saved."""
    monkeypatch.setenv("HOLO3D_CONFIG_DIR", str(tmp_path_factory.mktemp("config")))


@pytest.fixture(scope="session")
def sensor_field():
    return textbook.sensor_field


@pytest.fixture(scope="session")
def hologram():
    return textbook.hologram
