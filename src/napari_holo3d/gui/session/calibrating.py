"""Calibrating from the chosen holograms, which need no project."""

from napari_holo3d.errors import InputError
from napari_holo3d.gui.jobs import Jobs
from napari_holo3d.gui.session.loading import Loading
from napari_holo3d.progress import Progress
from napari_holo3d.specs import RunSettings
from napari_holo3d.workflows.bench.calibration import BeadCalibration, calibrate
from napari_holo3d.workflows.recordings.recording import Recording


class Calibrating:
    """The Beads button of the optics form."""

    def __init__(self, jobs: Jobs, loading: Loading) -> None:
        self._jobs, self._loading = jobs, loading

    def calibrate(self, guess: RunSettings, bead_um: float) -> None:
        """Put the measured pixel size, or source distance, into the form."""
        if (source := self._loading.source) is None:
            raise InputError("No holograms are chosen: drop a recording of the beads here first.")

        def work(progress: Progress) -> BeadCalibration:
            return calibrate(Recording(source.frames, guess, progress), bead_um, progress)

        def done(result: BeadCalibration) -> None:
            self._loading.offer_settings(result.settings, f"beads of {bead_um:g} µm")
            self._jobs.say(str(result), "Press Save… to keep it as an instrument.")

        self._jobs.start("Calibrating", work, done)
