"""The selected object, in amplitude and phase."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from qtpy.QtCore import QRect, QRectF, Qt
from qtpy.QtGui import QColor, QImage, QPainter, QPaintEvent, QWheelEvent
from qtpy.QtWidgets import QWidget

from napari_holo3d.gui.session import Session
from napari_holo3d.gui.widgets.common import follow, row, stack, text_label

_SIDE_PX = 160
_MOST_ZOOM = 8
# Below this contrast the stretch stops, so that an empty crop looks empty.
_LEAST_REACH = 0.1


class Picture(QWidget):
    """One square image with a caption. Empty water is mid-grey."""

    def __init__(self, caption: str) -> None:
        super().__init__()
        self._caption = caption
        self.image: QImage | None = None
        self.zoom = 1.0
        self.setToolTip("Scroll to zoom")
        self.setFixedHeight(_SIDE_PX)

    def show_array(self, array: NDArray[np.floating] | None) -> None:
        self.image = None
        if array is not None:
            offset = array - np.median(array)
            reach = max(float(np.quantile(np.abs(offset), 0.999)), _LEAST_REACH)
            grey = np.clip(127.5 * (1 + offset / reach), 0, 255).astype(np.uint8)
            height, width = grey.shape
            grey_format = QImage.Format.Format_Grayscale8
            self.image = QImage(grey.tobytes(), width, height, width, grey_format).copy()
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        painter, side = QPainter(self), min(self.width(), self.height())
        square = QRect((self.width() - side) // 2, 0, side, side)
        if self.image is None:
            painter.fillRect(square, QColor(128, 128, 128, 50))
        else:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            margin = self.image.width() * (1 - 1 / self.zoom) / 2
            centre = QRectF(self.image.rect()).adjusted(margin, margin, -margin, -margin)
            painter.drawImage(QRectF(square), self.image, centre)
            painter.setPen(QColor("white"))
        painter.drawText(square.adjusted(4, 2, 0, 0), Qt.AlignmentFlag.AlignTop, self._caption)


class CropView(QWidget):
    """The two pictures, over a line about the object."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, state = session, session.state
        self.amplitude, self.phase = Picture("Amplitude"), Picture("Phase")
        self.caption = text_label()
        # Two lines' room, so that the buttons below stay under the pointer.
        self.caption.setMinimumHeight(2 * self.fontMetrics().lineSpacing() + 4)
        self.caption.setAlignment(Qt.AlignmentFlag.AlignTop)
        stack(self, row(self.amplitude, self.phase), self.caption)
        follow(self._show_crop, session.editing.crop_changed)
        follow(self._describe, state.objects_changed, state.selection_changed)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        if event is not None:
            zoom = self.amplitude.zoom * 2 ** (event.angleDelta().y() / 240)
            for picture in (self.amplitude, self.phase):
                picture.zoom = min(max(zoom, 1), _MOST_ZOOM)
                picture.update()
            event.accept()

    def _show_crop(self) -> None:
        editing = self._session.editing
        crop = editing.crop
        self.amplitude.show_array(None if crop is None else crop[0])
        self.phase.show_array(None if crop is None or not editing.phase_known else crop[1])

    def _describe(self) -> None:
        state = self._session.state
        if state.current is not None:
            self.caption.setText(f"{_class_of(state.current)}\n{_focus_of(state.current)}")
        elif len(state.selected):
            self.caption.setText(f"{len(state.selected)} objects are selected.")
        else:
            self.caption.setText("Click a ring to select it. Shift-click or drag a box for more.")


def _class_of(record: Any) -> str:
    text = "No label" if pd.isna(record.label) else f"Labelled {record.label}"
    if record.prediction_stale:
        return f"{text}; its prediction is stale"
    if pd.isna(record.prediction):
        return text
    trust = "unfamiliar" if record.unfamiliar else f"{record.confidence:.0%}"
    return f"{text}; predicted {record.prediction} ({trust})"


def _focus_of(record: Any) -> str:
    if pd.isna(record.z_um):
        return "An imported crop"
    if not pd.isna(record.manual_z_um):
        return f"Focused by hand at {record.z_um:.1f} µm"
    if record.focus_at_limit:
        return "No focus found: widen the range, or drag its depth"
    return f"Autofocused at {record.z_um:.1f} µm, quality {record.focus_quality:.2f}"
