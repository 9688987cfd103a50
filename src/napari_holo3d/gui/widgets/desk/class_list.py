"""A button for each class, beside a few examples of it."""

import base64
import html
import math
from functools import partial

import imageio.v3 as iio
from qtpy.QtCore import QEvent, QRect, Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent, QPen, QResizeEvent
from qtpy.QtWidgets import QGridLayout, QHBoxLayout, QLabel, QPushButton, QSizePolicy, QWidget
from scipy import ndimage

from napari_holo3d.gui.keys import KEYS
from napari_holo3d.gui.session import Session
from napari_holo3d.gui.session.examples import EXAMPLES_EACH, SIMULATED, ClassExamples, Example
from napari_holo3d.gui.widgets.common import button, follow, row, text_label
from napari_holo3d.gui.widgets.desk.picture import grey_image
from napari_holo3d.specs import ObjectClass

_MOST_IN_TWO_COLUMNS = 12
# The list takes about this share of the window's height, and leaves the rest to the object.
_HEIGHT_SHARE, _TILE_LIMITS_PX = 0.2, (22, 72)
_GAP_PX, _PADDING_PX, _ENLARGED_PX = 2, 12, 144


class ExampleTiles(QWidget):
    """As many examples as fit. Pointing at them shows them all, large."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name, self._channel = name, 0
        self.examples: list[Example] = []
        self.count = 0

    def show_examples(self, examples: list[Example], channel: int) -> None:
        self.examples, self._channel = examples, channel
        self.update()

    def event(self, event: QEvent | None) -> bool:
        if event is not None and event.type() == QEvent.Type.ToolTip:
            cells = "".join(map(self._enlarged, self.examples))
            title = f"<b>{html.escape(self._name)}</b>: {self.count} labelled"
            self.setToolTip(f"{title}<table><tr>{cells}</tr></table>")
        return super().event(event)

    def _enlarged(self, example: Example) -> str:
        grey = example.greys[self._channel]
        smooth = ndimage.zoom(grey, _ENLARGED_PX / len(grey), order=1, mode="nearest")
        png = iio.imwrite("<bytes>", smooth, extension=".png")
        source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
        return f'<td><img src="{source}"><br>{example.caption}</td>'

    def paintEvent(self, event: QPaintEvent | None) -> None:
        painter, side = QPainter(self), self.height()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.setPen(QPen(QColor(255, 255, 255, 170), 1, Qt.PenStyle.DashLine))
        for place in range(self.width() // side):
            square = QRect(place * (side + 1), 0, side, side)
            if place >= len(self.examples):
                painter.fillRect(square, QColor(128, 128, 128, 35))
                continue
            painter.drawImage(square, grey_image(self.examples[place].greys[self._channel]))
            if self.examples[place].caption == SIMULATED:
                painter.drawRect(square.adjusted(1, 1, -2, -2))


class ClassList(QWidget):
    """The classes run down each column. The examples grow with the window."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._examples = session, ClassExamples(session.state, session.editing)
        self._classes: tuple[ObjectClass, ...] = ()
        self.buttons: dict[str, QPushButton] = {}
        self.counts: dict[str, QLabel] = {}
        self.tiles: dict[str, ExampleTiles] = {}
        self._rows: list[QWidget] = []
        self._columns = self._lines = 1
        self.legend = text_label("Dashed examples are simulated", wrap=False)
        self.legend.setStyleSheet("font-size: 8pt")
        self.legend.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(_GAP_PX)
        self._grid.setHorizontalSpacing(3 * _GAP_PX)
        self._grid.addWidget(self.legend)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        follow(self._show, session.state.objects_changed)
        follow(self._show_examples, self._examples.changed, session.editing.channel_changed)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self.fit()

    def fit(self) -> None:
        """Share each row between the name and the examples, of which at least one shows."""
        least, most = _TILE_LIMITS_PX
        width = (self.width() + 3 * _GAP_PX) // self._columns - 4 * _GAP_PX
        measure, window = self.fontMetrics().horizontalAdvance, self.window() or self
        count_px = max((each.sizeHint().width() for each in self.counts.values()), default=0)
        texts = {each.name: _text(place, each) for place, each in enumerate(self._classes)}
        spare = width - max(map(measure, texts.values()), default=0) - count_px - 2 * _PADDING_PX
        side = min(int(_HEIGHT_SHARE * window.height() / self._lines) - _GAP_PX, spare // 2 - 1)
        side = min(max(side, least), most)
        tiles_px = min(max(spare // (side + 1), 1), EXAMPLES_EACH) * (side + 1)
        for name, text in texts.items():
            self.tiles[name].setFixedSize(tiles_px, side)
            self.buttons[name].setFixedHeight(side)
            room = width - tiles_px - _PADDING_PX
            # The name matters more than the count, which the examples' tooltip also has.
            self.counts[name].setVisible(measure(text) + count_px + _PADDING_PX // 2 <= room)
            short = self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, room)
            self.buttons[name].setText(short.replace("&", "&&"))

    def _show(self) -> None:
        state = self._session.state
        if state.classes != self._classes:
            self._list(state.classes)
        digits = [len(each.text()) for each in self.counts.values()]
        for name, label in self.counts.items():
            label.setText(str(state.counts[name]))
            self.tiles[name].count = state.counts[name]
        if digits != [len(each.text()) for each in self.counts.values()]:
            self.fit()

    def _show_examples(self) -> None:
        for name, tiles in self.tiles.items():
            tiles.show_examples(
                self._examples.by_class.get(name, []), self._session.editing.channel
            )
        shown = [example for tiles in self.tiles.values() for example in tiles.examples]
        self.legend.setVisible(any(example.caption == SIMULATED for example in shown))

    def _list(self, classes: tuple[ObjectClass, ...]) -> None:
        for widget in self._rows:
            widget.hide()
            widget.deleteLater()
        self._classes, self.buttons, self.counts, self.tiles = classes, {}, {}, {}
        self._rows = [self._row(position, each) for position, each in enumerate(classes)]
        self._columns = 1 + (len(classes) > 3) + (len(classes) > _MOST_IN_TWO_COLUMNS)
        self._lines = max(math.ceil(len(classes) / self._columns), 1)
        for column in range(3):
            self._grid.setColumnStretch(column, int(column < self._columns))
        for position, widget in enumerate(self._rows):
            self._grid.addWidget(widget, position % self._lines, position // self._lines)
        self._grid.removeWidget(self.legend)
        if self._columns == 2 and len(classes) % 2:
            self._grid.addWidget(self.legend, self._lines - 1, 1)
        else:
            self._grid.addWidget(self.legend, self._lines, 0, 1, self._columns)
        self._show_examples()

    def _row(self, position: int, each: ObjectClass) -> QWidget:
        key = KEYS.get(f"class {position}")
        widget = self.buttons[each.name] = button(
            "",
            partial(self._session.labelling.label, position),
            f"{each.name}: {key.tooltip}" if key else each.name,
        )
        edge = f"border-left: 5px solid {QColor(each.colour).name()}"
        widget.setStyleSheet(f"QPushButton {{ text-align: left; padding: 0 0 0 3px; {edge} }}")
        widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        count = self.counts[each.name] = text_label(wrap=False)
        count.setStyleSheet("QLabel { background: transparent; padding: 0; font-size: 8pt }")
        inside = QHBoxLayout(widget)
        inside.setContentsMargins(0, 0, 3, 0)
        inside.addWidget(count, 0, Qt.AlignmentFlag.AlignRight)
        tiles = self.tiles[each.name] = ExampleTiles(each.name)
        line = row(widget, tiles, spacing=_GAP_PX)
        line.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        return line


def _text(position: int, each: ObjectClass) -> str:
    key = KEYS.get(f"class {position}")
    return f"{key.sequence}  {each.name}" if key else each.name
