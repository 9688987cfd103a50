"""Label: one key or click an object."""

from functools import partial

from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QGridLayout, QLabel, QPushButton, QWidget

from napari_holo3d.gui.keys import KEYS
from napari_holo3d.gui.session import Session
from napari_holo3d.gui.widgets.common import Step, button, follow, key_button, row, text_label
from napari_holo3d.gui.widgets.crop_view import CropView
from napari_holo3d.specs import ObjectClass


class LabelStep(Step):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.crop = CropView(session)
        self.class_buttons: dict[str, QPushButton] = {}
        self.count_labels: dict[str, QLabel] = {}
        self._classes: tuple[ObjectClass, ...] = ()
        self._class_list = QWidget()
        self._grid = QGridLayout(self._class_list)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(3)
        self._grid.setColumnStretch(0, 1)
        self._grid.setColumnMinimumWidth(1, 44)
        self.next_button = key_button("Next", "next", session)
        self.clear_button = key_button("Clear", "clear", session)
        self.undo_button = key_button("Undo", "undo", session)
        self.redo_button = key_button("Redo", "redo", session)
        self.total_label = text_label()
        self.fill(
            self.crop,
            self._class_list,
            self.total_label,
            row(self.next_button, self.clear_button, self.undo_button, self.redo_button),
        )
        follow(self._show, session.state.objects_changed)

    def _show(self) -> None:
        state = self.session.state
        self.set_hint("" if state.object_count else "Detect or add objects under Objects first.")
        if state.classes != self._classes:
            self._list_classes(state.classes)
        for name, label in self.count_labels.items():
            label.setText(str(state.counts[name]))
        labelled = state.object_count - state.counts.get(None, 0)
        self.total_label.setText(f"{labelled} of {state.object_count} objects have a label.")

    def _list_classes(self, classes: tuple[ObjectClass, ...]) -> None:
        for widget in (*self.class_buttons.values(), *self.count_labels.values()):
            widget.hide()
            widget.deleteLater()
        self._classes, self.class_buttons, self.count_labels = classes, {}, {}
        for position, each in enumerate(classes):
            key = KEYS.get(f"class {position}")
            class_button = self.class_buttons[each.name] = button(
                f" {key.sequence if key else ' '}    {each.name}",
                partial(self.session.editing.label, position),
                f"{each.name}: {key.tooltip}" if key else each.name,
            )
            swatch = QPixmap(12, 12)
            swatch.fill(QColor(each.colour))
            class_button.setIcon(QIcon(swatch))
            class_button.setStyleSheet("QPushButton { text-align: left; padding-left: 8px }")
            class_button.setMinimumWidth(1)
            count = self.count_labels[each.name] = text_label(wrap=False)
            self._grid.addWidget(class_button, position, 0)
            self._grid.addWidget(count, position, 1, Qt.AlignmentFlag.AlignRight)
