"""Tracking a project's objects, and giving each track one class from all its views."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_holo3d.analysis.motion.flow import POINT, Chamber
from napari_holo3d.analysis.motion.tracking import track
from napari_holo3d.data.cache import Arrays, key_of
from napari_holo3d.data.store.project import Project
from napari_holo3d.progress import Progress, holding, silent
from napari_holo3d.wording import counted, listed
from napari_holo3d.workflows.counting.clock import clock_of

NOT_FOLLOWED = (
    "Too many objects are lost or confused from frame to frame: raise the frame rate, or dilute "
    "the sample."
)
POOLED_FROM = "track_id", "label", "unsure", "prediction", "unfamiliar", "cut_by_edge", "crop_id"

# Raise this when tracking gives other results, so that those kept are not used.
_METHOD = 1
_NEEDED = "object_id", "run_id", "frame_id", "sample", *POINT, "label", "origin", "track_id"
_UNTRACKED = {
    **{"stuck": False, "place": 0, "transit_frames": 1.0, "is_followed": True, "is_distinct": True},
    **dict.fromkeys(["carried_y_px", "carried_x_px", "time", "interval_s"], np.nan),
}


def find_tracks(
    project: Project,
    progress: Progress = silent,
    columns: Sequence[str] = (),
    frames: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """The objects of searched frames, with new `track_id` and `stuck`, and their frames' facts.

    They have the `columns` of the object table beside those that tracking needs. `is_followed` is
    false where tracks can't be counted, and `is_distinct` where even their links are guesses. The
    other new columns are from `Clock` and `Tracks.table`. A run that is as it was is not tracked
    again. `frames` are `project.runs.searched()`, if that is at hand.
    """
    frames = project.runs.searched() if frames is None else frames
    objects = project.select(columns=list(dict.fromkeys([*_NEEDED, *columns])))
    at = pd.Index(frames.frame_id).get_indexer(objects.frame_id.fillna(-1))
    # Objects that have lost their frames keep their tracks, so those numbers are taken.
    first = 1 + max(objects.track_id[at < 0].dropna(), default=-1)
    if (at < 0).any():
        objects, at = objects[at >= 0].reset_index(drop=True), at[at >= 0]
    for name in ("order", "step", "height_px", "width_px"):
        objects[name] = frames[name].to_numpy(np.int32)[at]
    if objects.empty:
        return objects.assign(**_UNTRACKED)
    points, steps = objects[POINT].to_numpy(float), objects.step.to_numpy()
    # What a person has vouched for is no stray.
    is_vouched = (objects.label.notna() | (objects.origin == "added")).to_numpy()
    frames_of, parts = frames.groupby("run_id").indices, []
    is_still = {run.run_id: run.settings.sample == "still" for run in project.runs.all()}
    for done, (run_id, rows) in enumerate((by_run := objects.groupby("run_id").indices).items()):
        progress(done, len(by_run), "Tracking")
        step = progress if len(by_run) == 1 else holding(progress, done, len(by_run), "Tracking")
        searched = frames.iloc[frames_of[run_id]]
        found = _run_tracks(project, searched, points[rows], steps[rows], is_still[run_id], step)
        tracks = found.pop("track")
        lone = (tracks < 0) & ~found["stuck"] & is_vouched[rows]
        tracks[lone] = tracks.max() + 1 + np.arange(lone.sum())
        parts.append(found | {"track_id": np.where(tracks < 0, -1, tracks + first)})
        first += int(tracks.max()) + 1
    # The table is in the order of its runs.
    for name in parts[0]:
        objects[name] = np.concatenate([each[name] for each in parts])
    objects["track_id"] = objects.track_id.astype("Int64").mask(objects.track_id < 0)
    return objects


def _run_tracks(
    project: Project,
    frames: pd.DataFrame,
    points: NDArray,
    steps: NDArray,
    is_still: bool,
    progress: Progress,
) -> Arrays:
    """The new columns for one run's detections, given its searched frames."""
    view, ids, searched = frames.iloc[0], frames.frame_id.to_numpy(), frames.step.to_numpy()
    chamber = Chamber(view.height_px, view.width_px, view.far_um - view.near_um)

    def follow() -> Arrays:
        clock = clock_of(project, view.run_id, ids.tolist(), searched.tolist())
        seen = pd.DataFrame(points, columns=POINT).assign(frame=steps.astype(int))
        tracks = track(seen, chamber, is_still, searched, clock.times, progress)
        table = tracks.table.assign(
            is_followed=tracks.are_reliable,
            is_distinct=tracks.are_distinct,
            time=clock.times[np.searchsorted(searched, steps)],
            interval_s=clock.interval_s or np.nan,
        )
        return {name: column.to_numpy(copy=True) for name, column in table.items()}

    names = project.runs.file_names(view.run_id)
    key = key_of(_METHOD, points, steps, ids, searched, chamber, is_still, names)
    return project.cache.kept(f"tracks-{view.run_id}", key, follow)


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
    stored = project.select(columns=["object_id", "frame_id", "track_id", "stuck"])
    stored = stored.set_index("object_id")
    old = stored.reindex(objects.object_id).set_axis(objects.index)
    moves = objects.track_id.groupby(old.track_id).first().dropna()
    lost = stored[stored.frame_id.isna() & stored.track_id.isin(moves.index)]
    lost = lost.assign(track_id=lost.track_id.map(moves)).reset_index()
    is_new = (objects.track_id.fillna(-1) != old.track_id.fillna(-1)) | (objects.stuck != old.stuck)
    columns = ["object_id", "track_id", "stuck"]
    project.placements.set_tracks(pd.concat([objects.loc[is_new, columns], lost[columns]]))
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
    """`objects`, with one label, prediction and `unfamiliar` flag for all the views of a track.

    It takes the columns `POOLED_FROM`.
    """
    tracks, distinct = pd.factorize(objects.track_id)
    is_tracked, count = tracks >= 0, len(distinct)
    # A view that the frame's edge cuts says little.
    weights = np.where(objects.cut_by_edge, 0.2, 1.0) * is_tracked

    def sums(values: NDArray) -> NDArray:
        """The last is that of no track, which is 0."""
        return np.bincount(tracks.clip(0), weights * np.nan_to_num(values), count + 1)

    labelled = objects.loc[is_tracked & objects.label.notna(), ["label"]]
    votes = labelled.assign(track=tracks[is_tracked & objects.label.notna()]).value_counts()
    commonest = votes.reset_index().drop_duplicates("track")
    labels, predictions = np.full((2, count + 1), np.nan, object)
    labels[commonest.track.to_numpy(int)] = commonest.label
    if count < is_tracked.sum():
        names, shares = project.predictions.probabilities(objects.crop_id)
        # A class that a view's model lacks gets no say from that view.
        scores = [
            np.where(sums(~np.isnan(each)) > 0, sums(np.log(each.clip(min=1e-4))), -np.inf)
            for each in shares.T
        ]
        best = np.argmax([np.full(count + 1, -1e30), *scores], axis=0)
        predictions = np.array([np.nan, *names], object)[best]
    # An object is unfamiliar if most of what was seen of it is.
    lean = sums(objects.unfamiliar.to_numpy(float, na_value=np.nan) - 0.5)[tracks]
    return objects.assign(
        unfamiliar=objects.unfamiliar.mask(is_tracked, lean > 0),
        **{
            name: pd.Series(each[tracks], objects.index, "str").fillna(objects[name])
            for name, each in (("label", labels), ("prediction", predictions))
        },
    )
