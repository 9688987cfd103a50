"""The random sample of a project's objects, which alone may correct its counts.

Every track has a place in one random order, which follows from its first view's id. The sample is
the start of that order, as far as it has been drawn and judged without a gap. So labelling only the
drawn objects that look wrong makes no sample, and frames that are added later open gaps to fill.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from napari_holo3d.data.store.project import Project
from napari_holo3d.errors import InputError
from napari_holo3d.progress import Progress, silent
from napari_holo3d.workflows.counting.views import Views


@dataclass(frozen=True)
class RandomSample:
    """A project's sample, as its labels stand.

    Attributes
    ----------
    order : a row a track, in the order of drawing: `rank`, `drawn`, `judged`, the `object_id` of
        the view to label, and whether that has a `sure` label. Of the tracks that are neither drawn
        nor judged, it may have only the first `reach`.
    settled : the tracks that were judged before the sample was begun, which it does not stand for.
    """

    order: pd.DataFrame
    settled: pd.Index

    @classmethod
    def of(cls, project: Project, views: Views, reach: int = 1) -> Self:
        """Read the sample. It writes nothing."""
        marks = project.labels.judged_or_drawn()
        marked = views.rows(marks.index).track.unique()
        wanted = np.union1d(marked, views.firsts.index[: len(marked) + reach])
        rows = views.table[views.track.isin(wanted)].join(marks).reset_index()
        rows = rows.assign(judged=rows.judged.eq(True), sure=rows.sure.eq(True))
        by_track = rows.assign(first_edit=rows.first_edit.where(rows.judged)).groupby("track")
        tracks = by_track.agg(
            rank=("random_rank", "min"),
            judged=("judged", "any"),
            first_edit=("first_edit", "min"),
            has_frame=("has_frame", "any"),
            id_digest=("id_digest", "first"),
        )
        best = rows.sort_values(
            ["sure", "random_rank", "cut_by_edge", "id_digest"], ascending=[False, True, True, True]
        )
        drawn = tracks["rank"].notna()
        tracks = tracks.join(
            best.drop_duplicates("track").set_index("track")[["object_id", "sure"]]
        )
        tracks = tracks.assign(
            drawn=drawn, rank=tracks["rank"].fillna(tracks.id_digest / 2.0**64 + 0.5)
        )
        # Later labels outside the sample may be the mistakes that it already stands for.
        later = tracks.has_frame & (tracks.first_edit >= tracks.first_edit[drawn].min())
        settled = tracks.judged & ~drawn & ~later
        return cls(tracks[~settled].sort_values("rank"), tracks.index[settled])

    @property
    def labelled(self) -> list[str]:
        """The objects that may measure a classifier: a view of each track, with a sure label."""
        order = self.order
        unbroken = (order.drawn & order.judged).cummin() | (order["rank"] == 0)
        return order.object_id[unbroken & order.sure].tolist()

    @property
    def drawn(self) -> list[str]:
        """A view of each track that has been drawn, labelled or not."""
        return self.order.object_id[self.order.drawn].tolist()

    def extend(self, project: Project, size: int) -> list[str]:
        """Draw the first `size` tracks of the order, and give the objects among them to label."""
        reached = self.order[:size]
        new = reached[~reached.drawn]
        project.labels.mark_drawn(dict(zip(new.object_id, np.asarray(new["rank"]), strict=True)))
        return reached.object_id[~reached.judged].tolist()


def draw_sample(project: Project, count: int = 50, progress: Progress = silent) -> list[str]:
    """Draw objects at random, whose labels will measure a classifier and correct its counts.

    Parameters
    ----------
    project : Project
        An open project. Each track has the same chance, and gives one view.
    count : int, default 50
        How many to draw. Those drawn earlier that still wait for a label come first.
    progress : callable, optional
        Called with `(done, total, activity)`. It may raise `Cancelled` to stop the job.

    Returns
    -------
    list of str
        Object ids. Label them all, or mark them unsure: the sample ends at the first that waits.

    Raises
    ------
    InputError
        If `count` is below 1, or every object has a label.

    Examples
    --------
    >>> len(draw_sample(project, count=2))
    2
    """
    if count < 1:
        raise InputError(f"A sample has one object or more, not {count}.")
    sample = RandomSample.of(project, Views.of(project, progress), count)
    # Objects that already have a label join the sample as the draw passes them.
    waiting = np.flatnonzero(~sample.order.judged)[:count]
    if not len(waiting):
        raise InputError("No object is left without a label to draw: detect more first.")
    return sample.extend(project, waiting[-1] + 1)
