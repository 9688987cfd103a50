"""Tracking a project's objects, and giving each track one class from all its views."""

import numpy as np
import pandas as pd

from napari_holo3d.analysis.tracking import track
from napari_holo3d.data.store.project import Project
from napari_holo3d.progress import Progress, silent
from napari_holo3d.wording import counted

# Autofocus is about this good, as a share of the searched range.
_DEPTH_ERROR = 1 / 40


def find_tracks(project: Project, progress: Progress = silent) -> pd.DataFrame:
    """The objects of searched frames, with new `track_id` and `stuck`, and the frame's `order`.

    `place` and `transit_frames` are as `analysis.tracking.track` gives them, within each run.
    """
    frames, every = project.runs.searched(), project.objects
    objects = every.merge(frames[["frame_id", "order", "step"]].astype({"frame_id": "Int64"}))
    objects = objects.assign(
        track_id=pd.array([None] * len(objects), "Int64"), stuck=False, place=0, transit_frames=1.0
    )
    # Objects that have lost their frames keep their tracks, so those numbers are taken.
    first = 1 + max(every.track_id[~every.object_id.isin(objects.object_id)].dropna(), default=-1)
    for done, (run_id, own) in enumerate(by_run := objects.groupby("run_id")):
        progress(done, len(by_run), "Tracking")
        searched = frames[frames.run_id == run_id]
        view = searched.iloc[0]
        found = track(
            own[["y_px", "x_px", "z_um"]].assign(frame=own.step),
            (view.height_px, view.width_px),
            _DEPTH_ERROR * (view.far_um - view.near_um),
            project.runs.get(run_id).settings.sample == "still",
            searched.step,
        )
        # What a person has vouched for is no stray.
        vouched = (found.track < 0) & ~found.stuck & (own.label.notna() | (own.origin == "added"))
        found.loc[vouched, "track"] = found.track.max() + 1 + np.arange(vouched.sum())
        objects.loc[own.index, "track_id"] = (
            (found.track + first).where(found.track >= 0).astype("Int64")
        )
        for name in ("stuck", "place", "transit_frames"):
            objects.loc[own.index, name] = found[name]
        first += int(found.track.max()) + 1
    return objects


def track_project(project: Project, progress: Progress = silent) -> str:
    """Link the views of each object through the frames, and store its `track_id` and `stuck`.

    Parameters
    ----------
    project : Project
        An open project.
    progress : callable, optional
        Called with `(done, total, activity)`. It may raise `Cancelled` to stop the job.

    Returns
    -------
    str
        A sentence about the tracks.

    Examples
    --------
    >>> print(track_project(project))
    2... tracks from 2... detections. Stuck: 0. ...
    >>> project.is_tracked
    True
    """
    objects = find_tracks(project, progress)
    # A view that has lost its frame follows the other views of its track to their new number.
    stored = project.objects.set_index("object_id").dropna(subset="track_id")
    moves = objects.track_id.groupby(objects.object_id.map(stored.track_id)).first().dropna()
    lost = stored[stored.frame_id.isna() & stored.track_id.isin(moves.index)]
    lost = lost.assign(track_id=lost.track_id.map(moves)).reset_index()
    project.placements.set_tracks(pd.concat([objects, lost])[["object_id", "track_id", "stuck"]])
    stuck, strays = objects.stuck.sum(), (objects.track_id.isna() & ~objects.stuck).sum()
    tracks = counted(objects.track_id.nunique(), "track")
    return (
        f"{tracks} from {counted(len(objects), 'detection')}. "
        f"Stuck: {stuck}. Seen only once where they should have recurred: {strays}."
    )


def pooled(project: Project, objects: pd.DataFrame) -> pd.DataFrame:
    """`objects`, with one label, prediction and `unfamiliar` flag for all the views of a track."""
    tracked = objects.dropna(subset="track_id")
    labels = tracked.dropna(subset="label").value_counts(["track_id", "label"]).reset_index()
    logs = np.log(project.predictions.latest().clip(lower=1e-4))
    # A view that the frame's edge cuts says little.
    weights = tracked.set_index("object_id").cut_by_edge.map({True: 0.2, False: 1.0})
    sums = (
        logs.mul(weights, axis=0)
        .dropna(how="all")
        .groupby(tracked.set_index("object_id").track_id)
        .sum(min_count=1)
    )
    by_track = {
        "label": labels.drop_duplicates("track_id").set_index("track_id").label,
        "prediction": sums.idxmax(axis=1) if len(sums) else pd.Series(dtype="str"),
    }
    # An object is unfamiliar if most of what was seen of it is.
    flags = tracked.unfamiliar.astype(float)
    lean = ((flags - 0.5) * weights.to_numpy()).groupby(tracked.track_id).transform("sum")
    return objects.assign(
        unfamiliar=(lean > 0).astype("boolean").reindex(objects.index).fillna(objects.unfamiliar),
        **{
            name: objects.track_id.map(each).astype("str").fillna(objects[name])
            for name, each in by_track.items()
        },
    )
