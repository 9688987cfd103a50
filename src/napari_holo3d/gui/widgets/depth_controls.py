"""Controls for a depth and for a range of depths, in µm."""

from qtpy.QtCore import Qt, Signal
from qtpy.QtGui import QKeyEvent
from qtpy.QtWidgets import QAbstractSpinBox, QDoubleSpinBox, QSlider, QWidget
from superqt.utils import signals_blocked

from napari_holo3d.gui.session import Session
from napari_holo3d.gui.widgets.common import follow, row, stack
from napari_holo3d.specs import MAX_DEPTH_UM

_SLIDER_STEPS = 1000


class DepthBox(QDoubleSpinBox):
    """Enter hands the keyboard back, so that the next digit is a label again."""

    def __init__(self) -> None:
        super().__init__()
        self.setRange(-MAX_DEPTH_UM, MAX_DEPTH_UM)
        self.setSuffix(" µm")
        self.setKeyboardTracking(False)
        self.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        self.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.setStyleSheet("min-width: 88px; max-width: 88px; padding: 1px 4px")

    def show_value(self, z_um: float) -> None:
        """Show a value without signalling it, and without disturbing one that is being typed."""
        if round(z_um, self.decimals()) != self.value():
            with signals_blocked(self):
                self.setValue(z_um)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        super().keyPressEvent(event)
        if event is not None and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            event.accept()
            self.clearFocus()


class DepthSlider(QWidget):
    """A slider and a number box. `dragged` follows the handle; `chosen` is where it was left."""

    dragged = Signal(float)
    chosen = Signal(float)

    def __init__(self) -> None:
        super().__init__()
        self._ends = (0.0, 1.0)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(0, _SLIDER_STEPS)
        self.slider.setSingleStep(2)
        self.slider.setPageStep(20)
        self.box = DepthBox()
        stack(self, row("Depth", self.slider, self.box))
        self._moved = False
        self.slider.valueChanged.connect(self._slide)
        self.slider.sliderReleased.connect(self._release)
        self.box.valueChanged.connect(self.chosen)

    def show_depth(self, z_um: float, range_um: tuple[float, float]) -> None:
        """Span the range, and the depth too if that is outside it."""
        if self.slider.isSliderDown():
            return
        near, far = self._ends = min(z_um, *range_um), max(z_um, *range_um)
        self.box.show_value(z_um)
        self.box.setSingleStep(float(f"{(far - near) / 300:.1g}"))
        with signals_blocked(self.slider):
            self.slider.setValue(round(_SLIDER_STEPS * (z_um - near) / (far - near or 1)))

    def _slide(self, step: int) -> None:
        near, far = self._ends
        self.box.show_value(near + (far - near) * step / _SLIDER_STEPS)
        self._moved = self.slider.isSliderDown()
        (self.dragged if self._moved else self.chosen).emit(self.box.value())

    def _release(self) -> None:
        if self._moved:
            self._moved = False
            self.chosen.emit(self.box.value())


class RangeBoxes(QWidget):
    """The depths that the sliders span, and that focus and detection search."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._state = session.state
        self.near, self.far = DepthBox(), DepthBox()
        line = row("Range", self.near, "to", self.far, QWidget())
        line.setToolTip("The distances from the sensor between which the objects lie")
        stack(self, line)
        self.near.valueChanged.connect(self._set)
        self.far.valueChanged.connect(self._set)
        follow(self._show, self._state.range_changed)

    def _set(self) -> None:
        self._state.set_range(self.near.value(), self.far.value())

    def _show(self) -> None:
        self.near.show_value(self._state.range_um[0])
        self.far.show_value(self._state.range_um[1])
