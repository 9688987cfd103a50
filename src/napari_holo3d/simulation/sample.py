"""The simulated run that the demo and napari's sample menu show."""

from functools import cache

from napari_holo3d.simulation.runs import SampleRun, simulate_run
from napari_holo3d.specs import Optics

SAMPLE_OPTICS = Optics(wavelength_um=0.65, pixel_um=0.5, medium_index=1.333)


@cache
def sample_run() -> SampleRun:
    """Twenty simulated frames of a TRC culture, the same every time."""
    return simulate_run(SAMPLE_OPTICS, 20, (640, 768), (100, 350), per_frame=12, seed=0)
