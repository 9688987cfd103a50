from pathlib import Path

import pytest
import torch
from hypothesis import settings

import textbook
from napari_holo3d import Optics

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

TESTS = Path(__file__).parent
SHARED = TESTS.parents[1] / "shared"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Windows on one screen would take the keyboard from each other, so one process has them all.

    The other tests stay with their file, or with the doctests, whose fixtures they share.
    """
    for item in items:
        group = item.path.stem if item.path.is_relative_to(TESTS) else "doctests"
        is_gui = item.path.is_relative_to(TESTS / "gui")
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


@pytest.fixture(autouse=True)
def _two_threads_for_array_code(request):
    """It shares its work among cores, which one thread would leave untested."""
    before = torch.get_num_threads()
    if {"optics", "objects", "detection"} & set(request.path.relative_to(TESTS).parts):
        torch.set_num_threads(max(before, 2))
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="session")
def sensor_field():
    return textbook.sensor_field


@pytest.fixture(scope="session")
def hologram():
    return textbook.hologram
