"""magicgui's widgets, fitted to a narrow panel."""

from collections.abc import Iterable
from typing import Any

from magicgui.widgets import ComboBox, Container, LineEdit, Widget
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QComboBox, QMessageBox, QWidget


def form(widgets: Iterable[Widget], **options: Any) -> Container:
    """Widgets beside their labels, with no margin.

    Parameters
    ----------
    widgets : iterable of Widget
        One for each row.
    **options
        For `Container`.

    Returns
    -------
    Container
    """
    container = Container(widgets=list(widgets), **options)
    container.margins = (0, 0, 0, 0)
    container.native.layout().setSpacing(4)
    return container


def text_field(label: str, tooltip: str, placeholder: str = "") -> LineEdit:
    """A field that starts empty, which a spin box can't.

    Parameters
    ----------
    label, tooltip, placeholder : str
        What is shown beside it, over it, and in it while it is empty.

    Returns
    -------
    LineEdit
    """
    field = LineEdit(label=label, tooltip=tooltip)
    field.native.setPlaceholderText(placeholder)
    field.native.setAccessibleName(label)
    return field


def choice_list(label: str, choices: Any) -> ComboBox:
    """A list whose longest entry never widens the panel.

    Parameters
    ----------
    label : str
        What is shown beside it.
    choices : list of tuple, or callable
        Pairs of text and value, or a function that gives them.

    Returns
    -------
    ComboBox
    """
    box = ComboBox(label=label, choices=choices)
    box.native.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.native.setMinimumContentsLength(6)
    return box


def confirmed(parent: QWidget, question: str, action: str) -> bool:
    """Ask before something that only a backup can bring back."""
    box = QMessageBox(parent)
    box.setWindowTitle(action)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(f"{question}\n\nThe project is backed up first.")
    agree = box.addButton(action, QMessageBox.ButtonRole.DestructiveRole)
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.exec()
    box.deleteLater()
    return box.clickedButton() is agree
