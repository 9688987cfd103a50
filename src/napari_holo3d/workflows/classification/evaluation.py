"""Measure a model on labelled objects that it was not trained on."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

from napari_holo3d.analysis import classifier_figures as draw
from napari_holo3d.analysis.accuracy import Accuracy
from napari_holo3d.analysis.concentrations import LEAST_SAMPLE
from napari_holo3d.analysis.plotting import write_figures
from napari_holo3d.analysis.scores import Scores
from napari_holo3d.data.exchange.tables import write_csv
from napari_holo3d.data.files import write_text, writing_folder
from napari_holo3d.data.store.project import Project
from napari_holo3d.errors import InputError, Note
from napari_holo3d.learn.inputs.volumes import defocused
from napari_holo3d.learn.model import Model
from napari_holo3d.learn.training import recipe_for
from napari_holo3d.progress import Progress, holding, silent
from napari_holo3d.specs import checked_depth
from napari_holo3d.workflows.counting.random_sample import RandomSample
from napari_holo3d.workflows.counting.views import Views

_CURVE_POINTS = 9
_CURVE_OBJECTS = 400


@dataclass(frozen=True)
class Evaluation:
    """A model's scores. It prints as a sentence.

    Attributes
    ----------
    model : Model
        What was scored.
    scores : Scores
        The accuracy, F1, calibration and confusion matrix.
    unfamiliar : int or None
        How many objects it flagged as unlike its training set.
    defocus_um : float
        The largest random defocus, in µm.
    by_defocus : dict of float to Accuracy
        Its accuracy at fixed distances in µm, on up to 400 objects.
    notes : list of str
        Sentences that the user must see.
    """

    model: Model
    scores: Scores
    unfamiliar: int | None = None
    defocus_um: float = 0.0
    by_defocus: dict[float, Accuracy] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        blur = f", defocused by up to {self.defocus_um:g} µm" if self.defocus_um else ""
        return (
            f"{self.model.name} is right on {self.scores.tally}{blur}, "
            f"with a macro F1 of {self.scores.macro_f1:.3f}."
        )

    def figures(self) -> dict[str, Figure]:
        """Draw the scores.

        Returns
        -------
        dict of str to Figure
            Matplotlib figures, by name.
        """
        figures = {
            "confusion-matrix": draw.confusion_matrix(self.scores),
            "f1-matrix": draw.f1_matrices({"F1-score matrix": self.scores}),
            "class-scores": draw.class_scores(self.scores),
            "calibration": draw.calibration(self.scores),
            "roc-and-precision-recall": draw.roc_and_precision_recall(self.scores),
            "training": draw.training_curves(self.model.curves),
        }
        if self.by_defocus:
            figures["defocus"] = draw.accuracy_by_defocus(self.by_defocus)
        for figure in figures.values():
            figure.suptitle(self.model.name, size=9, color="grey", parse_math=False)
        return figures

    def write(self, folder: Path) -> None:
        """Write `metrics.json`, `classes.csv` and the figures, over any that are there.

        Parameters
        ----------
        folder : Path
            Where they go.
        """
        scores = self.scores
        metrics = {
            **scores.tally.columns(),
            "macro_f1": scores.macro_f1,
            "nll": scores.nll,
            "ece": scores.calibration_error,
            "unfamiliar": self.unfamiliar,
            "defocus_um": self.defocus_um,
            "model": self.model.description,
            "model_id": self.model.model_id,
            "classes": scores.classes,
            "confusion": scores.confusion.tolist(),
            "accuracy_by_defocus_um": {z: each.value for z, each in self.by_defocus.items()},
            "by_defocus": [
                {"defocus_um": z} | each.columns() for z, each in self.by_defocus.items()
            ],
            "notes": self.notes,
        }
        with writing_folder(folder, overwrite=True) as partial:
            write_figures(self.figures(), partial)
            write_csv(scores.by_class(), partial / "classes.csv")
            write_text(partial / "metrics.json", json.dumps(metrics, indent=2))


def evaluate_model(
    project: Project, model: Model, defocus_um: float = 0.0, progress: Progress = silent
) -> Evaluation:
    """Score a model on the labelled objects that are new to it.

    Parameters
    ----------
    project : Project
        An open project.
    model : Model
        The one to score.
    defocus_um : float, default 0
        Each object is first defocused by a random distance of up to this, either way, in µm.
    progress : callable, optional
        Called with `(done, total, activity)`. It may raise `Cancelled` to stop the job.

    Returns
    -------
    Evaluation
        Its `write` saves the tables and figures.

    Raises
    ------
    InputError
        If no labelled object is new to the model, or it knows none of their classes.

    References
    ----------
    "Classification of Holograms with 3D-CNN": the volume input and the defocus augmentation.

    Examples
    --------
    >>> from napari_holo3d import load_model
    >>> print(evaluate_model(project, load_model("starter")))
    starter (trained on simulation) is right on ...
    """
    limit = abs(checked_depth(defocus_um))
    objects, notes = _unseen(project, model, progress)
    if others := sorted(set(objects.label) - set(_present_names(project, model))):
        if len(others) == objects.label.nunique():
            raise InputError(
                f"{model.name} knows none of this project's labels, only "
                f"{', '.join(model.classes)}: evaluate a model that was trained on these classes."
            )
        notes.append(
            f"The model has no class {', '.join(others)}, so those objects count as wrong."
        )
    scores, unfamiliar = score_objects(
        project, model, objects, random_defocus(objects, limit), progress
    )
    augmentation, volume = recipe_for(model.card).augmentation, model.card.volume
    reach = 2 * max(limit, augmentation.defocus_um if augmentation else 0, volume.depth_of_field_um)
    some = objects.sample(min(len(objects), _CURVE_OBJECTS), random_state=0)
    curve = {}
    for done, distance in enumerate(np.linspace(-reach, reach, _CURVE_POINTS).round(2).tolist()):
        step = holding(progress, done, _CURVE_POINTS, "Measuring against defocus")
        distances = np.full(len(some), distance)
        curve[distance] = score_objects(project, model, some, distances, step)[0].tally
    return Evaluation(model, scores, unfamiliar, limit, curve, notes)


def random_defocus(objects: pd.DataFrame, limit_um: float) -> NDArray[np.float64]:
    """A distance for each object, the same every time."""
    return np.random.default_rng(0).uniform(-limit_um, limit_um, len(objects))


def score_objects(
    project: Project,
    model: Model,
    objects: pd.DataFrame,
    defocus_um: NDArray[np.float64],
    progress: Progress = silent,
) -> tuple[Scores, int]:
    """A model's scores on labelled objects, each at its own defocus, and how many it flags."""
    known = _present_names(project, model)
    classes = tuple(dict.fromkeys([*known, *objects.label]))
    probabilities, done, flagged = np.zeros((len(objects), len(classes))), 0, 0
    for batch in project.crops.batches(objects.object_id.tolist()):
        progress(done, len(objects), "Evaluating")
        rows = slice(done, done := done + len(batch.images))
        distances = defocus_um[rows]
        crops = (
            defocused(batch.images, batch.optics, distances) if distances.any() else batch.images
        )
        shares, unfamiliar, _ = model.assess(crops, batch.optics)
        probabilities[rows, : len(known)] = project.class_list.under_present_names(
            model.classes, shares
        )[1]
        flagged += int(unfamiliar.sum())
    targets = np.array([classes.index(label) for label in objects.label])
    return Scores(classes, targets, probabilities), flagged


