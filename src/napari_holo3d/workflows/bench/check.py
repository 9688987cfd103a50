"""Whether a recording is good, while there is still time to make a better one."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from napari_holo3d.analysis.recovery import Recovery
from napari_holo3d.errors import UnreadableFrameError
from napari_holo3d.optics.background.exposure import Exposure
from napari_holo3d.optics.background.rolling import spread_over
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import DepthRange
from napari_holo3d.workflows.bench.depth_range import found_range
from napari_holo3d.workflows.bench.resolution import measure_resolution
from napari_holo3d.workflows.bench.survey import survey
from napari_holo3d.workflows.bench.verdicts import (
    Verdict,
    depth_verdict,
    exposure_verdicts,
    recovery_verdicts,
    resolution_verdict,
)
from napari_holo3d.workflows.detection.recovery import measure_recovery
from napari_holo3d.workflows.recordings.recording import Recording

_EXPOSURE_FRAMES = 5


@dataclass(frozen=True)
class Check:
    """What `check_recording` found.

    Attributes
    ----------
    verdicts : list of Verdict
        They stop at a bad exposure, or at the depth range if nothing comes to a focus.
    z_range_um : DepthRange or None
        The range that holds the objects, if it was found.
    """

    verdicts: list[Verdict]
    z_range_um: DepthRange | None = None

    @property
    def is_good(self) -> bool:
        """Whether every verdict is good."""
        return all(verdict.is_good for verdict in self.verdicts)


def check_recording(
    recording: Recording,
    z_range_um: Iterable[float] | None = None,
    progress: Progress = silent,
    recovery: Recovery | None = None,
) -> Check:
    """Judge exposure, saturation, resolution, depth range, crowding and recovery, on a few frames.

    Parameters
    ----------
    recording : Recording
        The holograms and their settings.
    z_range_um : (float, float), optional
        The depths that you mean to search, in µm. By default, those that hold the objects.
    progress : callable, optional
        Called with `(done, total, activity)`. It may raise `Cancelled` to stop the job.
    recovery : Recovery, optional
        That of these holograms over `z_range_um`, if it has been measured already.

    Returns
    -------
    Check

    Raises
    ------
    InputError
        If the range can't be searched.

    Examples
    --------
    >>> from napari_holo3d import RunSettings
    >>> check = check_recording(Recording(frames, RunSettings(optics)))
    >>> near, far = check.z_range_um
    >>> check.verdicts[0].topic, near < 150 < 350 < far
    ('Exposure', True)
    """
    if (given := None if z_range_um is None else DepthRange.of(z_range_um)) is not None:
        recording.check_searchable(given)
    verdicts = exposure_verdicts(Exposure.of(_raw_frames(recording)))
    if not (exposed := Check(verdicts)).is_good:
        return exposed  # Clipped or rounded fringes would mislead every other verdict.
    try:
        seen = survey(recording, progress)
    except UnreadableFrameError as error:
        text = f"{error} Set the light and the exposure so that water is mid-grey."
        return Check([*verdicts, Verdict("Depth range", False, text)])
    found = found_range(recording, seen)
    depth = depth_verdict(found, given, len(seen.views))
    if found is None:
        return Check([*verdicts, depth])
    verdicts += [resolution_verdict(measure_resolution(seen, found.z_range)), depth]
    # A range that misses the objects would say nothing of how they crowd each other.
    searched = given if given is not None and depth.is_good else found.z_range
    if recovery is None or searched != given:
        recovery = measure_recovery(recording, searched, progress=progress)
    return Check(verdicts + recovery_verdicts(recovery), found.z_range)


def _raw_frames(recording: Recording) -> Iterator[NDArray[Any]]:
    for index in spread_over(range(len(recording.frames)), _EXPOSURE_FRAMES):
        with suppress(UnreadableFrameError):
            yield recording.frames[index]
