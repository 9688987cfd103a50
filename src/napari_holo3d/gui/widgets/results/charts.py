"""The chart of the counts with its controls, in the panel or in a window of its own."""

import weakref
from functools import partial
from pathlib import Path

from qtpy.compat import getsavefilename, isalive
from qtpy.QtCore import Qt, Signal
from qtpy.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent, QResizeEvent, QShowEvent
from qtpy.QtWidgets import QComboBox, QSizePolicy, QWidget

from napari_holo3d.analysis.experiment import MEASURES
from napari_holo3d.gui.session import Session
from napari_holo3d.gui.session.results.charting import Charting, Choice, Drawing
from napari_holo3d.gui.widgets.common import (
    button,
    combo_box,
    follow,
    offer,
    row,
    stack,
    text_label,
)

_FORMATS = "SVG (*.svg);;PDF (*.pdf)"


class ChartView(QWidget):
    """With `is_window` the chart fills the room. Otherwise it is as tall as it needs."""

    def __init__(self, session: Session, is_window: bool = False) -> None:
        super().__init__()
        self._session, self._charting = session, session.charting
        self.lists = {name: combo_box() for name in ("sample", "measure", "title")}
        for name, box in self.lists.items():
            box.activated.connect(partial(self._choose, name, box))
        self.canvas, self.caption = ChartCanvas(session.charting, is_window), text_label()
        self.save_button = button("Save…", self._save, "As SVG or PDF, with its numbers as CSV")
        self.larger_button = button("Larger", self._enlarge, "Show it in a window")
        self.larger_window: ChartView | None = None
        sample, measure, title = self.lists.values()
        self._chart_row = row(title, self.larger_button, self.save_button)
        stack(self, row(sample, measure), self._chart_row, self.canvas, self.caption).setStretch(
            2, 1
        )
        self.larger_button.setVisible(not is_window)
        self.canvas.drawn.connect(self.caption.setText)
        follow(self._show, self._charting.changed)

    def _choose(self, name: str, box: QComboBox, index: int) -> None:
        self._charting.choose(**{name: box.itemData(index)})

    def _save(self) -> None:
        suggested = self._charting.choice.title.lower().replace(" ", "-") + ".svg"
        if name := getsavefilename(self, "Save the figure", suggested, _FORMATS)[0]:
            self._charting.save(Path(name))

    def _enlarge(self) -> None:
        if self.larger_window is None:
            self.larger_window = window = ChartView(self._session, is_window=True)
            window.setParent(self, Qt.WindowType.Window)
            window.setWindowTitle("Results")
            window.setContentsMargins(8, 8, 8, 8)
            window.resize(900, 620)
        self.larger_window.show()
        self.larger_window.raise_()

    def _show(self) -> None:
        charting, choice = self._charting, self._charting.choice
        names = list(charting.counts.samples) if charting.counts else []
        samples = [("All samples", None), *zip(names, names, strict=True)]
        offer(self.lists["sample"], samples, choice.sample)
        offer(self.lists["measure"], [(MEASURES[m], m) for m in charting.measures], choice.measure)
        offer(self.lists["title"], [(each, each) for each in charting.titles], choice.title)
        self.lists["sample"].setVisible(len(names) > 1)
        for part in (self._chart_row, self.canvas):
            part.setVisible(bool(choice.title))
        self.caption.setText("" if names else "The counts are out of date: press Count.")
        self.canvas.redraw()


class ChartCanvas(QWidget):
    """Shows what the worker drew, and tells it of clicks."""

    drawn = Signal(str)

    def __init__(self, charting: Charting, fills: bool) -> None:
        super().__init__()
        self._charting, self._fills = charting, fills
        self.drawing: Drawing | None = None
        self._image, self._is_drawing = QImage(), False
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip("Click a bar or a point to see its objects")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)
        self.setMinimumHeight(200)

    def redraw(self) -> None:
        """Forget the picture, which is of other numbers."""
        self.drawing = None
        self.update()
        self._ask()

    def _wanted(self) -> tuple[int, int | None, float]:
        return self.width(), self.height() if self._fills else None, self.devicePixelRatioF()

    def _ask(self) -> None:
        """One drawing at a time, so that dragging an edge does not queue a hundred."""
        charting = self._charting
        if self._is_drawing or not self.isVisible() or not charting.choice.title:
            return
        wanted, choice, alive = self._wanted(), charting.choice, weakref.ref(self)

        def done(drawing: Drawing | None) -> None:
            if (canvas := alive()) is not None and isalive(canvas):
                canvas._take(drawing, wanted, choice)

        self._is_drawing = True
        charting.draw(*wanted, done)

    def _take(self, drawing: Drawing | None, wanted: object, choice: Choice) -> None:
        self._is_drawing = False
        is_current = choice is self._charting.choice
        if drawing is not None and is_current:
            height, width, _ = drawing.pixels.shape
            self._image = QImage(
                drawing.pixels.tobytes(), width, height, QImage.Format.Format_RGBA8888
            ).copy()
            self._image.setDevicePixelRatio(drawing.ratio)
            self.drawing = drawing
            if not self._fills:
                self.setFixedHeight(round(height / drawing.ratio))
            self.drawn.emit(drawing.chart.caption)
            self.update()
        if not is_current or wanted != self._wanted():
            self._ask()

    def showEvent(self, event: QShowEvent | None) -> None:
        self._ask()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        if self._fills or event is None or event.oldSize().width() != self.width():
            self._ask()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        painter = QPainter(self)
        painter.fillRect(self.rect(), Qt.GlobalColor.white)
        if self.drawing is not None:
            painter.drawImage(0, 0, self._image)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event and self.drawing and event.button() == Qt.MouseButton.LeftButton:
            self._charting.pick(self.drawing, event.position().x(), event.position().y())
