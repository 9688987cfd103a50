"""A run that gains frames while it is searched."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import filterfalse
from pathlib import Path

from napari_holo3d.data.formats.companions import kind_of
from napari_holo3d.data.frames import Frames, FrameSource, natural_order, open_frames
from napari_holo3d.data.store.project import Project
from napari_holo3d.errors import UnreadableFrameError
from napari_holo3d.progress import Progress
from napari_holo3d.specs import DepthRange
from napari_holo3d.workflows.detection.run_search import detect_run
from napari_holo3d.workflows.recordings.given_settings import GivenSettings
from napari_holo3d.workflows.recordings.runs import Run, add_to_run, grown_run, open_run

# Fewer frames may not yet show which of a folder's files are thumbnails or other channels.
_LEAST_FRAMES = 10


class GrowingRun:
    """Both ways of taking files in need a locked project, and give the run once it is searched.

    Attributes
    ----------
    run_id : None until a whole hologram has come.
    """

    def __init__(
        self,
        project: Project,
        given: GivenSettings,
        z_range: DepthRange,
        progress: Progress,
        tell: Callable[[str], None],
    ) -> None:
        self._project, self._given, self._z_range = project, given, z_range
        self._progress, self._tell = progress, tell
        self.run_id: int | None = None
        self._run: Run | None = None
        self._is_frame: dict[object, bool] = {}
        self._unsettled: list[int] = []
        self._unstamped: list[FrameSource] = []

    def take_all(self, paths: Iterable[Path]) -> Run | None:
        """Bring the run into line with all of its folder's files, whatever has become of them."""
        project, self._run = self._project, None
        if not (present := natural_order(filter(Path.exists, paths))):
            return None
        frames = project.runs.index.identify(open_frames(present), self._progress)
        job = self._given, self._z_range, self._progress, self._tell
        if not (added := add_to_run(project, frames, *job, watched=True)):
            return None
        # From here on, the run's stored settings hold, whoever changes them.
        self.run_id, self._given = added.run_id, GivenSettings(check=self._given.check)
        names, self._is_frame = {source.path.name for source in frames.sources}, {}
        for path in present:
            with suppress(UnreadableFrameError):
                self._is_frame[kind_of(path)] = path.name in names
        self._unstamped = frames.unstamped()
        run = open_run(project, self.run_id, self._progress)
        return self._search(run, range(len(run.frame_ids)))

    def take_later(self, paths: Iterable[Path]) -> Run | None:
        """Take only these files, if they just carry the run on. If not, it gives None."""
        old, self._run, index = self._run, None, self._project.runs.index
        if old is None or len(old.frame_ids) < _LEAST_FRAMES:
            return None
        if old.recording.settings.geometry.has_steps:  # Its files must make whole holograms.
            return None
        try:
            files = [path for path in natural_order(paths) if self._is_frame[kind_of(path)]]
            new = open_frames(files).sources if files else ()
        except (KeyError, UnreadableFrameError):
            return None
        # The newest files are read once more, so that their stamps can vouch for them afterwards.
        again = [source for source in self._unstamped if source.path.exists()]
        frames = index.identify(Frames(dict.fromkeys([*again, *new])), self._progress)
        if not index.append(old.run_id, frames):
            return None
        self._unstamped, known = frames.unstamped(), len(old.frame_ids)
        run = grown_run(old, self._progress)
        before, now = ((r.recording.settings, r.recording.background_method) for r in (old, run))
        if before != now or run.frame_ids[:known] != old.frame_ids:
            return self._search(run, range(len(run.frame_ids)))
        return self._search(run, [*self._unsettled, *range(known, len(run.frame_ids))])

    def _search(self, run: Run, indices: Iterable[int]) -> Run:
        indices = list(indices)
        detect_run(run, self._z_range, indices, self._progress, growing=True)
        self._run, self._unsettled = run, list(filterfalse(run.recording.is_settled, indices))
        return run
