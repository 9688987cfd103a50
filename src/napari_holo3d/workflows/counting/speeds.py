"""A row for each track, with its speed."""

import numpy as np
import pandas as pd

from napari_holo3d.analysis.motion.speeds import track_speeds
from napari_holo3d.data.store.project import Project
from napari_holo3d.errors import InputError
from napari_holo3d.progress import Progress, silent
from napari_holo3d.workflows.counting.tracks import NOT_FOLLOWED, POOLED_FROM, find_tracks, pooled

# A view whose depth is this many times less sure than usual would add a false climb.
_VAGUE_DEPTH = 3


def track_table(project: Project, progress: Progress = silent) -> pd.DataFrame:
    """Follow each object through the frames, and measure how it moves.

    Parameters
    ----------
    project : Project
        An open project. Its samples or its `sampling` give the frame rate, or else its videos.
    progress : callable, optional
        Called with `(done, total, activity)`. It may raise `Cancelled` to stop the job.

    Returns
    -------
    DataFrame
        A row a track. `speed_um_s` is along its path in 3D, and `swimming_um_s` is what is left
        once the flow is taken away. Both are empty with no frame rate, or too few whole views.
        `flow_error_um_s` is how far the flow, and so the swimming, may be out.

    Raises
    ------
    InputError
        If the objects can't be told apart from frame to frame.

    Examples
    --------
    >>> int(track_table(project).views.max())
    1
    """
    columns = *POOLED_FROM, "frame", "pixel_um", "z_uncertainty_um", "diameter_um"
    found = find_tracks(project, progress, columns)
    if not found.is_distinct.all():
        raise InputError(f"There is no table of tracks. {NOT_FOLLOWED}")
    views = found.dropna(subset="track_id").sort_values("order", kind="stable")
    views = pooled(project, views.assign(label=views.label.mask(views.unsure)))
    usual = project.sampling
    rates_hz = {each.name: each.sampling(usual).frame_rate_hz for each in project.samples.all()}
    interval_s = 1 / views["sample"].map(rates_hz).astype(float)
    views["time_s"] = views.time * interval_s.fillna(views.interval_s)
    # A point source magnifies about the frame's middle, and each depth differently.
    places = {
        "y": (views.y_px - views.height_px / 2) * views.pixel_um,
        "x": (views.x_px - views.width_px / 2) * views.pixel_um,
        "z": views.z_um,
        "carried_y": views.carried_y_px * views.pixel_um,
        "carried_x": views.carried_x_px * views.pixel_um,
    }
    is_vague = views.z_uncertainty_um > _VAGUE_DEPTH * views.z_uncertainty_um.median()
    known = {
        "track": views.track_id,
        "time": views.time_s,
        "is_unsure": views.cut_by_edge | is_vague,
    }
    whole = views.diameter_um.mask(views.cut_by_edge)
    table = (
        views.assign(name=views.label.fillna(views.prediction), diameter_um=whole)
        .groupby("track_id")
        .agg(
            run_id=("run_id", "first"),
            sample=("sample", "first"),
            track_class=("name", "first"),
            views=("frame", "size"),
            first_frame=("frame", "min"),
            last_frame=("frame", "max"),
            duration_s=("time_s", np.ptp),
            z_um=("z_um", "median"),
            diameter_um=("diameter_um", "median"),
        )
    )
    table = table.join(track_speeds(pd.DataFrame(places | known)).add_suffix("_um_s"))
    # The flow is known only from the tracks themselves, so it is as unsure as their mean.
    by_run = table.groupby("run_id").swimming_um_s
    error = 2 * by_run.transform("mean") / np.sqrt(by_run.transform("count"))
    flows = views.carried_y_px.ne(0) | views.carried_x_px.ne(0)
    return table.assign(
        flow_error_um_s=error * table.run_id.isin(views.run_id[flows])
    ).reset_index()
