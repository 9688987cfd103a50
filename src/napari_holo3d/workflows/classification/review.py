"""Which labels to doubt."""

import pandas as pd

from napari_holo3d.data.store.project import Project
from napari_holo3d.learn.active_learning import label_error_scores, standardised
from napari_holo3d.learn.model import Model
from napari_holo3d.progress import Progress, silent
from napari_holo3d.workflows.classification.features import features_of
from napari_holo3d.workflows.counting.views import tracks_among


def review_labels(project: Project, model: Model, progress: Progress = silent) -> pd.Series:
    """By object id, how much cross-validated predictions doubt each sure label, the most first."""
    labels = project.labels.sure().set_index("object_id").label
    features = features_of(project, model, labels.index.tolist(), progress)
    doubts = pd.Series(0.0, features.index, name="doubt")
    targets, names = pd.factorize(labels[features.index], sort=True)
    if len(names) > 1:
        tracks = tracks_among(project, features.index, progress)
        doubts[:] = label_error_scores(
            standardised(features.to_numpy()), targets, tracks, len(names)
        )
    return doubts.sort_values(ascending=False)
