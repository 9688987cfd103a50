"""Add, rename, merge, delete and recolour classes, and set their numbers of cells."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from qtpy.QtCore import Qt, QTimer
from qtpy.QtGui import QColor
from qtpy.QtWidgets import (
    QColorDialog,
    QDialog,
    QInputDialog,
    QLineEdit,
    QPushButton,
    QSpinBox,
    QWidget,
)

from napari_holo3d.data.store.classes import ClassStore
from napari_holo3d.errors import InputError
from napari_holo3d.gui.session import Session
from napari_holo3d.gui.widgets.common import button, row, stack, text_label
from napari_holo3d.gui.widgets.forms.parts import confirmed
from napari_holo3d.wording import counted


class ClassEditor(QDialog):
    """Each change is stored at once."""

    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent)
        self.setWindowTitle("Classes")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._session, self._list = session, QWidget()
        self.names: list[QLineEdit] = []
        self.delete_buttons: list[QPushButton] = []
        self.new_name, self.problem = QLineEdit(), text_label()
        self.new_name.setPlaceholderText("A new class")
        self.new_name.returnPressed.connect(self._add)
        adding = row(self.new_name, add := button("Add", self._add))
        add.setAutoDefault(False)
        self._layout = stack(self, self._list, adding, self.problem, margin=8)
        self._show()

    def _show(self) -> None:
        lines, self.names, self.delete_buttons = [], [], []
        for place, each in enumerate(self._session.state.classes):
            name, cells = QLineEdit(each.name), QSpinBox()
            name.editingFinished.connect(partial(self._rename, place))
            cells.setRange(0, 9999)
            cells.setSuffix(" cells")
            cells.setValue(each.cells)
            cells.valueChanged.connect(lambda count, place=place: self._set(place, cells=count))
            colour = button("     ", partial(self._recolour, place), "Choose its colour")
            colour.setStyleSheet(f"background: {QColor(each.colour).name()}")
            merge = button("Merge into…", partial(self._merge, place))
            delete = button("Delete", partial(self._delete, place))
            self.delete_buttons.append(delete)
            for each_button in (colour, merge, delete):
                each_button.setAutoDefault(False)
            lines.append(row(colour, name, cells, merge, delete))
            self.names.append(name)
        old, self._list = self._list, QWidget()
        stack(self._list, *lines)
        self._layout.replaceWidget(old, self._list)
        old.deleteLater()

    def _change(self, change: Callable[[ClassStore], None], redraw: bool = True) -> None:
        state = self._session.state
        try:
            change(state.need_project().class_list)
        except InputError as error:
            self.problem.setText(str(error))
        else:
            self.problem.clear()
        state.refresh()
        if redraw:
            QTimer.singleShot(0, self._show)

    def _set(self, place: int, **fields: Any) -> None:
        classes = list(self._session.state.classes)
        classes[place] = replace(classes[place], **fields)
        self._change(lambda store: store.set(classes), redraw="colour" in fields)

    def _add(self) -> None:
        if name := self.new_name.text():
            self.new_name.clear()
            self._change(lambda store: store.add(name))

    def _rename(self, place: int) -> None:
        if (field := self.names[place]).isModified():
            field.setModified(False)
            name = self._session.state.classes[place].name
            self._change(lambda store: store.rename(name, field.text()))

    def _recolour(self, place: int) -> None:
        colour = QColorDialog.getColor(QColor(self._session.state.classes[place].colour), self)
        if colour.isValid():
            self._set(place, colour=colour.name())

    def _delete(self, place: int) -> None:
        state = self._session.state
        labels = state.counts[name := state.classes[place].name]
        question = f"Delete {name}, and clear the label of {counted(labels, 'object')}?"
        if not labels or confirmed(self, question, "Delete"):
            self._change(lambda store: store.delete(name, clear_labels=True))

    def _merge(self, place: int) -> None:
        others = [each.name for each in self._session.state.classes]
        name = others.pop(place)
        question = "Give its objects to this class, and remove it. This can't be undone."
        into, accepted = QInputDialog.getItem(self, f"Merge {name}", question, others, 0, False)
        if accepted:
            self._change(lambda store: store.merge(name, into))
