"""Tracks, counts and the report."""

from pathlib import Path

import pandas as pd
from psygnal import Signal

from napari_holo3d.data.files import unused_path
from napari_holo3d.errors import InputError
from napari_holo3d.gui.messages import Message
from napari_holo3d.gui.session.results.samples import Samples
from napari_holo3d.gui.session.state import State
from napari_holo3d.progress import Progress
from napari_holo3d.specs import Sampling
from napari_holo3d.workflows.counting.counts import Counts, count_project
from napari_holo3d.workflows.counting.tracks import track_project

_TRACKED = ("track_id", "frame_id", "y_px", "x_px")


class Results:
    """The Results step. `counts` go as soon as an edit could have changed them."""

    counted = Signal()
    tracked = Signal(pd.DataFrame)

    def __init__(self, state: State, samples: Samples) -> None:
        self._state, self._jobs = state, state.jobs
        self.counts: Counts | None = None
        self._is_outdated = False
        self._notes: list[Message] = []
        state.edited.connect(self.forget)
        samples.stored.connect(self._outdate)

    def track(self, sampling: Sampling | None = None) -> None:
        """Link the views of each object. The project keeps `sampling`, for its frame rate."""
        with self._jobs.reporting():
            project = self._state.need_project()
            project.sampling = sampling or project.sampling

            def done(result: tuple[str, pd.DataFrame]) -> None:
                self._jobs.say(result[0])
                self.tracked.emit(result[1])

            self._jobs.start(
                "Tracking",
                lambda progress: (
                    track_project(project, progress),
                    project.select(columns=_TRACKED),
                ),
                done,
                self._state.refresh,
            )

    def count(self, sampling: Sampling, report_inside: Path | None = None) -> None:
        """Count, and write the report to a new folder inside `report_inside`."""
        with self._jobs.reporting():
            project = self._state.need_project()
            folder = report_inside and unused_path(report_inside / "report")

            def work(progress: Progress) -> Counts:
                from napari_holo3d.workflows.report import (
                    write_report,  # Matplotlib is slow to load
                )

                counts = count_project(project, sampling, progress)
                if folder:
                    write_report(project, counts, folder, progress=progress)
                return counts

            def done(counts: Counts) -> None:
                if self._is_outdated:
                    raise InputError(
                        "The samples changed during the count: count again.", action="count"
                    )
                self.counts = counts
                self.counted.emit()
                self._jobs.say(f"Saved the report in {folder}." * bool(folder), *counts.notes)
                self._notes = self._jobs.messages.latest

            if self._jobs.start("Counting", work, done):
                self._is_outdated = False

    def _outdate(self) -> None:
        self._is_outdated = True
        self.forget()

    def forget(self) -> None:
        if self.counts is not None:
            self.counts = None
            self._jobs.messages.withdraw(self._notes)
            self.counted.emit()
