"""Train a model on a project's labels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from napari_holo3d.analysis.accuracy import Accuracy
from napari_holo3d.data.store.project import Project
from napari_holo3d.errors import InputError, Note
from napari_holo3d.learn.architectures import architecture_named
from napari_holo3d.learn.checkpoints import Epoch
from napari_holo3d.learn.inputs.volumes import Volume
from napari_holo3d.learn.model import Model, ModelCard
from napari_holo3d.learn.training import recipe_for, train_model, usual_start
from napari_holo3d.learn.training_loop import TrainingResult
from napari_holo3d.progress import Progress, silent
from napari_holo3d.workflows.classification.training_set import FEW_EXAMPLES, TrainingSet


@dataclass(frozen=True)
class Training:
    """A trained model, and how its training went.

    Attributes
    ----------
    model : Model
        Keep it with its `save`.
    history : list of Epoch
        The losses and accuracies of each epoch.
    notes : list of str
        Sentences that the user must see.
    cancelled : bool
        Whether it was stopped early.
    """

    model: Model
    history: list[Epoch]
    notes: list[str]
    cancelled: bool


def train_project(
    project: Project | Sequence[Project],
    architecture: str = "fast3d",
    init: Model | None = None,
    seed: int = 0,
    progress: Progress = silent,
    on_epoch: Callable[[Epoch], None] | None = None,
    from_nothing: bool = False,
) -> Training:
    """Train on the sure labels of one project or several, never on predictions. A seed repeats it.

    Cancelled after its first epoch, it returns the best model so far.

    Parameters
    ----------
    project : Project or sequence of Project
        Whose labels to learn.
    architecture : str, default "fast3d"
        Or `cnn3d`, `cnn2d`, `phase2d` or `fourier`.
    init : Model, optional
        A model of that architecture to start from. By default `fast3d` starts from the starter.
    seed : int, default 0
        From 0 up.
    progress : callable, optional
        Called with `(done, total, activity)`. It may raise `Cancelled` to stop the job.
    on_epoch : callable, optional
        Called with each finished epoch.
    from_nothing : bool, default False
        Start `fast3d` from random weights, as the other architectures do.

    Returns
    -------
    Training
        The model, not yet saved, and notes.

    Raises
    ------
    InputError
        If fewer than two classes have labels, or the architecture is unknown or not that of `init`.

    References
    ----------
    "Classification of Holograms with 3D-CNN": the volume input and the defocus augmentation.

    Examples
    --------
    This stops after one epoch. Leave out `progress` to train to the end.

    >>> from napari_holo3d import Cancelled
    >>> epochs = []
    >>> def stop(done, total, activity):
    ...     if epochs:
    ...         raise Cancelled
    >>> training = train_project(project, progress=stop, on_epoch=epochs.append)
    >>> training.model.save("mine.safetensors")
    >>> len(training.history), training.cancelled
    (1, True)
    """
    design = architecture_named(architecture)
    if init and from_nothing:
        raise InputError(
            f"A training can't start both from {init.name} and from nothing: choose one.",
            "from_nothing",
        )
    init = init or (None if from_nothing else usual_start(architecture))
    if init and init.architecture != architecture:
        raise InputError(
            f"{init.name} is a {init.architecture} network, so a {architecture} can't start from "
            f"it: train a {init.architecture}, or start from nothing."
        )
    if seed < 0:
        raise InputError(f"The seed is a whole number from 0 up, not {seed}.")
    labelled = TrainingSet.of(*[project] if isinstance(project, Project) else project)
    crop_px = labelled.project.crop_px
    crop = Volume.across(crop_px * labelled.optics.pixel_um, crop_px, labelled.optics)
    volume = init.card.volume if init else design.volume(crop)
    origin = f"trained on {len(labelled.objects)} labels of "
    origin += ", ".join(each.folder.name for each in labelled.projects)
    origin += f", starting from {init.name}" if init else ""
    card = ModelCard(architecture, labelled.classes, labelled.optics, volume, origin)
    is_narrow = volume.follows_size or crop.view_um < volume.view_um - volume.optics.pixel_um
    card = replace(card, cells=labelled.cells, crop_um=crop.view_um if is_narrow else None)
    recipe = recipe_for(card, init)
    split = labelled.split(recipe.validation_share, seed)
    if init:  # What the first model was trained on is not new to the second.
        seen = pd.concat(views.seen_by(init.trained_on) for views in labelled.views)
        old = labelled.objects.object_id.isin(seen.index[seen]).to_numpy()[split.held_out]
        tracks = labelled.objects.track
        returned = np.flatnonzero(tracks.isin(tracks.iloc[split.held_out[old]]))
        training = np.union1d(split.training, returned)
        split = replace(split, training=training, held_out=split.held_out[~old])
    examples = labelled.examples(volume, init.sizer if init else None, progress)
    sides = examples[split.training], examples[split.held_out]
    model, outcome = train_model(card, *sides, recipe, seed, init, progress, on_epoch)
    trained_on, validated_on = map(labelled.digests_of_tracks, (split.training, split.held_out))
    if init:
        trained_on = np.union1d(trained_on, init.trained_on)
    model = replace(model, trained_on=trained_on, validated_on=validated_on)
    notes = [*_class_notes(labelled), str(split), *_outcome_notes(outcome, len(split.held_out))]
    return Training(model, outcome.history, notes, outcome.cancelled)


def _class_notes(labelled: TrainingSet) -> Iterator[str]:
    names = [each.name for each in labelled.project.classes]
    counts = labelled.objects.label.value_counts()
    if empty := [name for name in names if name not in counts]:
        yield f"There are no examples of {', '.join(empty)}, so the model leaves them out."
    if few := [f"{name} ({count})" for name, count in counts.items() if count < FEW_EXAMPLES]:
        yield Note(
            f"There are too few examples to learn {', '.join(few)} well: label more.",
            action="label",
        )


def _outcome_notes(outcome: TrainingResult, held_out: int) -> Iterator[str]:
    kept = outcome.kept
    if outcome.cancelled:
        yield f"Training was cancelled, and the weights of its best epoch ({kept.number}) are kept."
    elif not outcome.converged:
        yield f"Training had not converged at its limit of {len(outcome.history)} epochs."
    if held_out:
        accuracy = Accuracy(round(kept.validation_accuracy * held_out), held_out)
        yield f"In validation it is right on {accuracy}."
