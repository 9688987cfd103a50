"""Works the real viewer as a person does: with the mouse and the keyboard."""

import time

import numpy as np
from qtpy.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QCheckBox, QOpenGLWidget

LEFT = Qt.MouseButton.LeftButton
NONE = Qt.KeyboardModifier.NoModifier
SHIFT = Qt.KeyboardModifier.ShiftModifier


class Driver:
    def __init__(self, viewer):
        self.viewer = viewer
        self.dock, self.panel = viewer.window.add_plugin_dock_widget("napari-holo3d", "Holograms")
        self.session, self.state = self.panel.session, self.panel.session.state
        self.window = self.panel.window()
        self.window.setGeometry(0, 0, 1366, 700)  # what a title bar and a task bar leave of 768
        self.window.show()
        self.window.activateWindow()
        assert QTest.qWaitForWindowActive(self.window)
        self.canvas = self.window.findChild(QOpenGLWidget)

    @property
    def notice(self):
        """The text of all the notes and errors in view."""
        return " ".join(line.label.text() for line in self.note_lines)

    @property
    def note_lines(self):
        lists = *self.panel.notes.values(), self.panel.errors
        return [line for each in lists if each.isVisible() for line in each.lines.values()]

    @property
    def points(self):
        return self.viewer.layers["Objects"]

    def close(self):
        self.viewer.close()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def wait_until(self, condition, timeout_s=120):
        deadline = time.monotonic() + timeout_s
        QApplication.processEvents()
        while not condition():
            assert time.monotonic() < deadline, f"timed out, with the notice {self.notice!r}"
            time.sleep(0.005)
            QApplication.processEvents()

    def settle(self):
        self.wait_until(lambda: self.session.jobs.idle)

    def click(self, widget, settle=True):
        assert widget.isVisible()
        assert widget.isEnabled()
        # A check box answers only on its box and its text, not in the room that is left over.
        place = QPoint(8, widget.height() // 2) if isinstance(widget, QCheckBox) else QPoint()
        QTest.mouseClick(widget, LEFT, NONE, place)
        if settle:
            self.settle()

    def take_remedy(self, text):
        self.click(next(line.buttons[text] for line in self.note_lines if text in line.buttons))

    def step(self, title):
        bar = self.panel.tabs.tabBar()
        index = next(i for i in range(bar.count()) if bar.tabText(i).endswith(title))
        QTest.mouseClick(bar, LEFT, NONE, bar.tabRect(index).center())
        self.settle()

    def press(self, sequence):
        QTest.keySequence(QApplication.focusWidget() or self.window, QKeySequence(sequence))

    def type(self, field, text):
        field = getattr(field, "native", field)
        assert field.isVisible()
        field.setFocus()
        field.selectAll()
        QTest.keyClicks(field, str(text))
        QTest.keyClick(field, Qt.Key.Key_Return)
        self.settle()

    def choose(self, box, text):
        """Pick an entry from a list's pop-up."""
        assert box.isVisible()
        box.showPopup()
        box.view().setCurrentIndex(box.model().index(box.findText(text), 0))
        QTest.keyClick(box.view(), Qt.Key.Key_Return)
        self.settle()
        assert box.currentText() == text

    def drop(self, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        details = Qt.DropAction.CopyAction, data, LEFT, NONE
        QApplication.sendEvent(self.panel, QDragEnterEvent(QPoint(20, 80), *details))
        QApplication.sendEvent(self.panel, QDropEvent(QPointF(20, 80), *details))
        self.settle()

    def type_optics(self, optics):
        for name in ("wavelength_um", "pixel_um", "medium_index"):
            self.type(self.panel.load_step.optics.fields[name], getattr(optics, name))

    def type_range(self, boxes, near_um, far_um):
        self.type(boxes.near, near_um)
        self.type(boxes.far, far_um)

    def drag_slider(self, slider, share, release=True):
        def at(share):
            return QPoint(round(8 + share * (slider.width() - 16)), slider.height() // 2)

        self._drag(slider, at(slider.value() / slider.maximum()), at(share), release)

    def click_canvas(self, y_px, x_px, modifier=NONE):
        self.canvas.setFocus()
        QTest.mouseClick(self.canvas, LEFT, modifier, self._on_canvas(y_px, x_px))
        self.settle()

    def drag_canvas(self, start_px, end_px):
        self.canvas.setFocus()
        self._drag(self.canvas, self._on_canvas(*start_px), self._on_canvas(*end_px))

    def _drag(self, widget, start, end, release=True):
        QTest.mousePress(widget, LEFT, NONE, start)
        for share in (0.3, 0.6, 1.0):
            QTest.qWait(25)  # vispy drops moves that come faster
            QTest.mouseMove(widget, start + (end - start) * share)
        if release:
            QTest.qWait(25)
            QTest.mouseRelease(widget, LEFT, NONE, end)
        self.settle()

    def _on_canvas(self, y_px, x_px):
        camera = self.viewer.scene.camera
        y, x = (np.array([y_px, x_px]) * self.points.scale - camera.center[-2:]) * camera.zoom
        return QPoint(round(x + self.canvas.width() / 2), round(y + self.canvas.height() / 2))
