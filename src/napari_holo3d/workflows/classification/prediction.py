"""Run a model on a project's objects."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from napari_holo3d.data.store.crops import CropBatch
from napari_holo3d.data.store.project import Project
from napari_holo3d.errors import InputError
from napari_holo3d.learn.model import Assessment, Model
from napari_holo3d.optics.arrays.parallel import on_all_cores
from napari_holo3d.progress import Progress, silent
from napari_holo3d.wording import counted

_COLUMNS = "object_id", "run_id", "pixel_um", "model", "prediction", "unfamiliar"


@dataclass
class ClassificationSummary:
    """What a classification did. It prints as a sentence.

    Attributes
    ----------
    model_name : str
        The model's.
    counts : Counter
        The objects that it put in each class.
    unfamiliar : int
        How many were unlike its training set.
    notes : list of str
        Sentences that the user must see.
    already_done : int
        How many of those objects it had classified before.
    """

    model_name: str
    counts: Counter[str] = field(default_factory=Counter)
    unfamiliar: int = 0
    notes: list[str] = field(default_factory=list)
    already_done: int = 0

    def __str__(self) -> str:
        classes = ", ".join(f"{name} {count}" for name, count in self.counts.items() if count)
        text = f"{self.model_name} classified {counted(self.counts.total(), 'object')}"
        text += f" ({self.already_done} already done)" if self.already_done else ""
        text += f": {classes}." if classes else "."
        if self.unfamiliar:
            text += f" It flagged {self.unfamiliar} as unlike anything that it was trained on."
        return " ".join([text, *self.notes])


def classify_objects(
    project: Project,
    model: Model,
    object_ids: Iterable[str] | None = None,
    progress: Progress = silent,
    resume: bool = False,
) -> ClassificationSummary:
    """Store a model's predictions for some objects, or for all. Labels are left as they are.

    The project takes on any of the model's classes that it lacks.

    Parameters
    ----------
    project : Project
        An open project.
    model : Model
        From `load_model` or `train_project`.
    object_ids : iterable of str, optional
        By default, every object.
    progress : callable, optional
        Called with `(done, total, activity)`. It may raise `Cancelled` to stop the job.
    resume : bool, default False
        Keep the predictions that this model has made already, from the objects' present crops.

    Returns
    -------
    ClassificationSummary
        The predictions themselves are in `Project.objects`.

    Raises
    ------
    InputError
        If there are no objects, or their crops don't suit the model.

    Examples
    --------
    >>> from napari_holo3d import load_model
    >>> classify_objects(project, load_model("starter"), project.object_ids()[:3]).counts.total()
    3
    """
    objects = project.select(object_ids, columns=_COLUMNS)
    if object_ids is None and objects.empty:
        raise InputError("The project has no objects to classify: detect or import some first.")
    summary = ClassificationSummary(model.name, Counter(dict.fromkeys(model.classes, 0)))
    too_coarse_um = set()
    for run_id, pixels_um in objects.groupby("run_id").pixel_um:
        for pixel_um in pixels_um.min(), pixels_um.max():
            optics = replace(project.runs.get(run_id).settings.optics, pixel_um=pixel_um)
            model.card.volume.check((project.crop_px,) * 2, optics)
            too_coarse_um |= set() if model.resolves(optics) else {pixel_um}
    cells = {name: model.card.cells.get(name, 0) for name in model.classes}
    summary.notes = project.class_list.admit(cells)
    if too_coarse_um:
        summary.notes.append(
            f"Pixels of {min(too_coarse_um):.3g} µm are too coarse to show its classes, so those "
            "objects are all flagged, and add no cells: label some, and train a model on them."
        )
    project.predictions.add_model(model.model_id, model.name, model.classes)
    if resume:
        done = objects[_are_done(project, model, objects)]
        summary.counts.update(done.prediction.value_counts().to_dict())
        summary.unfamiliar, summary.already_done = int(done.unfamiliar.sum()), len(done)
        objects = objects.drop(done.index)

    def assessed(batch: CropBatch) -> tuple[CropBatch, Assessment]:
        return batch, model.assess(batch.images, batch.optics)

    progress(0, len(objects), "Classifying")
    batches = project.crops.batches(objects.object_id.tolist())
    for batch, (probabilities, unfamiliar, _) in on_all_cores(assessed, batches):
        seen = np.isin(project.crops.digests(batch.object_ids), model.trained_on).max(1)
        summary.counts.update(
            project.predictions.add(model.model_id, batch, probabilities, unfamiliar, seen)
        )
        summary.unfamiliar += int(unfamiliar.sum())
        progress(summary.counts.total() - summary.already_done, len(objects), "Classifying")
    return summary


def _are_done(project: Project, model: Model, objects: pd.DataFrame) -> pd.Series:
    """The table gives a model's name, which a retrained one may share."""
    namesakes = {key for key, name in project.predictions.models() if name == model.name}
    is_named = objects.prediction.notna() & (objects.model == model.name)
    return is_named & (namesakes == {model.model_id})
