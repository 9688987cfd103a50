"""Learning while a person labels: what to label next, which labels to doubt, and when to stop."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_holo3d.analysis.accuracy import Accuracy
from napari_holo3d.data.store.project import Project
from napari_holo3d.errors import InputError
from napari_holo3d.learn import active_learning
from napari_holo3d.learn.model import Model
from napari_holo3d.progress import Progress, silent
from napari_holo3d.workflows.counting.random_sample import RandomSample
from napari_holo3d.workflows.counting.views import Views

_PROPOSALS = 12
_RANDOM_SHARE = 0.2
_LEAST_MEASURED = 20
_LEAST_GAIN = 0.01


@dataclass(frozen=True)
class Advice:
    """What the labels so far teach. Nothing in it is stored, or becomes a label by itself.

    Attributes
    ----------
    proposals : list of str
        The ids of the objects to label next.
    guesses : DataFrame
        `prediction` and `confidence`, by object id.
    curve : dict of int to float
        The accuracy on the random sample, by the number of training labels.
    measured : int
        The objects of the random sample behind `curve`.
    """

    proposals: list[str]
    guesses: pd.DataFrame
    curve: dict[int, float]
    measured: int

    def __str__(self) -> str:
        if self.measured < _LEAST_MEASURED or len(self.curve) < 4:
            return "It is too early to measure the accuracy: keep labelling."
        accuracies = list(self.curve.values())
        gain = np.mean(accuracies[-2:]) - accuracies[len(accuracies) // 2 - 1]
        trend = (
            "More labels still help" if gain > _LEAST_GAIN else "More labels have stopped helping"
        )
        accuracy = Accuracy(round(accuracies[-1] * self.measured), self.measured)
        return f"Right on {accuracy}, drawn at random. {trend}."


def features_of(
    project: Project, model: Model, object_ids: list[str], progress: Progress
) -> NDArray[np.float32]:
    """The model's features of some objects, a row each."""
    features = list[NDArray[np.float32]]()
    for batch in project.crops.batches(object_ids):
        progress(sum(map(len, features)), len(object_ids), "Looking at every object")
        features.append(model.assess(batch.images, batch.optics).features)
    return np.concatenate(features)


class Assistant:
    """Proposes what to label, and reviews labels.

    It holds each object's features from a model, so that each new label is learned at once.

    Parameters
    ----------
    project : Project
        An open project.
    model : Model
        Gives the features. It is not changed.
    progress : callable, optional
        Called with `(done, total, activity)`. It may raise `Cancelled` to stop the job.

    Raises
    ------
    InputError
        If the project has no objects.

    Examples
    --------
    >>> from napari_holo3d import load_model
    >>> assistant = Assistant(project, load_model("starter"))
    >>> len(assistant.advise().proposals)
    3
    """

    def __init__(self, project: Project, model: Model, progress: Progress = silent) -> None:
        self.project, self.model = project, model
        self._views = Views.of(project, progress)
        ids = self._views.track.index.tolist()
        if not ids:
            raise InputError("The project has no objects to learn from: detect or import some.")
        self.ids = pd.Index(ids)
        self._features = active_learning.standardised(features_of(project, model, ids, progress))
        self._tracks = self._views.track.to_numpy()
        self._is_new = ~self._views.seen_by(model.trained_on).to_numpy()

    def advise(self, with_curve: bool = True) -> Advice:
        """Learn the labels as they are now. Some proposals are drawn for the random sample.

        Parameters
        ----------
        with_curve : bool, default True
            Whether to measure the learning curve too.

        Returns
        -------
        Advice
            Proposals and guesses.
        """
        names, rows, targets = self._labels()
        sample = RandomSample.of(self.project, self._views)
        aside = self._views.with_other_views(sample.drawn).to_numpy()[rows]
        measured = (self.ids.isin(sample.labelled) & self._is_new)[rows]
        training = self._features[rows[~aside]], targets[~aside]
        head = active_learning.LinearProbe.fit(*training, len(names))
        probabilities = head.predict(self._features) if head else None
        # The first labels all train, so that there are guesses soon.
        judged = len(set(self._tracks[rows]))
        size = round(_RANDOM_SHARE * (judged + _PROPOSALS)) if judged >= _PROPOSALS else 0
        randoms = sample.extend(self.project, size)[:_PROPOSALS]
        free = sample.order[size:].query("not judged and not drawn")
        waiting = self.ids.isin(free.object_id)
        chosen = active_learning.uncertainty_sampling(
            self._features, probabilities, waiting, _PROPOSALS
        )
        proposals = self.ids[chosen].tolist()
        for place, object_id in enumerate(randoms):
            proposals.insert(3 * place, object_id)
        guesses = pd.DataFrame({"prediction": None, "confidence": np.nan}, self.ids[:0])
        if probabilities is not None:
            columns = np.array(names, object)[probabilities.argmax(1)], probabilities.max(1)
            guesses = pd.DataFrame(dict(zip(guesses, columns, strict=True)), self.ids)
        test = self._features[rows[measured]], targets[measured]
        curve = active_learning.learning_curve(training, test, len(names)) if with_curve else {}
        return Advice(proposals, guesses, curve, int(measured.sum()))

    def review(self) -> pd.Series:
        """Find the labels that cross-validated predictions doubt.

        Returns
        -------
        Series
            The doubt by object id, the most first.
        """
        names, rows, targets = self._labels()
        scores = active_learning.label_error_scores(
            self._features[rows], targets, self._tracks[rows], len(names)
        )
        return pd.Series(scores, self.ids[rows], name="doubt").sort_values(ascending=False)

    def likeness(self, object_id: str) -> pd.Series:
        """Find the objects that look like one.

        Parameters
        ----------
        object_id : str
            The one to compare with.

        Returns
        -------
        Series
            By object id: the cosine between the two objects' features, times the length of this
            one's.

        Raises
        ------
        InputError
            If the object is newer than the assistant.
        """
        if object_id not in self.ids:
            raise InputError("That object is newer than the learning: switch it off and on again.")
        dots = self._features @ self._features[self.ids.get_loc(object_id)]
        return pd.Series(dots / (np.linalg.norm(self._features, axis=1) + 1e-9), self.ids)

    def _labels(self) -> tuple[list[str], NDArray[np.intp], NDArray[np.intp]]:
        names, labels = [each.name for each in self.project.classes], self.project.labels.sure()
        rows, targets = (
            self.ids.get_indexer(labels.object_id),
            pd.Index(names).get_indexer(labels.label),
        )
        return names, rows[rows >= 0], targets[rows >= 0]
