"""The gallery's thumbnails. A table lays out only what is on screen, however long the list is."""

import math
from typing import Any

import pandas as pd
from qtpy.QtCore import QAbstractTableModel, QModelIndex, QRect, Qt
from qtpy.QtGui import (
    QColor,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
)
from qtpy.QtWidgets import QStyledItemDelegate, QTableView

from napari_holo3d.gui.session import Session
from napari_holo3d.gui.widgets.common import follow
from napari_holo3d.gui.widgets.desk.picture import grey_image
from napari_holo3d.wording import counted, size_phrase

_CELL_PX, _CAPTION_PX, _SELECTED = 92, 16, QColor("#3d8bfd")
_LEFT_OUT = QColor(0, 0, 0, 130)


class _Model(QAbstractTableModel):
    """Only the grid's shape. The objects are the session's."""

    count, columns = 0, 1

    def rowCount(self, parent: Any = None) -> int:
        return math.ceil(self.count / self.columns)

    def columnCount(self, parent: Any = None) -> int:
        return self.columns

    def data(self, index: QModelIndex, role: int = 0) -> None:
        return None

    def reshape(self, count: int, columns: int) -> None:
        self.beginResetModel()
        self.count, self.columns = count, columns
        self.endResetModel()

    def place(self, index: QModelIndex) -> int:
        return index.row() * self.columns + index.column()


class _Thumbnail(QStyledItemDelegate):
    def __init__(self, grid: "GalleryGrid", session: Session) -> None:
        super().__init__(grid)
        self._grid, self._session = grid, session

    def paint(self, painter: QPainter | None, option: Any, index: QModelIndex) -> None:
        gallery, place = self._session.gallery, self._grid.shape.place(index)
        if painter is None or place >= len(gallery.ids):
            return
        box = option.rect.adjusted(3, 3, -3, -3)
        square = QRect(box.left(), box.top(), box.width(), box.width())
        painter.save()
        painter.fillRect(square, QColor(128, 128, 128, 50))
        if cell := gallery.cell(object_id := gallery.ids[place]):
            row, grey = cell
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(square, grey_image(grey))
            # Each picture fits its object, so only this tells a speck from a colony.
            size, pen = size_phrase(row.length_um, row.unresolved), painter.pen()
            painter.setPen(QColor("white"))
            lines = _captions(row)
            # A second line of caption covers the foot of the picture.
            above = square.adjusted(3, 0, 0, -_CAPTION_PX * (len(lines) - 1))
            painter.drawText(above, Qt.AlignmentFlag.AlignBottom, size)
            line = box.adjusted(0, box.width(), 0, 0)
            for text, label in reversed(lines):
                if not pd.isna(label):
                    painter.fillRect(line, QColor(self._grid.colours.get(label, "grey")))
                painter.setPen(pen if pd.isna(label) else QPen(QColor("black")))
                text = option.fontMetrics.elidedText(
                    text, Qt.TextElideMode.ElideMiddle, line.width()
                )
                painter.drawText(line, Qt.AlignmentFlag.AlignCenter, text)
                line.translate(0, -line.height())
        if object_id in self._grid.selection:
            painter.setPen(QPen(_SELECTED, 4))
            painter.drawRect(box)
        elif gallery.groups.is_selected:
            painter.fillRect(square, _LEFT_OUT)
        painter.restore()


def _captions(row: Any) -> list[tuple[str, Any]]:
    """Each line under a picture, with the label that colours it. A dispute has two."""
    if pd.isna(row.rival_label):
        return [(_caption(row), row.label)]
    own = "no label" if pd.isna(row.label) else row.label
    own = own if pd.isna(row.cell_count) else counted(row.cell_count, "cell")
    return [
        (own, own if pd.isna(row.label) else row.label),
        (f"or {row.rival_label}", row.rival_label),
    ]


