"""A small line plot, cheap enough to repaint on every move of a slider."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt, Signal
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

# Both stand out on napari's dark and light themes.
BLUE, ORANGE = "#3b9ddd", "#e08214"

_Align = Qt.AlignmentFlag


class Curve(NamedTuple):
    x: Sequence[float]
    y: Sequence[float]
    colour: str


class Plot(QWidget):
    """Curves with the ends of their axes. A click or a drag signals its x."""

    picked = Signal(float)

    def __init__(self, title: str, x_unit: str, empty_text: str, height: int) -> None:
        super().__init__()
        self._title, self._x_unit, self._empty_text = title, x_unit, empty_text
        self.curves: list[tuple[np.ndarray, str]] = []
        self._marker: float | None = None
        self.setFixedHeight(height)

    def show_curves(self, curves: Sequence[Curve], marker: float | None = None) -> None:
        """Draw curves, less their missing values, and a vertical line at `marker`."""
        lines = [(np.column_stack([each.x, each.y]), each.colour) for each in curves]
        finite = [(points[np.isfinite(points).all(1)], colour) for points, colour in lines]
        self.curves = [(points, colour) for points, colour in finite if len(points)]
        self._marker = marker
        self.update()

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event is not None and self.curves:
            (low, _), (high, _) = self._bounds()
            area = self._area()
            share = np.clip((event.position().x() - area.left()) / area.width(), 0, 1)
            self.picked.emit(float(low + share * (high - low)))

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        self.mousePressEvent(event)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        painter, area = QPainter(self), self._area()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        ink = self.palette().color(self.foregroundRole())
        faint = QColor(ink)
        faint.setAlpha(25)
        painter.fillRect(area, faint)
        painter.setPen(ink)
        whole = QRectF(self.rect())
        painter.drawText(whole, _Align.AlignTop | _Align.AlignLeft, self._title)
        if not self.curves:
            painter.drawText(area, _Align.AlignCenter | Qt.TextFlag.TextWordWrap, self._empty_text)
            return
        low, high = self._bounds()
        painter.drawText(whole, _Align.AlignBottom | _Align.AlignLeft, f"{low[0]:.5g}")
        painter.drawText(whole, _Align.AlignBottom | _Align.AlignHCenter, self._x_unit)
        painter.drawText(whole, _Align.AlignBottom | _Align.AlignRight, f"{high[0]:.5g}")
        span = f"{low[1]:.2g} to {high[1]:.2g}"
        painter.drawText(whole, _Align.AlignTop | _Align.AlignRight, span)

        def on_screen(point: np.ndarray) -> QPointF:
            x, y = (point - low) / np.where(high > low, high - low, 1)
            return QPointF(area.left() + x * area.width(), area.bottom() - y * area.height())

        if self._marker is not None and low[0] <= self._marker <= high[0]:
            x = on_screen(np.array([self._marker, 0])).x()
            painter.setPen(QPen(QColor(ORANGE), 1.5))
            painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()))
        for points, colour in self.curves:
            painter.setPen(QPen(QColor(colour), 1.8))
            painter.drawPolyline(QPolygonF([on_screen(point) for point in points]))
            painter.drawEllipse(on_screen(points[-1]), 1.5, 1.5)

    def _area(self) -> QRectF:
        line = self.fontMetrics().height() + 2
        return QRectF(self.rect()).adjusted(2, line, -2, -line)

    def _bounds(self) -> tuple[np.ndarray, np.ndarray]:
        points = np.concatenate([points for points, _ in self.curves])
        return points.min(0), points.max(0)
