"""Training models, running them, and exporting the result."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from psygnal import Signal

from napari_holo3d.data.files import unused_path
from napari_holo3d.data.store.predictions import Prediction
from napari_holo3d.data.store.project import Project
from napari_holo3d.errors import InputError, Note
from napari_holo3d.gui.session.state import State
from napari_holo3d.learn.model import Model, load_model
from napari_holo3d.progress import Progress
from napari_holo3d.wording import counted
from napari_holo3d.workflows.classification.prediction import (
    ClassificationSummary,
    classify_objects,
)
from napari_holo3d.workflows.classification.training import Epoch, Training, train_project
from napari_holo3d.workflows.export import EXPORTS

if TYPE_CHECKING:
    from napari_holo3d.workflows.classification.evaluation import Evaluation

Scope = Literal["selected", "frame", "project"]

STARTER = "starter"
MODEL_SUFFIX = ".safetensors"


class Learning:
    """The Classify step.

    Attributes
    ----------
    choices : the models on offer: paths, and `STARTER`.
    choice, model : the chosen one, and that model once it is loaded.
    history : the epochs of the latest training, so far.
    evaluation, pictures : the latest evaluation, and its figures as PNG.
    """

    models_changed = Signal()
    history_changed = Signal()
    evaluated = Signal()

    def __init__(self, state: State) -> None:
        self._state, self._jobs, self._queue = state, state.jobs, state.jobs.task_queue()
        self.choices: list[str] = [STARTER]
        self.choice: str | None = None
        self.model: Model | None = None
        self.history: list[Epoch] = []
        self.evaluation: Evaluation | None = None
        self.pictures: dict[str, bytes] = {}
        self._project: Project | None = None
        state.opened.connect(self._list_models)

    def predictions(self) -> list[Prediction]:
        """What each model said of the selected object, the latest first."""
        project, row = self._state.project, self._state.current
        return [] if project is None or row is None else project.predictions.of(row.object_id)

    def choose(self, choice: str) -> None:
        """Load a model file, or the starter."""
        self._queue.submit(
            lambda: load_model(choice), partial(self._use, choice), self.models_changed.emit
        )

    def train(
        self, architecture: str, from_chosen: bool = False, from_nothing: bool = False
    ) -> None:
        """Train on the project's labels, and save the model in the project under a new name."""
        with self._jobs.reporting():
            project = self._state.need_project()
            init = self._need_model() if from_chosen else None

            def work(progress: Progress) -> tuple[Training, Path, Model]:
                training = train_project(
                    project,
                    architecture if init is None else init.architecture,
                    init,
                    progress=progress,
                    on_epoch=lambda epoch: self._jobs.post(partial(self._add_epoch, epoch)),
                    from_nothing=from_nothing and init is None,
                )
                # Saved by the worker, so that closing napari keeps the best weights so far.
                name = training.model.architecture + MODEL_SUFFIX
                path = unused_path(project.folder / "models" / name)
                return training, path, training.model.saved_as(path)

            if self._jobs.start("Training", work, self._trained):
                self.history = []
                self.history_changed.emit()

    def classify(self, scope: Scope) -> None:
        state = self._state
        with self._jobs.reporting():
            project, model = state.need_project(), self._need_model()
            ids = None
            if scope == "selected":
                ids = state.need_selection()
            elif scope == "frame" and not (ids := state.objects.object_id.tolist()):
                raise InputError(
                    "This frame has no objects: detect some under Objects.", action="detect"
                )
            self._jobs.start(
                "Classifying",
                lambda progress: classify_objects(project, model, ids, progress),
                self._classified,
                state.refresh,
            )

    def evaluate(self) -> None:
        """Measure the chosen model on the labels that it was not trained on."""
        with self._jobs.reporting():
            project, model = self._state.need_project(), self._need_model()

            def work(progress: Progress) -> tuple["Evaluation", dict[str, bytes]]:
                # Imported here, off the Qt thread: Matplotlib and scikit-learn take seconds.
                from napari_holo3d.analysis.plotting import as_png
                from napari_holo3d.workflows.classification.evaluation import evaluate_model

                evaluation = evaluate_model(project, model, progress=progress)
                return evaluation, {
                    name: as_png(each) for name, each in evaluation.figures().items()
                }

            def done(result: tuple["Evaluation", dict[str, bytes]]) -> None:
                self.evaluation, self.pictures = result
                self._jobs.say(str(self.evaluation), *self.evaluation.notes)
                self.evaluated.emit()

            self._jobs.start("Evaluating", work, done)

    def save_evaluation(self, evaluation: "Evaluation", parent: Path) -> None:
        """Write an evaluation to a new folder inside `parent`."""
        folder = unused_path(parent / "evaluation")
        self._jobs.start(
            "Saving",
            lambda _: evaluation.write(folder),
            lambda _: self._jobs.say(f"Saved the evaluation in {folder}."),
        )

    def export(self, path: Path, file_format: str = "csv") -> None:
        """Write the objects. The file dialog has asked before replacing a file."""
        with self._jobs.reporting():
            project = self._state.need_project()
            self._jobs.start(
                "Exporting",
                lambda progress: EXPORTS[file_format].write(project, path, True, progress),
                lambda count: self._jobs.say(f"Saved {counted(count, 'object')} as {path}."),
            )

    def _need_model(self) -> Model:
        if self.model is None:
            raise InputError(
                "No model is chosen: train one, or choose one from the list.", action="choose_model"
            )
        return self.model

    def _classified(self, summary: ClassificationSummary) -> None:
        action = "show_unfamiliar" if summary.unfamiliar else ""
        self._jobs.say(Note(str(replace(summary, notes=[])), action=action), *summary.notes)

    def _add_epoch(self, epoch: Epoch) -> None:
        self.history.append(epoch)
        self.history_changed.emit()

    def _trained(self, result: tuple[Training, Path, Model]) -> None:
        training, path, model = result
        self._queue.drop_results()
        self._use(str(path), model)
        outcome = "Stopped early, and saved the best weights" if training.cancelled else "Saved"
        self._jobs.say(f"{outcome} as models/{path.name}.", *training.notes)

    def _use(self, choice: str, model: Model) -> None:
        if choice not in self.choices:
            self.choices.insert(0, choice)
        self.choice, self.model = choice, model
        self.models_changed.emit()

    def _list_models(self) -> None:
        project = self._state.need_project()
        if project is self._project:
            return
        self._project = project
        files = (project.folder / "models").glob(f"[!.]*{MODEL_SUFFIX}")
        newest_first = sorted(files, key=lambda file: file.stat().st_mtime, reverse=True)
        self._queue.drop_results()
        self.choices = [*map(str, newest_first), STARTER]
        self.choice, self.model, self.history = None, None, []
        self.models_changed.emit()
        self.history_changed.emit()
        if newest_first:
            self.choose(self.choices[0])
