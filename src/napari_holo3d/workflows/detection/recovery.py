"""Measuring what a search misses, in a few of a run's own frames."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from napari_holo3d.analysis.recovery import SIZE_QUANTILES, Recovery, size_groups
from napari_holo3d.errors import UnreadableFrameError
from napari_holo3d.objects.detection import model_frame
from napari_holo3d.objects.detections import Detections
from napari_holo3d.objects.scene import Scene
from napari_holo3d.optics.arrays.parallel import on_all_cores
from napari_holo3d.optics.background.exposure import Exposure
from napari_holo3d.optics.background.rolling import spread_over
from napari_holo3d.optics.reconstruction.refocuser import Refocuser
from napari_holo3d.progress import Progress, holding, silent
from napari_holo3d.specs import CROP_LIMITS_PX, DepthRange, DetectionLimits
from napari_holo3d.workflows.detection.planting import (
    came_back,
    kept_clear,
    plant,
    stand_in,
    templates_of,
)
from napari_holo3d.workflows.recordings.recording import Recording

# These bound the time, which is then under a tenth of the search of 500 frames.
_FRAMES, _MOST_SEARCHES, _MOST_TRIALS = 4, 16, 150
# It stops sooner once the share is known this well, or is clearly hopeless.
_LEAST_TRIALS, _WANTED_ERROR, _HOPELESS = 24, 0.025, 0.7
# A small count is so unsure that a good recovery need only be known to this share of its error,
# from at least this many trials.
_COUNTING_SHARE, _GOOD, _LEAST_FOR_FEW = 0.3, 0.85, 12
# A search takes few enough copies not to crowd its frame: this share of the objects that are there,
# or in a dilute frame one in each square of this side.
_PLANTED_SHARE, _SQUARE_PX, _DILUTE_COUNTS = 0.15, 170, (3, 12)
# With fewer objects to copy, which may all be noise, a stand-in is planted too.
_LEAST_TEMPLATES = 3
# A detection is false if none of this many copies comes back, while this share of the others do.
_LEAST_COPIES, _MOST_COME_BACK = 3, 0.85


def measure_recovery(
    recording: Recording,
    z_range: DepthRange,
    limits: DetectionLimits | None = None,
    progress: Progress = silent,
    indices: Sequence[int] | None = None,
) -> Recovery:
    """Plant copies of a run's own objects in a few of its frames, and search those again.

    Parameters
    ----------
    recording : Recording
        The run's holograms.
    z_range : DepthRange
        The depths that are searched, in µm.
    limits : DetectionLimits, optional
        Those of the search.
    progress : callable, optional
        Called with `(done, total, activity)`. It may raise `Cancelled` to stop the job.
    indices : sequence of int, optional
        The holograms to choose from. By default, all.

    Returns
    -------
    Recovery
        The share that came back, by size and depth, and any `fault` that spoils a count.

    Raises
    ------
    UnreadableFrameError
        If none of the frames that were tried can be read.

    References
    ----------
    P. B. Stetson, Publ. Astron. Soc. Pacific 99, 191 (1987): artificial stars.

    Examples
    --------
    >>> from napari_holo3d import RunSettings
    >>> recovery = measure_recovery(Recording(frames, RunSettings(optics)), DepthRange(100, 400))
    >>> len(recovery.trials) >= 12, recovery.fault
    (True, None)
    """
    indices = range(len(recording)) if indices is None else indices
    views = _some_views(recording, indices)
    limits, searches = limits or DetectionLimits(), 0
    # A copy that measures just beyond a size limit is no miss, since others measure just within it.
    any_size = DetectionLimits(limits.sensitivity)

    def search(view: Refocuser) -> tuple[Detections, Scene]:
        step = holding(progress, searches, _MOST_SEARCHES, "Measuring what is missed")
        return model_frame(view, z_range, CROP_LIMITS_PX[0], step, any_size)

    searched = on_all_cores(search, list(views.values()))
    detections, lights = zip(
        *((found, scene.light_at_sensor()) for found, scene in searched), strict=True
    )
    frames = list(zip(views.values(), detections, strict=True))
    first = frames[0][0]
    templates = [each for each in templates_of(frames) if limits.admits(each.diameter_um)]
    if len(templates) < _LEAST_TEMPLATES:
        templates.append(stand_in(first, z_range))
    signal = float(np.median([each.signal_to_noise for each in templates])) * limits.sensitivity
    sizes = [each.diameter_um for each in templates]
    edges = tuple(np.quantile(sizes, SIZE_QUANTILES).tolist())
    shares = 1 / np.bincount(groups := size_groups(sizes, edges))[groups]
    each_frame = float(np.mean([len(found.table) for _, found in frames]))
    squares = int(np.clip(np.prod(first.shape) // _SQUARE_PX**2, *_DILUTE_COUNTS))
    count = max(squares, round(_PLANTED_SHARE * each_frame))

    clear = kept_clear([found.table for found in detections])

    def trials_of(number: int) -> tuple[pd.DataFrame, int]:
        at, rng = number % len(frames), np.random.default_rng(number)
        view, before = frames[at]
        chosen = [templates[n] for n in rng.choice(len(templates), count, p=shares / shares.sum())]
        sown, planted = plant(view, lights[at], chosen, z_range, rng, clear[at])
        after = search(sown)[0].table
        found = came_back(planted, before.table, after, z_range)
        return planted.assign(found=found), len(after) - len(before.table)

    fringes = float(np.median([_fringes(view) for view, _ in frames]))
    exposure = Exposure.of(recording.first_frame(index) for index in views)
    counting_error = max(each_frame * len(indices), 1) ** -0.5
    least_if_good = np.clip(counting_error**-2 / 2, _LEAST_FOR_FEW, _LEAST_TRIALS)
    tables, gained = list[pd.DataFrame](), 0
    for searches in range(0, _MOST_SEARCHES, 2):
        for table, gain in on_all_cores(trials_of, [searches, searches + 1]):
            tables.append(table)
            gained += gain
        trials = tuple(_of_real_objects(pd.concat(tables)).itertuples(False, None))
        recovery = Recovery(trials, edges, gained, each_frame, signal, fringes, exposure)
        share, error = recovery.share, recovery.share_error
        is_known = error <= _WANTED_ERROR or share + error < _HOPELESS
        is_good = share - 2 * error > _GOOD and error <= _COUNTING_SHARE * counting_error
        if len(trials) >= (
            least_if_good if is_good else _LEAST_TRIALS if is_known else _MOST_TRIALS
        ):
            break
    return recovery


def _of_real_objects(trials: pd.DataFrame) -> pd.DataFrame:
    """A detection whose copies never come back, where most others do, was itself a false one."""
    copies = trials.groupby(["radius_px", "diameter_um"]).found
    is_false = ~copies.transform("any") & (copies.transform("size") >= _LEAST_COPIES)
    is_kept = ~is_false | (trials.found[~is_false].mean() < _MOST_COME_BACK) | is_false.all()
    return trials.loc[is_kept, ["diameter_um", "z_um", "found"]]


def _some_views(recording: Recording, indices: Sequence[int]) -> dict[int, Refocuser]:
    """From all through the run. Others stand in for frames that are dark, damaged or gone."""
    views, problem = {}, UnreadableFrameError("There is no frame to plant objects in.")
    tried = dict.fromkeys([*spread_over(indices, _FRAMES), *spread_over(indices)[::-1]])
    for index in tried:
        try:
            views[index] = recording.new_view(index, lit_only=True)
        except UnreadableFrameError as error:
            problem = error
        if len(views) == _FRAMES:
            break
    if not views:
        raise problem
    return views


def _fringes(view: Refocuser) -> float:
    """The covariance of neighbouring pixels, to which the camera's noise adds nothing."""
    field = view.sensor_field - view.sensor_field.mean()
    covariance = (field[:, 1:] * field[:, :-1].conj()).real.mean().item()
    # An intensity varies twice as much as the field that it records.
    return covariance * (2 if field.is_complex() else 1)
