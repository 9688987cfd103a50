"""A model's features of a project's objects, each worked out once and kept in the project."""

import heapq
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from napari_holo3d.data.cache import key_of
from napari_holo3d.data.store.project import Project
from napari_holo3d.learn.model import Model
from napari_holo3d.progress import Progress, silent

# These are 60 MB of the starter's. Those that were worked out first make room.
_MOST_KEPT = 40_000
# Working out fewer than this share again is quicker than writing the file for them.
_LEAST_NEW_SHARE = 0.002


def features_of(
    project: Project, model: Model, object_ids: Sequence[str], progress: Progress = silent
) -> pd.DataFrame:
    """A row for each of these objects that the project has, by id and in this order."""
    name, key = f"features-{model.model_id[:16]}", key_of(model.model_id)
    crops, width = _crop_keys(project, object_ids), model.network.feature_count
    kept = project.cache.load(name, key) or {
        "crops": np.empty(0, np.uint64),
        "features": np.empty((0, width), np.float32),
    }
    at = pd.Index(kept["crops"]).get_indexer(crops)
    features, is_new = np.empty((len(crops), width), np.float32), np.zeros(len(crops), bool)
    features[at >= 0] = kept["features"][at[at >= 0]]
    missing, done = crops.index[at < 0].tolist(), 0
    try:
        for batch in project.crops.batches(missing):
            progress(done, len(missing), "Looking at objects")
            rows, done = crops.index.get_indexer(batch.object_ids), done + len(batch.images)
            features[rows], is_new[rows] = model.assess(batch.images, batch.optics).features, True
    finally:  # A job that is cancelled keeps what it has done.
        new = np.flatnonzero(is_new & ~crops.duplicated())[-_MOST_KEPT:]
        if len(new) > _LEAST_NEW_SHARE * len(kept["crops"]):
            added = {"crops": crops.to_numpy()[new], "features": features[new]}
            joined = {
                each: np.concatenate([kept[each], added[each]])[-_MOST_KEPT:] for each in kept
            }
            project.cache.save(name, key, joined)
    return pd.DataFrame(features, crops.index, copy=False)[is_new | (at >= 0)]


def subsample(object_ids: Iterable[str], count: int) -> list[str]:
    """Some objects at random, but the same every time, so that their kept features serve again."""
    # An id is a random number.
    return heapq.nsmallest(count, object_ids)


def _crop_keys(project: Project, object_ids: Sequence[str]) -> pd.Series:
    """By object id, a number that changes with its crop, even if a backup numbers crops anew."""
    ids = pd.Index(object_ids, object).unique()
    columns = ["object_id", "crop_id", "crop_digest", "pixel_um", "run_id"]
    rows = project.select(ids, columns=columns).set_index("object_id")
    optics = {run.run_id: repr(run.settings.optics) for run in project.runs.all()}
    rows["optics"] = rows.pop("run_id").map(optics)
    return pd.util.hash_pandas_object(rows, index=False)[ids[ids.isin(rows.index)]]
