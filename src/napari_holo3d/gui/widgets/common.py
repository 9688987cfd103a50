"""Small pieces that every step uses."""

import html
import weakref
from collections.abc import Callable, Iterable
from typing import Any

from psygnal import SignalInstance
from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from napari_holo3d.gui.keys import KEYS
from napari_holo3d.gui.session import Session


def follow(method: Any, *signals: SignalInstance, now: bool = True) -> None:
    """Call a widget's method now and on each signal, for as long as the widget lives."""
    reference = weakref.WeakMethod(method)

    def disconnect() -> None:
        if (alive := reference()) is not None:
            for signal in signals:
                signal.disconnect(alive)

    for signal in signals:
        signal.connect(method)
    method.__self__.destroyed.connect(disconnect)
    if now:
        method()


def plain_tooltip(text: str) -> str:
    """Qt takes a tooltip for HTML if it looks like it, as a file or class name may."""
    return f"<qt>{html.escape(text)}</qt>" if text else ""


def text_label(text: str = "", wrap: bool = True) -> QLabel:
    """A label that shows any text as it is. Wrapping ones never widen the panel."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    if wrap:
        label.setWordWrap(True)
        label.setMinimumWidth(1)
    return label


def heading(text: str) -> QLabel:
    label = text_label(text)
    label.setStyleSheet("font-weight: bold; padding-top: 4px")
    return label


def button(text: str, action: Callable[[], object], tooltip: str = "") -> QPushButton:
    widget = QPushButton(text.replace("&", "&&"))
    widget.setToolTip(plain_tooltip(tooltip))
    widget.clicked.connect(lambda: action())
    return widget


def key_button(text: str, key_name: str, session: Session) -> QPushButton:
    """A button that does what a key does, and names that key in its tooltip."""
    key = KEYS[key_name]
    return button(text, lambda: key.act(session), key.tooltip)


def combo_box(placeholder: str = "") -> QComboBox:
    """A list whose longest entry never widens the panel."""
    box = QComboBox()
    box.setPlaceholderText(placeholder)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(6)
    box.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    return box


def offer(box: QComboBox, choices: Iterable[tuple[str, Any]], chosen: Any = None) -> None:
    """Fill a list with texts and their values. It shows `chosen`, or else the first."""
    box.clear()
    for text, value in choices:
        box.addItem(text, value)
    box.setCurrentIndex(max(box.findData(chosen), 0) if chosen else 0)


def row(*parts: QWidget | str, spacing: int = 4) -> QWidget:
    """Widgets side by side. A string is a caption."""
    widget = QWidget()
    layout = QHBoxLayout(widget)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(spacing)
    for part in parts:
        if isinstance(part, str):
            part = text_label(part, wrap=False)
            part.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Preferred)
        layout.addWidget(part)
    return widget


def stack(parent: QWidget, *parts: QWidget, margin: int = 0) -> QVBoxLayout:
    """Lay widgets out from the top of `parent` down."""
    layout = QVBoxLayout(parent)
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(4)
    for part in parts:
        layout.addWidget(part)
    return layout


class Step(QWidget):
    """One step's page. Until it has something to work on, it says what to do first.

    A part with an expanding size policy takes the spare height. With none, all keep to the top.
    """

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.hint = text_label()
        self._body = QWidget()
        self._layout = stack(self, self.hint, self._body, margin=6)
        self._layout.addStretch()
        self._parts = stack(self._body)
        self._notes: QWidget | None = None
        self._notes_index = 0

    def fill(self, *parts: QWidget, notes_over: QWidget | None = None) -> None:
        """Unless told, notes go where they move no button: over a part that gives way, or last."""
        expanding = [
            part
            for part in parts
            if part.sizePolicy().expandingDirections() & Qt.Orientation.Vertical
        ]
        for part in parts:
            self._parts.addWidget(part)
        self._layout.setStretchFactor(self._body, int(bool(expanding)))
        below = [notes_over] if notes_over else expanding
        self._notes_index = parts.index(below[0]) if below else len(parts)

    def take_notes(self, notes: QWidget) -> None:
        self._notes = notes
        self._place_notes()

    def set_hint(self, hint: str) -> None:
        """Show a hint in place of the page, or with "" the page."""
        self.hint.setText(hint)
        self.hint.setVisible(bool(hint))
        self._body.setVisible(not hint)
        self._place_notes()

    def _place_notes(self) -> None:
        layout, index = (self._layout, 1) if self.hint.text() else (self._parts, self._notes_index)
        if self._notes is not None and layout.indexOf(self._notes) < 0:
            layout.insertWidget(index, self._notes)
