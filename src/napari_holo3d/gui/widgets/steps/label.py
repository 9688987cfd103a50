"""Label: one key or click an object."""

from collections.abc import Callable

from qtpy.QtCore import Qt
from qtpy.QtGui import QResizeEvent, QShowEvent
from qtpy.QtWidgets import QCheckBox, QDockWidget, QMainWindow, QMessageBox

from napari_holo3d.gui.keys import key_help
from napari_holo3d.gui.session import Session
from napari_holo3d.gui.widgets.class_editor import ClassEditor
from napari_holo3d.gui.widgets.common import Step, button, follow, key_button, row, text_label
from napari_holo3d.gui.widgets.crop_view import CropView
from napari_holo3d.gui.widgets.desk.class_list import ClassList
from napari_holo3d.gui.widgets.plot import BLUE, Curve, Plot

_WINDOW_SHARE = 1 / 3
_KEY_ROWS = (
    ("accept", "unsure", "cells", "skip", "back"),
    ("not an object", "clear", "undo", "redo"),
)


class LabelStep(Step):
    def __init__(self, session: Session, show_gallery: Callable[[], object]) -> None:
        super().__init__(session)
        self.crop, self.classes = CropView(session), ClassList(session)
        self._has_made_room = False
        self.key_buttons = {
            name: key_button(name.capitalize(), name, session)
            for line in _KEY_ROWS
            for name in line
        }
        self.gallery_button = button("Gallery", show_gallery, "Show the whole project")
        self.classes_button = button("Classes…", lambda: ClassEditor(self, session).show())
        help_button = button("Keys", lambda: QMessageBox.information(self, "Keys", key_help()))
        self.sample_button = button(
            "",
            self._draw_or_stop,
            "Label a random sample, which measures the classifier and corrects the counts",
        )
        self.learn = QCheckBox("Learn as I label")
        self.learn.setToolTip(
            "Propose the objects most worth labelling. It builds on the model chosen under\n"
            "Classify, or else on the starter, which is trained on simulation"
        )
        self.learn.clicked.connect(session.labelling.set_learning)
        self.total_label, self.advice = text_label(wrap=False), text_label()
        self.curve = Plot("Accuracy", "labels", "", 60)
        self.curve.setFixedWidth(170)
        self._advice_row = row(self.advice, self.curve)
        self.fill(
            self.crop,
            self.classes,
            *(row(*(self.key_buttons[name] for name in line)) for line in _KEY_ROWS),
            row(self.sample_button, self.gallery_button, self.classes_button, help_button),
            row(self.learn, self.total_label),
            self._advice_row,
        )
        follow(self._show, session.state.objects_changed)
        follow(self._show_sample, session.labelling.drawn_changed)
        follow(self._show_advice, session.labelling.advice_changed, session.jobs.busy_changed)

    def showEvent(self, event: QShowEvent | None) -> None:
        """The dock widens once for the object. After that its width is the user's."""
        super().showEvent(event)
        if not self._has_made_room and isinstance(window := self.window(), QMainWindow):
            self._has_made_room, width = True, round(_WINDOW_SHARE * window.width())
            for dock in window.findChildren(QDockWidget):
                if dock.isAncestorOf(self) and dock.width() < width:
                    window.resizeDocks([dock], [width], Qt.Orientation.Horizontal)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self.classes.fit()

    def _show(self) -> None:
        state = self.session.state
        self.set_hint("" if state.object_count else "Detect or add objects under Objects first.")
        labelled = state.object_count - state.counts.get(None, 0)
        self.total_label.setText(f"{labelled} of {state.object_count} labelled")

    def _draw_or_stop(self) -> None:
        labelling = self.session.labelling
        labelling.end_sample() if labelling.drawn else labelling.draw_sample()

    def _show_sample(self) -> None:
        left = len(self.session.labelling.drawn)
        self.sample_button.setText(f"Stop ({left})" if left else "Random")

    def _show_advice(self) -> None:
        labelling, advice = self.session.labelling, self.session.labelling.advice
        self.learn.setChecked(labelling.assistant is not None)
        self.advice.setText(str(advice or ""))
        self._advice_row.setVisible(advice is not None)
        self.curve.setVisible(advice is not None and len(advice.curve) > 1)
        if advice is not None and advice.curve:
            self.curve.show_curves([Curve(list(advice.curve), list(advice.curve.values()), BLUE)])
