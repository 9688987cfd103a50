"""Labelling by groups of objects that look alike, as in MorphoCluster.

S.-M. Schröder, R. Kiko and R. Koch, "MorphoCluster: efficient annotation of plankton images by
clustering", Sensors 20, 3060 (2020).
"""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from napari_holo3d.data.store.project import Project
from napari_holo3d.learn.grouping import Pool
from napari_holo3d.learn.model import Model
from napari_holo3d.progress import Progress, silent
from napari_holo3d.workflows.classification.features import features_of, subsample

_MOST_WAITING = 1000
_MOST_LABELLED = 1000
SIZES = ["diameter_um", "length_um"]


class Grouper:
    """Finds the group to label next, in a subsample that is filled up as it gets labels.

    It writes nothing. Objects drawn for the random sample are in no group, so each is judged alone.
    """

    def __init__(self, project: Project, model: Model) -> None:
        self.project, self._model = project, model
        self._features = pd.DataFrame(np.empty((0, model.network.feature_count), np.float32))
        self._shown: Counter[str] = Counter()
        self._skipped: set[str] = set()

    def next_group(self, skipped: Iterable[str] = (), progress: Progress = silent) -> list[str]:
        """Ids of objects with no label, the most typical first, or none if all have been judged.

        Those that were `skipped` come back only when no others are left.
        """
        self._skipped.update(skipped)
        rows = self._subsample(progress)
        if not rows.waiting.any() and self._skipped:
            self._skipped.clear()
            rows = self._subsample(progress)
        if not rows.waiting.any():
            return []
        pool = Pool(
            self._features.loc[rows.index].to_numpy(),
            rows[SIZES].to_numpy(float, na_value=np.nan),
            pd.factorize(rows.label.mask(rows.unsure))[0],
            rows.waiting.to_numpy(),
            np.array([self._shown[each] for each in rows.index]),
        )
        self._shown.update(group := rows.index[pool.next_group()].tolist())
        return group

    def _subsample(self, progress: Progress) -> pd.DataFrame:
        """Rows of the object table, with whether each is `waiting`, and their features at hand."""
        project, known = self.project, self._features.index
        closed = {*project.labels.judged_or_drawn().index, *self._skipped}
        present = project.select(known, columns=["object_id"]).object_id
        waiting = [each for each in present if each not in closed]
        if len(waiting) < _MOST_WAITING // 2:
            taken = closed.union(waiting)
            others = (each for each in project.object_ids() if each not in taken)
            waiting += subsample(others, _MOST_WAITING - len(waiting))
        wanted = pd.Index([*project.labels.sure().object_id[-_MOST_LABELLED:], *waiting], object)
        if new := wanted.difference(known, sort=False).tolist():
            added = features_of(project, self._model, new, progress)
            self._features = pd.concat([self._features[known.isin(wanted)], added])
        rows = project.select(wanted, columns=["object_id", "label", "unsure", *SIZES])
        return rows.assign(waiting=rows.object_id.isin(waiting)).set_index("object_id")
