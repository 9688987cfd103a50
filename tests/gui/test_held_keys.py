"""A key that is held down acts once."""

from qtpy.QtCore import QEvent, Qt
from qtpy.QtGui import QKeyEvent
from qtpy.QtWidgets import QApplication, QShortcut

from gui.driver import NONE


class Stamped(QKeyEvent):
    def __init__(self, kind, time_ms):
        super().__init__(kind, Qt.Key.Key_1, NONE, "1", False)
        self.timestamp = lambda: time_ms


def test_a_repeat_that_qt_does_not_mark_labels_nothing(detected):
    """These are the events that X11 gives an idle viewer."""
    gui, window = detected, detected.window.windowHandle()
    (shortcut,) = (
        each for each in gui.window.findChildren(QShortcut) if each.key().toString() == "1"
    )
    gui.state.select(gui.state.objects.object_id[:1])

    def labels_after(released_ms, pressed_ms):
        QApplication.sendEvent(window, Stamped(QEvent.Type.KeyRelease, released_ms))
        QApplication.sendEvent(window, Stamped(QEvent.Type.ShortcutOverride, pressed_ms))
        shortcut.activated.emit()
        return gui.state.project.objects.label.count()

    assert labels_after(100, 1000) == 1
    assert labels_after(1660, 1660) == 1
    assert labels_after(1700, 1700) == 1
    assert labels_after(1720, 1750) == 2
