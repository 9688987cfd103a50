"""Which objects are views of one thing, and so what is new to a model.

The rule: an object is new to a model only if the model was trained on no view of its track.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_holo3d.analysis.motion.flow import POINT, Chamber
from napari_holo3d.analysis.motion.tracking import linked_groups, track
from napari_holo3d.data.store.crops import id_digests
from napari_holo3d.data.store.project import Project
from napari_holo3d.progress import Progress, silent
from napari_holo3d.workflows.counting.tracks import find_tracks

_LINKED_BY = ["object_id", "run_id", "frame_id", "track_id", "cut_by_edge", "crop_digest"]
# About as many as are tracked in a second.
_MOST_BETWEEN = 20_000


@dataclass(frozen=True)
class Views:
    """Every object of a project, grouped by track, whether or not tracks were ever stored.

    Attributes
    ----------
    table : by object id, in frame order: `track`, `has_frame`, `cut_by_edge`, and the `id_digest`
        and `crop_digest` by which models know it. A stuck object's views are one track too, and so
        are copies of one crop. The numbers hold only within this table.
    """

    table: pd.DataFrame

    @classmethod
    def of(
        cls, project: Project, progress: Progress = silent, found: pd.DataFrame | None = None
    ) -> Self:
        """Group a project's objects. `found` is the result of `find_tracks`, if it is at hand."""
        found = find_tracks(project, progress) if found is None else found
        found = found[["object_id", "track_id", "place"]]
        objects = project.select(columns=_LINKED_BY).set_index("object_id")
        columns = {
            "track": _tracks(objects, found),
            "has_frame": objects.frame_id.notna(),
            "cut_by_edge": objects.cut_by_edge,
            "id_digest": id_digests(objects.index),
            "crop_digest": objects.crop_digest,
        }
        return cls(pd.DataFrame(columns, objects.index))

    @cached_property
    def firsts(self) -> pd.Series:
        """By track, the `id_digest` of its first view, the least first."""
        return self.table.groupby("track").id_digest.first().sort_values()

    def rows(self, object_ids: Iterable[str]) -> pd.DataFrame:
        """The part of `table` that has these objects, in its own order."""
        at = self.table.index.get_indexer(pd.Index(list(object_ids), self.table.index.dtype))
        return self.table.iloc[np.unique(at[at >= 0])]

    @property
    def track(self) -> pd.Series:
        """By object id, a number that all views of one thing share."""
        return self.table.track

    def with_other_views(self, object_ids: Iterable[str]) -> pd.Series:
        """By object id, whether it is a view of the same thing as any of these."""
        return self.track.isin(self.rows(object_ids).track)

    def digests(self, object_ids: Iterable[str]) -> NDArray[np.int64]:
        """What a model keeps of these objects: all their views, which outlast any renumbering."""
        rows = self.table[self.with_other_views(object_ids)]
        return np.union1d(rows.id_digest, rows.crop_digest)

    def seen_by(self, digests: NDArray[np.int64]) -> pd.Series:
        """By object id, whether any view of its track is among a model's digests."""
        known = self.table.id_digest.isin(digests) | self.table.crop_digest.isin(digests)
        return self.with_other_views(self.table.index[known])

    def one_each(self, object_ids: Iterable[str]) -> list[str]:
        """One of these views for each track, in order: at random, but whole if any is."""
        rows = self.rows(object_ids)
        chosen = rows.sort_values(["cut_by_edge", "id_digest"]).drop_duplicates("track")
        return rows.index[rows.index.isin(chosen.index)].tolist()


def tracks_among(
    project: Project, object_ids: pd.Index, progress: Progress = silent
) -> NDArray[np.intp]:
    """For each of a few objects, a number that those of them that are views of one thing share.

    A large project is tracked only in their frames and in the shortest stretches between those. The
    stretches are put end to end, so that a stuck object stays one. A few things are wrongly joined
    or parted there, which does no harm to folds, but would to a count or a figure of accuracy.
    """
    if sum(project.labels.counts().values()) <= _MOST_BETWEEN:
        return Views.of(project, progress).track.reindex(object_ids, fill_value=-1).to_numpy()
    objects, frames = project.select(columns=["object_id", "frame_id"]), project.runs.searched()
    own = objects.object_id.isin(object_ids)
    near = _frames_between(frames, objects.frame_id, objects.frame_id[own])
    ids = objects.object_id[own | objects.frame_id.isin(near.frame_id)]
    objects = project.select(ids, columns=[*_LINKED_BY, *POINT])
    parts = [objects.loc[[], ["object_id"]].assign(track_id=0, place=0)]
    for done, (run_id, searched) in enumerate(by_run := near.groupby("run_id")):
        progress(done, len(by_run), "Tracking")
        view = searched.iloc[0]
        seen = objects.merge(searched[["frame_id", "step"]]).rename(columns={"step": "frame"})
        tracks = track(
            seen[[*POINT, "frame"]],
            Chamber(view.height_px, view.width_px, view.far_um - view.near_um),
            project.runs.get(run_id).settings.sample == "still",
            searched.step.to_numpy(),
        ).table
        numbers = tracks.track.where(tracks.track >= 0)
        parts.append(seen[["object_id"]].assign(track_id=numbers, place=tracks.place))
    objects = objects.set_index("object_id")
    numbers = pd.Series(_tracks(objects, pd.concat(parts)), objects.index)
    return numbers.reindex(object_ids, fill_value=-1).to_numpy()


def _frames_between(frames: pd.DataFrame, every: pd.Series, own: pd.Series) -> pd.DataFrame:
    """The `own` frames, and the shortest stretches between them. `every` is each object's."""
    held = frames.step.where(frames.frame_id.isin(own)).groupby(frames.run_id)
    gaps = (held.bfill() - held.ffill()).dropna().sort_values(kind="stable")
    counts = frames.frame_id[gaps.index].map(every.value_counts()).fillna(0)
    return frames.loc[gaps.index[counts.mask(gaps == 0, 0).cumsum() <= _MOST_BETWEEN]].sort_index()


def _tracks(objects: pd.DataFrame, found: pd.DataFrame) -> NDArray[np.intp]:
    """A number for each object, shared by those that a chain of tracks, places or crops joins."""
    found = found.set_index("object_id").reindex(objects.index)
    keys = [[objects.run_id, each] for each in (found.track_id, found.place, objects.track_id)]
    rows = pd.Series(np.arange(len(objects)), objects.index)
    firsts = [
        rows.groupby(key, sort=False).transform("first").fillna(rows)
        for key in (*keys, objects.crop_digest)
    ]
    return linked_groups(
        np.tile(rows, len(firsts)), np.concatenate(firsts).astype(np.intp), len(rows)
    )
