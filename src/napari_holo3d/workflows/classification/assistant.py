"""Learning while a person labels: what to label next, which labels to doubt, and when to stop."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from napari_holo3d.analysis.accuracy import Accuracy
from napari_holo3d.data.store.project import Project
from napari_holo3d.errors import InputError
from napari_holo3d.learn import active_learning
from napari_holo3d.learn.model import Model
from napari_holo3d.progress import Progress, silent
from napari_holo3d.workflows.classification.features import features_of, subsample
from napari_holo3d.workflows.classification.review import review_labels
from napari_holo3d.workflows.counting.random_sample import RandomSample
from napari_holo3d.workflows.counting.views import Views

_MOST_OBJECTS, _OBJECTS_A_STEP = 20_000, 500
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
        `prediction` and `confidence`, by object id, for the objects that have been looked at.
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


class Assistant:
    """Proposes what to label, and reviews labels.

    It holds objects' features from a model, so that each new label is learned at once. Of more than
    20,000 objects, it looks at that many at random, and at those with labels. The project keeps the
    features for the next time.

    Parameters
    ----------
    project : Project
        An open project.
    model : Model
        Gives the features. It is not changed.
    progress : callable, optional
        Called with `(done, total, activity)`. It may raise `Cancelled` to stop the job.
    gradually : bool, default False
        Start with a few objects and no random sample, and leave the rest to `look_further`.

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

    def __init__(
        self, project: Project, model: Model, progress: Progress = silent, gradually: bool = False
    ) -> None:
        self.project, self.model = project, model
        if not (ids := project.object_ids()):
            raise InputError("The project has no objects to learn from: detect or import some.")
        planned = subsample(ids, _MOST_OBJECTS)
        first = planned[:_OBJECTS_A_STEP] if gradually else planned
        self._unseen, self._lock = planned[len(first) :], threading.Lock()
        self._features = features_of(
            project, model, [*filter(set(first).__contains__, ids)], progress
        )
        self._labels(progress)
        self._tracked: Views | None = None if gradually else Views.of(project, progress)
        self._present: tuple[int, Views] | None = None

    def look_at(self, object_ids: Iterable[str], progress: Progress = silent) -> pd.DataFrame:
        """Take in more objects, so that the next advice has guesses for them.

        Parameters
        ----------
        object_ids : iterable of str
            From `Project.objects`.
        progress : callable, optional
            Called with `(done, total, activity)`. It may raise `Cancelled` to stop the job.

        Returns
        -------
        DataFrame
            By object id, the features of all that it holds.
        """
        ids = pd.Index(list(object_ids), object)
        if new := ids.difference(self._features.index, sort=False).tolist():
            added = features_of(self.project, self.model, new, progress)
            with self._lock:
                held = self._features[~self._features.index.isin(added.index)]
                self._features = pd.concat([held, added])
        return self._features

    def look_further(self) -> bool:
        """Take the next step of a gradual start: the tracks, and then some more objects.

        Returns
        -------
        bool
            Whether there are more steps.
        """
        if self._tracked is None:
            self._tracked = Views.of(self.project)
        else:
            self.look_at(self._unseen[:_OBJECTS_A_STEP])
            del self._unseen[:_OBJECTS_A_STEP]
        return bool(self._unseen)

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
        names, labels = self._labels()
        held, views = self._features, self._views()
        ids, features = held.index, active_learning.standardised(held.to_numpy())
        rows, targets = ids.get_indexer(labels.index), labels.to_numpy()
        if views is None:
            marks = self.project.labels.judged_or_drawn()
            aside, measured = list(marks.random_rank.dropna().index), []
            randoms, waiting = [], ~ids.isin(marks.index)
        else:
            randoms, aside, measured, free = self._sampled(views, labels.index, ids)
            waiting = ids.isin(free)
        trains, tests = ~labels.index.isin(aside), labels.index.isin(measured)
        training = features[rows[trains]], targets[trains]
        head = active_learning.LinearProbe.fit(*training, len(names))
        probabilities = head.predict(features) if head else None
        chosen = active_learning.uncertainty_sampling(features, probabilities, waiting, _PROPOSALS)
        proposals = ids[chosen].tolist()
        for place, object_id in enumerate(randoms):
            proposals.insert(3 * place, object_id)
        guesses = pd.DataFrame({"prediction": None, "confidence": np.nan}, ids[:0])
        if probabilities is not None:
            columns = np.array(names, object)[probabilities.argmax(1)], probabilities.max(1)
            guesses = pd.DataFrame(dict(zip(guesses, columns, strict=True)), ids)
        test = features[rows[tests]], targets[tests]
        curve = active_learning.learning_curve(training, test, len(names)) if with_curve else {}
        return Advice(proposals, guesses, curve, int(tests.sum()))

    def review(self) -> pd.Series:
        """Find the labels that cross-validated predictions doubt.

        Returns
        -------
        Series
            The doubt by object id, the most first.
        """
        return review_labels(self.project, self.model)

    def likeness(self, object_id: str) -> pd.Series:
        """Find the objects that look like one.

        Parameters
        ----------
        object_id : str
            The one to compare with.

        Returns
        -------
        Series
            By object id, for those that it has looked at: the cosine between the two objects'
            features, times the length of this one's.

        Raises
        ------
        InputError
            If the project has no such object.
        """
        if object_id not in (held := self.look_at([object_id])).index:
            raise InputError(f"The project has no object {object_id!r}.")
        features = active_learning.standardised(held.to_numpy())
        dots = features @ features[held.index.get_loc(object_id)]
        return pd.Series(dots / (np.linalg.norm(features, axis=1) + 1e-9), held.index)

    def _labels(self, progress: Progress = silent) -> tuple[list[str], pd.Series]:
        """The classes, and by object id the number of each label, whose features are then held."""
        names, sure = [each.name for each in self.project.classes], self.project.labels.sure()
        labels = pd.Series(pd.Index(names).get_indexer(sure.label), sure.object_id)
        # A probe learns from the latest labels only.
        held = self.look_at(labels.index[-2 * active_learning.MOST_LABELS :], progress)
        return names, labels[labels.index.isin(held.index)]

    def _views(self) -> Views | None:
        """The tracks, once they have been found, less any objects that have been deleted since."""
        if (views := self._tracked) is None:
            return None
        count = sum(self.project.labels.counts().values())
        if self._present is None or self._present[0] != count:
            self._present = count, Views(views.rows(self.project.object_ids()))
        return self._present[1]

    def _sampled(self, views: Views, labelled: pd.Index, held: pd.Index) -> tuple[list[str], ...]:
        """Extend the random sample.

        It gives those of the sample to label next, the labels that must not train, those that
        measure, and the held objects that may be proposed.
        """
        # The first labels all train, so that there are guesses soon.
        judged = views.rows(self.project.labels.sure().object_id).track.nunique()
        size = round(_RANDOM_SHARE * (judged + _PROPOSALS)) if judged >= _PROPOSALS else 0
        sample = RandomSample.of(self.project, views, size + 1)
        order = sample.order
        taken = [*sample.settled, *order.index[:size], *order.index[order.judged | order.drawn]]
        tracks, others = views.rows(labelled).track, views.rows(held).track
        drawn = views.rows(sample.labelled).index
        return (
            sample.extend(self.project, size)[:_PROPOSALS],
            tracks.index[tracks.isin(order.index[order.drawn])].tolist(),
            drawn[~views.seen_by(self.model.trained_on)[drawn].to_numpy()].tolist(),
            views.one_each(others.index[~others.isin(taken)]),
        )
