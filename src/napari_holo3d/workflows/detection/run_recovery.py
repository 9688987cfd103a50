"""Each run's recovery, kept in its project for as long as it fits the run's search."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import TYPE_CHECKING

from napari_holo3d.analysis.recovery import Recovery
from napari_holo3d.data.store.project import Project
from napari_holo3d.errors import InputError
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import DepthRange, DetectionLimits, short_hash

if TYPE_CHECKING:
    from napari_holo3d.workflows.recordings.recording import Recording
    from napari_holo3d.workflows.recordings.runs import Run

# Raise this when the detector's results change, so that frames are searched again.
_METHOD = 4
# It is measured again once a run has this many times the frames, or has lost some of the first.
_GROWTH = 1.5


def search_method(recording: Recording, z_range: DepthRange, limits: DetectionLimits) -> str:
    """What changes when a search would give other objects, but for the frame and its background."""
    return short_hash((_METHOD, recording.settings_key, tuple(z_range), limits))


def recovery_of(
    project: Project, run_id: int, progress: Progress = silent, run: Run | None = None
) -> Recovery | None:
    """As stored, or else measured now. None if its frames are gone, or an older detector's."""
    (ids, method), (key, stored) = (
        project.runs.search_methods(run_id),
        project.runs.recovery(run_id),
    )
    if not ids:
        return None
    if key:
        old_method, count, first_ids = json.loads(key)
        is_same = (old_method, first_ids) == (method, short_hash(ids[:count]))
        if is_same and len(ids) < _GROWTH * count:
            return Recovery.from_json(stored)
    # Counting seldom gets this far, and so need not wait for torch.
    from napari_holo3d.workflows.detection.recovery import measure_recovery
    from napari_holo3d.workflows.recordings.runs import open_run

    done = project.runs.frames(run_id).query("status == 'done'")
    try:
        run = run or open_run(project, run_id, progress)
        search = project.runs.searched(run_id).set_index("frame_id")
        search = search.loc[done.frame_id[done.search_key.str.startswith(method, na=False)]]
        z_range, limits = DepthRange(*search[["near_um", "far_um"]].iloc[0]), search.limits.iloc[0]
        if method != search_method(run.recording, z_range, limits):
            return None
        indices = [index for index, each in enumerate(run.frame_ids) if each in search.index]
        recovery = measure_recovery(run.recording, z_range, limits, progress, indices)
    except InputError:
        # What was measured on a part of a run is better than nothing, once its frames are gone.
        return Recovery.from_json(stored) if key and json.loads(key)[0] == method else None
    with suppress(InputError):  # A read-only project measures it each time.
        key = json.dumps([method, len(ids), short_hash(ids)])
        project.runs.set_recovery(run_id, key, recovery.to_json())
    return recovery
