"""One channel of a crop, zoomed to its object."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from qtpy.QtCore import QPointF, QRectF, Qt, Signal
from qtpy.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

from napari_holo3d.data.exchange.pictures import Field, grey_picture
from napari_holo3d.gui.layers.outlines import OUTLINE_COLOUR

_WATER, _SHADE = QColor(127, 127, 127), QColor(0, 0, 0, 130)
_LONGEST_BAR_SHARE = 0.3
_EDGE_PX = 4


def grey_image(grey: NDArray[np.uint8]) -> QImage:
    height, width = grey.shape
    return QImage(grey.tobytes(), width, height, width, QImage.Format.Format_Grayscale8).copy()


class Picture(QWidget):
    """It fills any rectangle, with mid-grey water beyond the crop. An inset has no scale bar."""

    clicked = Signal()

    def __init__(self, name: str, parent: QWidget) -> None:
        super().__init__(parent)
        self.name = name
        self.image: QImage | None = None
        self.lines: list[QPolygonF] = []
        self.field, self.pixel_um, self.zoom = Field(), 1.0, 1.0
        self.is_inset = False

    @property
    def magnification(self) -> float:
        """Pixels of the screen in one of the crop."""
        return self.zoom * min(self.width(), self.height()) / (2 * self.field.radius_px)

    @property
    def bar_um(self) -> float:
        """The scale bar's length: 1, 2 or 5 times a power of ten."""
        most_um = _LONGEST_BAR_SHARE * self.width() / self.magnification * self.pixel_um
        decade = 10.0 ** math.floor(math.log10(most_um))
        return decade * max(each for each in (1, 2, 5) if each == 1 or each * decade <= most_um)

    def show_array(self, array: NDArray[np.floating] | None, field: Field, pixel_um: float) -> None:
        self.image = None if array is None else grey_image(grey_picture(array))
        self.field, self.pixel_um = field, pixel_um
        self.update()

    def show_lines(self, lines: Sequence[NDArray[np.float32]]) -> None:
        """Draw lines over the image, in its pixels from the middle one."""
        self.lines = [QPolygonF([QPointF(x, y) for y, x in line.tolist()]) for line in lines]
        self.update()

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        self.clicked.emit()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        painter = QPainter(self)
        if self.image is None:
            painter.fillRect(self.rect(), QColor(128, 128, 128, 50))
            return
        painter.fillRect(self.rect(), _WATER)
        self._draw_crop(painter, self.image)
        if self.is_inset:
            painter.setPen(QColor("white"))
            painter.drawRect(self.rect().adjusted(0, 0, -1, -1))
            self._draw_tag(painter, self.name, 0, 1)
        else:
            length = self.bar_um / self.pixel_um * self.magnification
            tag = self._draw_tag(painter, f"{self.bar_um:g} µm", length, _EDGE_PX)
            bar = QRectF(tag.center().x() - length / 2, tag.bottom() - 6, length, 3)
            painter.fillRect(bar, QColor("white"))

    def _draw_crop(self, painter: QPainter, image: QImage) -> None:
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.translate(QRectF(self.rect()).center())
        painter.scale(self.magnification, self.magnification)
        painter.translate(-self.field.x_px, -self.field.y_px)
        corner = -(image.width() // 2) - 0.5
        painter.drawImage(QPointF(corner, corner), image)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(OUTLINE_COLOUR), 0))
        for line in self.lines:
            painter.drawPolyline(line)
        painter.restore()

    def _draw_tag(self, painter: QPainter, text: str, bar_px: float, edge_px: int) -> QRectF:
        """White on a shade at the bottom left, which reads on any picture."""
        metrics = self.fontMetrics()
        height = metrics.height() + (8 if bar_px else 0)
        width = max(metrics.horizontalAdvance(text), bar_px) + 8
        tag = QRectF(edge_px, self.height() - edge_px - height, width, height)
        painter.fillRect(tag, _SHADE)
        painter.setPen(QColor("white"))
        painter.drawText(tag, Qt.AlignmentFlag.AlignHCenter, text)
        return tag