def _caption(row: Any) -> str:
    if row.unsure:
        return "unsure" if pd.isna(row.label) else f"{row.label}, unsure"
    if not pd.isna(row.label):
        return row.label
    return "" if pd.isna(row.prediction) else f"{row.prediction}? {row.confidence:.0%}"


class GalleryGrid(QTableView):
    """Click, Ctrl-click, Shift-click, the arrows and Ctrl+A select, in reading order.

    In a group, a click leaves one object out, and a right-click or Shift-click the rest too.
    """

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._gallery, self._state = session.gallery, session.state
        self._reject = session.corrections.reject
        self.shape, self._anchor = _Model(self), 0
        self.selection: set[str] = set()
        self.colours: dict[str, str] = {}
        self.setModel(self.shape)
        self.setItemDelegate(_Thumbnail(self, session))
        self.setSelectionMode(self.SelectionMode.NoSelection)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setShowGrid(False)
        self.setMinimumHeight(_CELL_PX + _CAPTION_PX + 4)
        sizes = (self.horizontalHeader(), _CELL_PX), (self.verticalHeader(), _CELL_PX + _CAPTION_PX)
        for header, size in sizes:
            assert header is not None
            header.setDefaultSectionSize(size)
            header.hide()
        follow(self._list, self._gallery.listed)
        follow(self._redraw, self._gallery.redrawn, self._gallery.groups.changed)
        follow(self._follow_selection, self._state.selection_changed)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        rows = self.height() // (_CELL_PX + _CAPTION_PX) + 2
        first = max(self.rowAt(0), 0) * self.shape.columns
        self._gallery.fetch(slice(first, first + rows * self.shape.columns))
        super().paintEvent(event)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._list()

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        columns, keys = self.shape.columns, Qt.Key
        steps = {
            keys.Key_Left: -1,
            keys.Key_Right: 1,
            keys.Key_Up: -columns,
            keys.Key_Down: columns,
        }
        if event is None or not self.shape.count:
            return
        groups = self._gallery.groups
        if event.matches(QKeySequence.StandardKey.SelectAll):
            groups.keep_all() if groups.is_on else self._gallery.select(range(self.shape.count))
        elif event.key() in (keys.Key_Delete, keys.Key_Backspace):
            self._reject(self._state.selection)
            groups.stop()
            self._gallery.reload()
        elif groups.is_on:
            super().keyPressEvent(event)  # The arrows scroll.
        elif step := {key.value: step for key, step in steps.items()}.get(event.key()):
            self._gallery.select([min(max(self._anchor + step, 0), self.shape.count - 1)])
        else:
            event.ignore()

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event is None or not (index := self.indexAt(event.pos())).isValid():
            return
        place, held = self.shape.place(index), event.modifiers()
        shifted = bool(held & Qt.KeyboardModifier.ShiftModifier)
        if place >= self.shape.count:
            return
        if self._gallery.groups.is_on:
            self._gallery.groups.click(
                place, shifted or event.button() == Qt.MouseButton.RightButton
            )
        elif shifted:
            self._gallery.select(range(min(place, self._anchor), max(place, self._anchor) + 1))
        else:
            self._gallery.select([place], bool(held & Qt.KeyboardModifier.ControlModifier))

    def _list(self) -> None:
        shape = len(self._gallery.ids), max(1, (self.width() - 20) // _CELL_PX)
        if shape != (self.shape.count, self.shape.columns):
            self.shape.reshape(*shape)
        if self._gallery.groups.is_on:
            self.scrollToTop()
        self._redraw()

    def _redraw(self) -> None:
        self.colours = {each.name: each.colour for each in self._state.classes}
        if viewport := self.viewport():
            viewport.update()

    def _follow_selection(self) -> None:
        self.selection = set(selection := self._state.selection)
        if (
            len(selection) == 1
            and selection[0] in self._gallery.ids
            and not self._gallery.groups.is_on
        ):
            self._anchor = self._gallery.ids.get_loc(selection[0])
            self.scrollTo(self.shape.index(*divmod(self._anchor, self.shape.columns)))
        self._redraw()
