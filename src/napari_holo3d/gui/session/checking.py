"""Checking the open recording, and finding its depth range unasked."""

from psygnal import Signal

from napari_holo3d.errors import Cancelled, InputError
from napari_holo3d.gui.session.state import State
from napari_holo3d.specs import DepthRange
from napari_holo3d.workflows.bench.check import Check, check_recording
from napari_holo3d.workflows.bench.depth_range import found_range
from napari_holo3d.workflows.bench.survey import survey
from napari_holo3d.workflows.recordings.runs import Run


class Checking:
    """The Check button, and the search that replaces a guessed range.

    Attributes
    ----------
    result : the latest check of the open recording.
    is_finding_range : whether that search is running.
    """

    changed = Signal()

    def __init__(self, state: State) -> None:
        self._state, self._queue = state, state.jobs.task_queue()
        self.result: Check | None = None
        # The search goes on for as long as this is its run.
        self._searched: Run | None = None
        state.opened.connect(self._start_afresh)
        state.range_changed.connect(self._stop_if_range_is_chosen)

    @property
    def is_finding_range(self) -> bool:
        return self._searched is not None

    def check(self) -> None:
        """Judge the recording, and the range too unless it is only a guess."""
        state = self._state
        with state.jobs.reporting():
            run, given = state.need_run(), None if state.is_range_guessed else state.range_um

            def done(result: Check) -> None:
                if state.run is run:
                    self.result = result
                    self._replace_guess(result.z_range_um)
                    self.changed.emit()

            if state.jobs.start(
                "Checking", lambda progress: check_recording(run.recording, given, progress), done
            ):
                self.stop()

    def use_proposed_range(self) -> None:
        if self.result and self.result.z_range_um:
            self._state.set_range(*self.result.z_range_um)
            self.check()

    def stop(self) -> None:
        """End the search for the range at its next step."""
        self._searched = None
        self.changed.emit()

    def _start_afresh(self) -> None:
        state, self.result = self._state, None
        run = self._searched = state.run if state.is_range_guessed else None
        self.changed.emit()
        if run is not None:
            self._queue.submit(lambda: self._find_range(run), lambda found: self._take(run, found))

    def _find_range(self, run: Run) -> DepthRange | None:
        def progress(*_: object) -> None:
            if self._searched is not run:
                raise Cancelled

        try:
            found = found_range(run.recording, survey(run.recording, progress))
        except (Cancelled, InputError):
            return None  # Nobody asked for this search. Check says why it fails.
        return found and found.z_range

    def _take(self, run: Run, z_range: DepthRange | None) -> None:
        if self._searched is run:
            self._replace_guess(z_range)
            self.stop()

    def _replace_guess(self, z_range: DepthRange | None) -> None:
        if z_range is not None and self._state.is_range_guessed:
            self._state.take_range(z_range)

    def _stop_if_range_is_chosen(self) -> None:
        if not self._state.is_range_guessed:
            self.stop()
