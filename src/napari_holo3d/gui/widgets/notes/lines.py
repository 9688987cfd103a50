"""Messages as lines, which wrap and are never cut short."""

from collections.abc import Callable
from functools import partial

from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QFrame, QGridLayout, QHBoxLayout, QPushButton, QWidget

from napari_holo3d.gui.messages import Message, Messages
from napari_holo3d.gui.widgets.bars import ERROR_STYLE
from napari_holo3d.gui.widgets.common import button, follow, stack, text_label

Remedies = Callable[[str], dict[str, Callable[[], object]]]

# The tints are translucent, so that they suit napari's dark and light themes alike.
NOTE_COLOUR = "#3b9eff"
_NOTE_STYLE = f"border-left: 3px solid {NOTE_COLOUR}; background: rgba(59, 158, 255, 30)"
_CROSS_PX = 16


class NoteLine(QFrame):
    """One message, with a cross that dismisses it, over a button for each remedy."""

    def __init__(self, message: Message, messages: Messages, remedies: Remedies) -> None:
        super().__init__()
        self.setStyleSheet(
            f"NoteLine {{ {ERROR_STYLE if message.is_error else _NOTE_STYLE} }}"
            "QLabel { background: transparent }"
        )
        self.label = text_label(message.text)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.cross = button(
            "\N{MULTIPLICATION SIGN}", lambda: messages.withdraw([message]), "Dismiss"
        )
        self.cross.setAccessibleName("Dismiss")
        self.cross.setStyleSheet("background: transparent; padding: 0; font-size: 15px")
        self.cross.setFixedSize(_CROSS_PX, _CROSS_PX)
        grid = QGridLayout(self)
        grid.setContentsMargins(5, 2, 2, 2)
        grid.setSpacing(2)
        grid.addWidget(self.label, 0, 0)
        grid.addWidget(self.cross, 0, 1, Qt.AlignmentFlag.AlignTop)
        self.buttons: dict[str, QPushButton] = {
            text: button(text, act) for text, act in remedies(message.text).items()
        }
        if self.buttons:
            below = QHBoxLayout()
            for each in self.buttons.values():
                each.setStyleSheet("padding: 2px 8px")
                below.addWidget(each)
            below.addStretch()
            grid.addLayout(below, 1, 0, 1, 2)


class NoteList(QWidget):
    """A step's notes, or with no step the errors of all. It takes no room while it is empty."""

    added = Signal()

    def __init__(self, messages: Messages, remedies: Remedies, step: str | None = None) -> None:
        super().__init__()
        self._messages, self._step = messages, step
        self._make_line = partial(NoteLine, messages=messages, remedies=remedies)
        self.lines: dict[Message, NoteLine] = {}
        self._layout = stack(self)
        self._layout.setSpacing(3)
        self.hide()
        follow(self._show, messages.changed, now=False)

    def _show(self) -> None:
        wanted = [
            each
            for each in self._messages.all
            if self._step == (None if each.is_error else each.step)
        ]
        for message in self.lines.keys() - set(wanted):
            line = self.lines.pop(message)
            line.hide()
            line.deleteLater()
        new = [each for each in wanted if each not in self.lines]
        for message in new:
            line = self.lines[message] = self._make_line(message)
            self._layout.addWidget(line)
            line.show()
        self.setVisible(bool(wanted))
        if new:
            self.added.emit()
