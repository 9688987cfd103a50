"""One table of keys, for the shortcuts and for the tooltips that name them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from qtpy.QtCore import QObject, Qt
from qtpy.QtGui import QKeySequence
from qtpy.QtWidgets import QApplication, QShortcut, QWidget

from napari_holo3d.gui.layers import is_own
from napari_holo3d.gui.session import Session

if TYPE_CHECKING:
    from napari.components import ViewerModel

CLASS_KEYS = 9


@dataclass(frozen=True)
class Key:
    """An action, with the key that does it."""

    sequence: str
    description: str
    act: Callable[[Session], None]

    @property
    def tooltip(self) -> str:
        native = QKeySequence(self.sequence).toString(QKeySequence.SequenceFormat.NativeText)
        return f"{self.description} ({native})"


def _label(position: int, session: Session) -> None:
    session.editing.label(position)


def _turn(step: int, session: Session) -> None:
    session.state.show_frame(session.state.frame_index + step)


KEYS = {
    **{
        f"class {position}": Key(
            str(position + 1), "Label the selection and move on", partial(_label, position)
        )
        for position in range(CLASS_KEYS)
    },
    "clear": Key("0", "Clear the selection's label", lambda s: s.editing.label(None)),
    "next": Key("N", "Go to the next unlabelled object", lambda s: s.editing.next_unlabelled()),
    "autofocus": Key("F", "Autofocus the selection", lambda s: s.editing.autofocus()),
    "undo": Key("Ctrl+Z", "Undo the latest edit", lambda s: s.editing.undo()),
    "redo": Key("Ctrl+Shift+Z", "Redo", lambda s: s.editing.redo()),
    "previous frame": Key("PgUp", "Go to the previous frame", partial(_turn, -1)),
    "next frame": Key("PgDown", "Go to the next frame", partial(_turn, 1)),
}


class WindowBinding(QObject):
    """Ties a session to napari's window, which outlives the panel: its keys, and its closing.

    These are Qt shortcuts because a Points layer's own keys, where 1 deletes, win over the
    viewer's. Text fields still get what is typed into them.
    """

    def __init__(self, window: QWidget, viewer: "ViewerModel", session: Session) -> None:
        super().__init__(window)
        self._viewer, self._session = viewer, session
        self._shortcuts = []
        for key in KEYS.values():
            shortcut = QShortcut(QKeySequence(key.sequence), window)
            shortcut.setContext(Qt.ShortcutContext.WindowShortcut)
            shortcut.setAutoRepeat(False)  # A key held down must not label a hundred objects.
            shortcut.activated.connect(partial(key.act, session))
            self._shortcuts.append(shortcut)
        viewer.layers.selection.events.active.connect(self._enable)
        session.state.opened.connect(self._enable)
        self._enable()
        window.destroyed.connect(session.close)
        if application := QApplication.instance():
            application.aboutToQuit.connect(session.close)

    def _enable(self) -> None:
        """Other people's layers keep their own keys."""
        active = self._viewer.layers.selection.active
        wanted = self._session.state.project is not None and (active is None or is_own(active))
        for shortcut in self._shortcuts:
            shortcut.setEnabled(wanted)
