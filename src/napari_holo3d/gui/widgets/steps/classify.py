"""Classify: train a model on the labels, or load one, and run it."""

from functools import partial
from pathlib import Path

from qtpy.compat import getopenfilename, getsavefilename
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox, QLabel

from napari_holo3d.data.files import unused_path
from napari_holo3d.gui.session import Session
from napari_holo3d.gui.session.learning import MODEL_SUFFIX, STARTER, Scope
from napari_holo3d.gui.widgets.common import (
    Step,
    button,
    combo_box,
    follow,
    row,
    text_label,
)
from napari_holo3d.gui.widgets.figures import FigureWindow
from napari_holo3d.gui.widgets.plot import BLUE, ORANGE, Curve, Plot
from napari_holo3d.gui.widgets.probabilities import Probabilities
from napari_holo3d.specs import ARCHITECTURES
from napari_holo3d.workflows.export import EXPORTS

_SCOPES: tuple[Scope, ...] = ("selected", "frame", "project")
_FROM_NOTHING = "fast3d, from nothing", "fast3d", True
_LEGEND = f'<font color="{BLUE}">■</font> training <font color="{ORANGE}">■</font> validation'


class ClassifyStep(Step):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        learning = self._learning = session.learning
        self.architecture = combo_box()
        networks = [(name, name, False) for name in ARCHITECTURES]
        for index, (text, name, from_nothing) in enumerate([*networks, _FROM_NOTHING]):
            self.architecture.addItem(text, (name, from_nothing))
            self.architecture.setItemData(index, ARCHITECTURES[name], Qt.ItemDataRole.ToolTipRole)
        self.architecture.setCurrentIndex(0)
        self.from_model = QCheckBox("Start from the model")
        self.from_model.setToolTip("Go on from the model chosen below, in place of the starter")
        self.from_model.toggled.connect(self.architecture.setDisabled)
        self.train_button = button("Train", self._train, "Train a new model on your labels")
        self.train_button.setMinimumWidth(80)
        self.loss = Plot("Loss", "epoch", "", 100)
        self.accuracy = Plot("Accuracy", "epoch", "", 100)
        curves = row(self.loss, self.accuracy, spacing=14)
        self.description = text_label()
        self.models = combo_box("Train or choose one")
        self.models.activated.connect(self._choose_model)
        self.load_button = button("Load…", self._load_model, "Use a model file from elsewhere")
        self.scope_buttons = {
            scope: button(scope.capitalize(), partial(learning.classify, scope))
            for scope in _SCOPES
        }
        self.probabilities = Probabilities(session)
        self.evaluate_button = button(
            "Evaluate…", learning.evaluate, "Measure the model on labels that it was not trained on"
        )
        self.export_button = button(
            "Export…", self._export, "; ".join(each.title for each in EXPORTS.values())
        )
        self.fill(
            row("Network", self.architecture, self.train_button),
            row(self.from_model, QLabel(_LEGEND)),
            curves,
            row("Model", self.models, self.load_button),
            self.description,
            row("Classify", *self.scope_buttons.values()),
            self.probabilities,
            row(self.evaluate_button, self.export_button),
        )
        follow(self._show, session.state.objects_changed, session.jobs.busy_changed)
        follow(self._show_models, learning.models_changed)
        follow(self._show_history, learning.history_changed)
        follow(self._show_evaluation, learning.evaluated, now=False)

    def _train(self) -> None:
        name, from_nothing = self.architecture.currentData()
        self._learning.train(name, self.from_model.isChecked(), from_nothing)

    def _choose_model(self) -> None:
        self._learning.choose(self.models.currentData())

    def _load_model(self) -> None:
        name, _ = getopenfilename(self, "Load a model", filters=f"Models (*{MODEL_SUFFIX})")
        if name:
            self._learning.choose(name)

    def _export(self) -> None:
        suggestion = self.session.state.need_project().folder / "objects"
        filters = {f"{each.title} (*{each.suffix})": each for each in EXPORTS.values()}
        name, kind = getsavefilename(self, "Export", str(suggestion), ";;".join(filters))
        if name:
            file_format, suffix = filters[kind].name, filters[kind].suffix
            # The dialog has asked about the name as typed, and about no other.
            path = Path(name) if name.endswith(suffix) else unused_path(Path(name + suffix))
            self._learning.export(path, file_format)

    def _show(self) -> None:
        has_objects = self.session.state.object_count
        self.set_hint("" if has_objects else "Detect objects under Objects, then label some.")
        starting_jobs = self.train_button, self.evaluate_button, self.export_button
        for each in (*starting_jobs, *self.scope_buttons.values()):
            each.setEnabled(not self.session.jobs.busy)

    def _show_models(self) -> None:
        learning = self._learning
        self.models.clear()
        for choice in learning.choices:
            name = "starter (trained on simulation)" if choice == STARTER else Path(choice).stem
            self.models.addItem(name, choice)
        self.models.setCurrentIndex(self.models.findData(learning.choice))
        self.from_model.setEnabled(learning.model is not None)
        if learning.model is None:
            self.from_model.setChecked(False)
        self.description.setText(learning.model.description if learning.model else "")

    def _show_evaluation(self) -> None:
        learning = self._learning
        if evaluation := learning.evaluation:
            caption = " ".join([str(evaluation), *evaluation.notes])
            save = partial(learning.save_evaluation, evaluation)
            FigureWindow(self, "Evaluation", caption, learning.pictures, save).show()

    def _show_history(self) -> None:
        history = self._learning.history
        numbers = [epoch.number for epoch in history]
        for plot, measure in ((self.loss, "loss"), (self.accuracy, "accuracy")):
            plot.show_curves(
                [
                    Curve(numbers, [getattr(epoch, name) for epoch in history], colour)
                    for name, colour in ((measure, BLUE), (f"validation_{measure}", ORANGE))
                ]
            )
