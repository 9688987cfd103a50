"""Tracking a project's objects, and giving each track one class from all its views."""

import numpy as np
import pandas as pd

from napari_holo3d.analysis.motion.flow import Chamber
from napari_holo3d.analysis.motion.tracking import track
from napari_holo3d.data.store.project import Project
from napari_holo3d.progress import Progress, silent
from napari_holo3d.wording import counted, listed
from napari_holo3d.workflows.counting.clock import clock_of

NOT_FOLLOWED = (
    "Too many objects are lost or confused from frame to frame: raise the frame rate, or dilute "
    "the sample."
)
_UNTRACKED = {
    **{"stuck": False, "place": 0, "transit_frames": 1.0, "is_followed": True, "is_distinct": True},
    **dict.fromkeys(["carried_y_px", "carried_x_px", "time", "interval_s"], np.nan),
}


def find_tracks(project: Project, progress: Progress = silent) -> pd.DataFrame:
    """The objects of searched frames, with new `track_id` and `stuck`, and their frames' facts.

    `is_followed` is false where tracks can't be counted, and `is_distinct` where even their
    links are guesses. The other new columns are from `Clock` and `Tracks.table`.
    """
    frames, every = project.runs.searched(), project.objects
    facts = frames[["frame_id", "order", "step", "height_px", "width_px"]]
    objects = every.merge(facts.astype({"frame_id": "Int64"}))
    # Objects that have lost their frames keep their tracks, so those numbers are taken.
    first = 1 + max(every.track_id[~every.object_id.isin(objects.object_id)].dropna(), default=-1)
    by_run, frames_of, parts = objects.groupby("run_id"), frames.groupby("run_id"), []
    is_still = {run.run_id: run.settings.sample == "still" for run in project.runs.all()}
    for done, (run_id, own) in enumerate(by_run):
        progress(done, len(by_run), "Tracking")
        searched = frames_of.get_group(run_id)
        view = searched.iloc[0]
        clock = clock_of(project, run_id, searched.frame_id.tolist(), searched.step.tolist())
        tracks = track(
            own[["y_px", "x_px", "z_um"]].assign(frame=own.step),
            Chamber(view.height_px, view.width_px, view.far_um - view.near_um),
            is_still[run_id],
            searched.step,
            clock.times,
        )
        found = tracks.table
        # What a person has vouched for is no stray.
        vouched = (found.track < 0) & ~found.stuck & (own.label.notna() | (own.origin == "added"))
        found.loc[vouched, "track"] = found.track.max() + 1 + np.arange(vouched.sum())
        parts.append(
            found.drop(columns="track").assign(
                track_id=(found.track + first).where(found.track >= 0).astype("Int64"),
                is_followed=tracks.are_reliable,
                is_distinct=tracks.are_distinct,
                time=clock.times[np.searchsorted(searched.step, own.step)],
                interval_s=clock.interval_s or np.nan,
            )
        )
        first += int(found.track.max()) + 1
    return objects.assign(**pd.concat(parts)) if parts else objects.assign(**_UNTRACKED)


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
    if not objects.is_followed.all():
        names = objects["sample"][~objects.is_followed].unique().tolist()
        where = f" in {listed(names)}" * (objects["sample"].nunique() > 1)
        return f"There is no count of unique objects{where}. {NOT_FOLLOWED}"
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