def _present_names(project: Project, model: Model) -> list[str]:
    return project.class_list.under_present_names(model.classes, np.zeros(len(model.classes)))[0]


def _unseen(project: Project, model: Model, progress: Progress) -> tuple[pd.DataFrame, list[str]]:
    """A view of each labelled track that is new to the model, and notes on how they were chosen.

    The random sample is best, then those that had no part in training, then its validation objects.
    """
    labelled = project.labels.sure().set_index("object_id")
    if labelled.empty:
        raise InputError(
            "No object has a label to measure the model against: label some first.", action="label"
        )
    views, ids, notes = Views.of(project, progress), labelled.index, []
    new, tuned = ~views.seen_by(model.trained_on)[ids], views.seen_by(model.validated_on)[ids]
    sampled = ids.isin(RandomSample.of(project, views).labelled)
    if not new.any():
        raise InputError(
            f"{model.name} was trained on every labelled object here, or on another view of it: "
            "label a random sample, or evaluate it on another project.",
            action="random_sample",
        )
    if (new & sampled).sum() >= LEAST_SAMPLE:
        chosen = new & sampled
        notes.append("These are the objects of the random sample that are new to the model.")
    else:
        chosen = new & ~tuned if (new & ~tuned).any() else new
        if left_out := np.count_nonzero(~chosen):
            notes.append(f"Left out {left_out} objects that were used in training.")
        if (chosen & ~sampled & views.table.has_frame[ids]).any():
            notes.append(
                Note(
                    "These objects were not drawn at random, so the figure holds for them alone: "
                    f"label a random sample of {LEAST_SAMPLE} or more for one that holds for the "
                    "run.",
                    action="random_sample",
                )
            )
    if (chosen & tuned).any():
        notes.insert(
            0,
            "They include objects that its training held out, which tuned it a little: label new "
            "objects for a figure to publish.",
        )
    if len(kept := views.one_each(ids[chosen])) < chosen.sum():
        notes.append("An object that was labelled in several frames counts once.")
    return labelled.loc[kept].reset_index(), notes
