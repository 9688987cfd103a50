"""One table of keys, for the shortcuts and for the tooltips that name them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from qtpy.QtCore import QEvent, QObject, Qt, QTimer
from qtpy.QtGui import QKeyEvent, QKeySequence, QWindow
from qtpy.QtWidgets import QApplication, QInputDialog, QMainWindow, QShortcut, QWidget

from napari_holo3d.gui.layers import is_plugin_layer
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
    session.labelling.label(position)


def _ask_for_cells(session: Session) -> None:
    cells, accepted = QInputDialog.getInt(QApplication.activeWindow(), "Cells", "Cells", 1, 1)
    if accepted:
        session.labelling.count_cells(cells)


def _turn(step: int, session: Session) -> None:
    session.state.show_frame(session.state.frame_index + step)


def _toggle_outlines(session: Session) -> None:
    session.editing.show_outlines(not session.editing.outlines_shown)


KEYS = {
    **{
        f"class {position}": Key(
            str(position + 1), "Label the selection and move on", partial(_label, position)
        )
        for position in range(CLASS_KEYS)
    },
    "accept": Key("Y", "Accept the prediction and move on", lambda s: s.labelling.accept()),
    "unsure": Key("U", "Mark as unsure and move on", lambda s: s.labelling.mark_unsure()),
    "cells": Key("C", "Type the exact number of cells", _ask_for_cells),
    "skip": Key("N", "Skip to the next object", lambda s: s.labelling.skip()),
    "back": Key("B", "Go back to the last object", lambda s: s.labelling.go_back()),
    "clear": Key("0", "Clear the selection's label", lambda s: s.labelling.clear()),
    "nearer": Key(",", "Nudge the focus towards the sensor", lambda s: s.editing.nudge_focus(-1)),
    "farther": Key(".", "Nudge the focus away from it", lambda s: s.editing.nudge_focus(1)),
    "autofocus": Key("F", "Autofocus the selection", lambda s: s.editing.autofocus()),
    "outline": Key("O", "Show or hide outlines", _toggle_outlines),
    "not an object": Key("X", "Mark as not an object", lambda s: s.corrections.reject()),
    "join": Key("J", "Join the selected pieces into one object", lambda s: s.corrections.join()),
    "split": Key(
        "K",
        "Split the selected object at its necks, or between marks",
        lambda s: s.corrections.split(),
    ),
    "undo": Key("Ctrl+Z", "Undo the latest edit", lambda s: s.editing.undo()),
    "redo": Key("Ctrl+Shift+Z", "Redo", lambda s: s.editing.redo()),
    "previous frame": Key("PgUp", "Go to the previous frame", partial(_turn, -1)),
    "next frame": Key("PgDown", "Go to the next frame", partial(_turn, 1)),
}


def key_help() -> str:
    """A line for each key."""
    lines = [key.tooltip for name, key in KEYS.items() if not name.startswith("class")]
    return "\n".join([f"{KEYS['class 0'].description} (1 to {CLASS_KEYS})", *lines])


def bind_window(widget: QWidget, viewer: "ViewerModel", session: Session) -> None:
    """Call it when a dock is shown, since only then does the widget know napari's window."""
    while (parent := widget.parentWidget()) is not None:
        widget = parent
    if isinstance(widget, QMainWindow) and widget.findChild(WindowBinding) is None:
        WindowBinding(widget, viewer, session)


class HeldKeys(QObject):
    """Tells a held key's repeats from a person's presses, where Qt fails to.

    X11 repeats a key as a release and a press with one timestamp. Qt marks them as a repeat only if
    both are waiting when it reads the first, so an idle viewer takes some for new presses.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.is_repeat = False
        self._released: tuple[int, int] | None = None
        if isinstance(application := QApplication.instance(), QApplication):
            application.focusWindowChanged.connect(self._watch)
            self._watch(application.focusWindow())

    def _watch(self, window: QWindow | None) -> None:
        if window is not None:
            window.installEventFilter(self)

    def eventFilter(self, _: QObject | None, event: QEvent | None) -> bool:
        if isinstance(event, QKeyEvent):
            stroke = event.key(), event.timestamp()
            if event.type() == QEvent.Type.KeyRelease:
                self._released = stroke
            elif event.type() == QEvent.Type.ShortcutOverride:
                self.is_repeat = stroke == self._released
        return False


_BACKUP_INTERVAL_MS = 600_000


class WindowBinding(QObject):
    """Ties a session to napari's window, which outlives the panel: its keys, and its closing.

    These are Qt shortcuts because a Points layer's own keys, where 1 deletes, win over the
    viewer's. Text fields still get what is typed into them.
    """

    def __init__(self, window: QWidget, viewer: "ViewerModel", session: Session) -> None:
        super().__init__(window)
        self._viewer, self._session = viewer, session
        self._shortcuts, self._held = [], HeldKeys(self)
        for key in KEYS.values():
            shortcut = QShortcut(QKeySequence(key.sequence), window)
            shortcut.setContext(Qt.ShortcutContext.WindowShortcut)
            shortcut.setAutoRepeat(False)  # A key held down must not label a hundred objects.
            shortcut.activated.connect(partial(self._act, key))
            self._shortcuts.append(shortcut)
        viewer.layers.selection.events.active.connect(self._enable)
        session.state.opened.connect(self._enable)
        self._enable()
        watch = QTimer(self)
        watch.timeout.connect(session.state.follow_other_programs)
        watch.start(2000)
        backups = QTimer(self)
        backups.timeout.connect(session.state.back_up)
        backups.start(_BACKUP_INTERVAL_MS)
        window.destroyed.connect(session.close)
        if application := QApplication.instance():
            application.aboutToQuit.connect(session.close)

    def _act(self, key: Key) -> None:
        if not self._held.is_repeat:
            key.act(self._session)

    def _enable(self) -> None:
        """Other people's layers keep their own keys."""
        active = self._viewer.layers.selection.active
        wanted = self._session.state.project is not None and (
            active is None or is_plugin_layer(active)
        )
        for shortcut in self._shortcuts:
            shortcut.setEnabled(wanted)
