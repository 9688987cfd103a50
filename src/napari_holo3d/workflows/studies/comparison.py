"""The 3D-CNN paper's study on a project: 2D against 3D, with and without defocus augmentation."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

from napari_holo3d.analysis.comparison_report import FoldResult, write_comparison
from napari_holo3d.data.files import check_output_folder
from napari_holo3d.data.store.project import Project
from napari_holo3d.errors import Cancelled, InputError
from napari_holo3d.learn.architectures import PAPER_DEFOCUS_UM, architecture_named
from napari_holo3d.learn.checkpoints import Epoch
from napari_holo3d.learn.inputs.sizer import Sizer
from napari_holo3d.learn.inputs.volumes import Volume
from napari_holo3d.learn.model import Model, ModelCard
from napari_holo3d.learn.profiling import Costs, measure_costs
from napari_holo3d.learn.recipes import Recipe
from napari_holo3d.learn.splits import folds_of, hold_out
from napari_holo3d.learn.training import recipe_for, train_model, usual_start
from napari_holo3d.progress import Progress, silent
from napari_holo3d.workflows.classification.evaluation import random_defocus, score_objects
from napari_holo3d.workflows.classification.training_set import TrainingSet

_TEST_SHARE, _FOLDS = 0.15, 5
_REDUCED_FOLDS, _REDUCED_SIDE, _REDUCED_VIEW = 2, 48, 0.75
_USUAL_EPOCHS = 80  # what early stopping came to in the paper


@dataclass(frozen=True)
class _Row:
    card: ModelCard
    recipe: Recipe
    init: Model | None = None

    @property
    def sizer(self) -> Sizer | None:
        return self.init.sizer if self.init else None


class Comparison:
    """The 3D-CNN paper's study on a project: 2D against 3D, with and without defocus.

    Each epoch is saved in the folder, so making it again resumes it.

    Parameters
    ----------
    project : Project
        An open project.
    folder : Path
        Where the results go.
    reduced : bool, default False
        Two of the five folds, on the middle three quarters of each crop at 48 × 48 pixels.
    extra : iterable of str, optional
        Other architectures, to add as rows with their own training. `fast3d` starts from the
        starter, and keeps its own view.
    seed : int, default 0
        Of the split and the training.
    overwrite : bool, default False
        Go on although the folder holds something other than this same study.

    Raises
    ------
    InputError
        If there are too few labels, or the folder holds something else.

    References
    ----------
    "Classification of Holograms with 3D-CNN": the volume input and the defocus augmentation.

    Examples
    --------
    This plans a study. `study.run()` then trains its networks, which takes long.

    >>> for object_id, label in zip(project.object_ids(), ["SP", "debris"] * 10):
    ...     project.set_label(object_id, label)
    >>> study = Comparison(project, Path("study"), reduced=True)
    >>> print(study.protocol)
    20 labelled objects, split by ...
    """

    def __init__(
        self,
        project: Project,
        folder: Path,
        reduced: bool = False,
        extra: Iterable[str] = (),
        seed: int = 0,
        overwrite: bool = False,
    ) -> None:
        self.folder, self._seed = folder, seed
        self._labelled = labelled = TrainingSet.of(project)
        self._split = hold_out(labelled.objects, _TEST_SHARE, seed, least_groups=_FOLDS + 2)
        folds = folds_of(self._split, labelled.targets, _FOLDS, seed)
        self._folds = folds[:_REDUCED_FOLDS] if reduced else folds
        view_px, side = project.crop_px, project.crop_px
        if reduced and side > _REDUCED_SIDE:
            view_px, side = max(_REDUCED_SIDE, round(_REDUCED_VIEW * side)), _REDUCED_SIDE
        self._plane = Volume.across(view_px * labelled.optics.pixel_um, side, labelled.optics)
        self._rows = {name: self._row(name, defocus=False) for name in ("cnn2d", "cnn3d")}
        self._rows |= {
            f"{name}-augm": self._row(name, defocus=True) for name in (*self._rows, *extra)
        }
        self._work = self._claim(overwrite)

    @property
    def protocol(self) -> str:
        """What is done, in words."""
        split, plane = self._split, self._plane
        return (
            f"{len(split.training) + len(split.held_out)} labelled objects, split by {split.unit}: "
            f"{len(split.held_out)} for the test, and the rest in {_FOLDS} folds, of which "
            f"{len(self._folds)} serve in turn for validation. The networks see "
            f"{plane.view_um:g} µm on {plane.side} × {plane.side} pixels. Seed {self._seed}."
        )

    def estimated_seconds(self) -> float:
        """The training that is left, from a few timed batches of each network.

        Returns
        -------
        float
            In seconds.
        """
        seconds = 0.0
        for name, number in self._remaining():
            count, recipe = len(self._folds[number][0]), self._rows[name].recipe
            epochs = _USUAL_EPOCHS if recipe.patience else recipe.epochs_for(count)
            seconds += epochs * count * self._costs[name].training_ms / 1e3
        return seconds

    def run(self, progress: Progress = silent) -> pd.DataFrame:
        """Train what is left, and write the tables and figures.

        Parameters
        ----------
        progress : callable, optional
            Called with `(done, total, activity)`. It may raise `Cancelled` to stop the job.

        Returns
        -------
        DataFrame
            The paper's Table 1, for this project.
        """
        remaining, total = self._remaining(), len(self._rows) * len(self._folds)
        for done, (name, number) in enumerate(remaining, total - len(remaining)):
            self._train(name, number, partial(progress, done, total))
        results = {
            name: [FoldResult.read(self._path(name, number)) for number in range(len(self._folds))]
            for name in self._rows
        }
        costs = pd.DataFrame(list(self._costs.values()), list(self._costs))
        counts = self._labelled.objects.label.value_counts()[list(self._labelled.classes)]
        return write_comparison(results, costs, counts.to_dict(), self.protocol, self.folder)

    def _train(self, name: str, number: int, show: Callable[[str], None]) -> None:
        labelled, row, path = self._labelled, self._rows[name], self._path(name, number)
        activity, epochs = f"{name}, fold {number + 1}", list[Epoch]()

        def progress(*_: object) -> None:
            epoch = f", epoch {epochs[-1].number + 1}" if epochs else ""
            show(activity + epoch)

        examples = labelled.examples(row.card.volume, row.sizer, progress)
        training, validation = (examples[rows] for rows in self._folds[number])
        checkpoint, seed = path.with_suffix(".checkpoint"), self._seed * _FOLDS + number
        model, outcome = train_model(
            row.card,
            training,
            validation,
            row.recipe,
            seed,
            row.init,
            progress,
            epochs.append,
            checkpoint,
        )
        if outcome.cancelled:
            raise Cancelled
        test = labelled.objects.iloc[self._split.held_out]
        in_focus, defocused = (
            score_objects(
                labelled.project, model.uncalibrated(), test, random_defocus(test, limit)
            )[0]
            for limit in (0, PAPER_DEFOCUS_UM)
        )
        seconds = sum(epoch.seconds for epoch in outcome.history)
        FoldResult(in_focus, defocused, len(outcome.history), seconds, outcome.converged).write(
            path
        )
        checkpoint.unlink()

    def _row(self, architecture: str, defocus: bool) -> _Row:
        labelled, init = self._labelled, usual_start(architecture)
        volume = init.card.volume if init else architecture_named(architecture).volume(self._plane)
        card = ModelCard(architecture, labelled.classes, labelled.optics, volume, "a comparison")
        recipe = recipe_for(card, init)
        if recipe.augmentation and not defocus:
            recipe = replace(recipe, augmentation=replace(recipe.augmentation, defocus_um=0))
        return _Row(card, recipe, init)

    @cached_property
    def _costs(self) -> dict[str, Costs]:
        crop_px = self._labelled.project.crop_px
        return {
            name: measure_costs(row.card, row.recipe, crop_px, row.sizer)
            for name, row in self._rows.items()
        }

    def _path(self, name: str, number: int) -> Path:
        return self._work / f"{name}-{number + 1}.json"

    def _remaining(self) -> list[tuple[str, int]]:
        jobs = [(name, number) for number in range(len(self._folds)) for name in self._rows]
        return [job for job in jobs if not self._path(*job).exists()]

    def _claim(self, overwrite: bool) -> Path:
        """The subfolder for this study's folds, named by all that their results depend on."""
        labelled = self._labelled
        crops = labelled.digests()[:, 1]
        facts = self.protocol.encode() + np.stack([crops, labelled.targets]).tobytes()
        own = self.folder / f"folds-{hashlib.sha256(facts).hexdigest()[:12]}"
        if not own.is_dir() and not overwrite and any(self.folder.glob("folds-*")):
            raise InputError(
                f"{self.folder} holds a study of other labels or another protocol: choose another "
                "folder, or allow overwriting.",
                "overwrite",
            )
        check_output_folder(self.folder, overwrite or own.is_dir())
        return own
