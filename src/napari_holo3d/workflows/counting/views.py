"""Which objects are views of one thing, and so what is new to a model.

The rule: an object is new to a model only if the model was trained on no view of its track.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_holo3d.analysis.motion.tracking import linked_groups
from napari_holo3d.data.store.crops import id_digests
from napari_holo3d.data.store.project import Project
from napari_holo3d.progress import Progress, silent
from napari_holo3d.workflows.counting.tracks import find_tracks

_LINKED_BY = ["object_id", "run_id", "frame_id", "track_id", "cut_by_edge", "crop_digest"]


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
        objects = project.select(columns=_LINKED_BY).set_index("object_id")
        found = find_tracks(project, progress) if found is None else found
        found = found.set_index("object_id")[["track_id", "place"]].reindex(objects.index)
        ids, crops = id_digests(objects.index), objects.crop_digest
        links = objects.assign(found=found.track_id, place=found.place, crop=crops)
        keys = ["found"], ["run_id", "place"], ["run_id", "track_id"], ["crop"]
        columns = {
            "track": _joined(links, keys),
            "has_frame": objects.frame_id.notna(),
            "cut_by_edge": objects.cut_by_edge,
        }
        return cls(pd.DataFrame(columns | {"id_digest": ids, "crop_digest": crops}, objects.index))

    @property
    def track(self) -> pd.Series:
        """By object id, a number that all views of one thing share."""
        return self.table.track

    def with_other_views(self, object_ids: Iterable[str]) -> pd.Series:
        """By object id, whether it is a view of the same thing as any of these."""
        return self.track.isin(self.track[self.track.index.isin(list(object_ids))])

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
        rows = self.table[self.table.index.isin(list(object_ids))]
        chosen = rows.sort_values(["cut_by_edge", "id_digest"]).drop_duplicates("track")
        return rows.index[rows.index.isin(chosen.index)].tolist()


def _joined(table: pd.DataFrame, keys: Iterable[list[str]]) -> NDArray[np.intp]:
    """A number for each row, shared by rows that any chain of equal keys connects."""
    rows = pd.Series(np.arange(len(table)), table.index)
    firsts = [
        rows.groupby([table[name] for name in key]).transform("first").fillna(rows) for key in keys
    ]
    return linked_groups(
        np.tile(rows, len(firsts)), np.concatenate(firsts).astype(np.intp), len(rows)
    )
