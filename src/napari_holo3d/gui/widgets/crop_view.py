"""The selected object, as large as there is room for."""

from functools import partial
from typing import Any

import pandas as pd
from qtpy.QtCore import QEvent, QSize, Qt
from qtpy.QtGui import QResizeEvent, QWheelEvent
from qtpy.QtWidgets import QCheckBox, QGridLayout, QSizePolicy, QWidget

from napari_holo3d.gui.session import Session
from napari_holo3d.gui.widgets.common import button, follow, plain_tooltip, stack, text_label
from napari_holo3d.gui.widgets.desk.picture import Picture
from napari_holo3d.wording import size_phrase

_LEAST_HEIGHT_PX = 170
_MOST_ZOOM = 8
_NOTCH, _STEPS_A_NOTCH = 120, 0.5
_ON_PICTURE = "color: white; background: rgba(0, 0, 0, 130); padding: 1px 4px; border-radius: 0"
_HELP = "Scroll to look through its depth. Ctrl and scroll zooms"


class _Stage(QWidget):
    """One picture fills it, and the other is an inset in a corner that the object leaves free."""

    def __init__(self) -> None:
        super().__init__()
        self.pictures = self.large, self.inset = Picture("Amplitude", self), Picture("Phase", self)
        self.setMinimumHeight(_LEAST_HEIGHT_PX)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)

    def sizeHint(self) -> QSize:
        return QSize(_LEAST_HEIGHT_PX, _LEAST_HEIGHT_PX)

    def enlarge(self, channel: int) -> None:
        self.large, self.inset = self.pictures[channel], self.pictures[1 - channel]
        self.large.is_inset, self.inset.is_inset = False, True
        self.large.setToolTip(_HELP)
        self.large.unsetCursor()
        self.inset.setToolTip(f"Click to see the {self.inset.name.lower()} large")
        self.inset.setCursor(Qt.CursorShape.PointingHandCursor)
        self.large.lower()
        self.large.show()
        self.inset.setVisible(self.inset.image is not None)
        self.resizeEvent(None)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        short, long = sorted((self.width(), self.height()))
        side = round(min(0.22 * short + 0.4 * (long - short), 0.4 * short))
        self.large.setGeometry(self.rect())
        self.inset.setGeometry(self.width() - side - 4, 4, side, side)


class CropView(QWidget):
    """The object with its size and its scale, over two lines about it."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, state, editing = session, session.state, session.editing
        self.stage = _Stage()
        self.amplitude, self.phase = self.stage.pictures
        for channel, picture in enumerate(self.stage.pictures):
            picture.clicked.connect(partial(self._enlarge, channel))
        self.caption = text_label()
        # Two lines' room, so that the buttons below stay under the pointer.
        self.caption.setMinimumHeight(2 * self.fontMetrics().lineSpacing() + 4)
        self.caption.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.size_label, self.outline_box = text_label(wrap=False), QCheckBox("Outline")
        self.outline_box.setToolTip("Draw the outlines that sizes are measured from (O)")
        self.outline_box.clicked.connect(editing.show_outlines)
        self.keep_button = button(
            "Keep this focus", editing.keep_look, "Outline and measure the object at this depth"
        )
        self._look_um = 0.0
        self._lay_over_stage()
        stack(self, self.stage, self.caption)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        follow(self._show_crop, editing.crop_changed, editing.channel_changed)
        follow(self._show_outline, editing.crop_changed, editing.outlines_toggled)
        follow(self._unzoom, state.selection_changed)
        follow(
            self._describe,
            state.objects_changed,
            state.selection_changed,
            session.labelling.advice_changed,
        )

    def _lay_over_stage(self) -> None:
        grid, align = QGridLayout(self.stage), Qt.AlignmentFlag
        grid.setContentsMargins(4, 4, 4, 4)
        grid.addWidget(self.size_label, 0, 0, align.AlignTop | align.AlignLeft)
        for each in (self.outline_box, self.keep_button):  # They never show together.
            grid.addWidget(each, 0, 0, align.AlignBottom | align.AlignRight)
        self.size_label.setStyleSheet(f"QLabel {{ {_ON_PICTURE} }}")
        self.outline_box.setStyleSheet(f"QCheckBox {{ {_ON_PICTURE} }}")

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        if event is None or self._session.editing.crop is None:
            return super().wheelEvent(event)
        notches = event.angleDelta().y() / _NOTCH
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._zoom(min(max(self.amplitude.zoom * 2 ** (notches / 2), 0.25), _MOST_ZOOM))
        else:
            self._session.editing.look(notches * _STEPS_A_NOTCH)
        return event.accept()

    def event(self, event: QEvent | None) -> bool:
        state = self._session.state
        if event is not None and event.type() == QEvent.Type.ToolTip and len(state.selected) == 1:
            changes = state.need_project().labels.history(state.selection[0]).fillna("no label")
            lines = [f"{c.label}: {c.author}, {c.time_utc[:16]} UTC" for c in changes.itertuples()]
            self.setToolTip(plain_tooltip("; ".join(lines)))
        return super().event(event)

    def _enlarge(self, channel: int) -> None:
        self._session.editing.show_channel(channel)

    def _zoom(self, zoom: float) -> None:
        for picture in self.stage.pictures:
            picture.zoom = zoom
            picture.update()

    def _unzoom(self) -> None:
        self._zoom(1.0)

    def _show_crop(self) -> None:
        editing = self._session.editing
        crop, scale = editing.crop, (editing.field, editing.pixel_um)
        phase = crop[1] if crop is not None and editing.phase_known and crop[1].any() else None
        self.amplitude.show_array(None if crop is None else crop[0], *scale)
        self.phase.show_array(phase, *scale)
        self.stage.enlarge(0 if phase is None else editing.channel)
        if editing.look_um != self._look_um:
            self._describe()

    def _show_outline(self) -> None:
        editing = self._session.editing
        self.outline_box.setChecked(editing.outlines_shown)
        self.outline_box.setVisible(len(editing.outline) > 0 and not editing.look_um)
        for picture in self.stage.pictures:
            picture.show_lines(editing.outline if editing.outlines_shown else ())

    def _describe(self) -> None:
        state, look_um = self._session.state, self._session.editing.look_um
        current, self._look_um = state.current, look_um
        self.size_label.setText("" if current is None else _size_of(current))
        self.size_label.setVisible(bool(self.size_label.text()))
        self.keep_button.setVisible(
            bool(look_um and current is not None and state.run and pd.notna(current.z_um))
        )
        if current is not None:
            record = self._session.labelling.with_guesses(state.selected).iloc[0]
            self.caption.setText(f"{_class_of(record)}\n{_look_at(look_um) or _focus_of(record)}")
        elif len(state.selected):
            self.caption.setText(f"{len(state.selected)} objects are selected.")
        else:
            self.caption.setText("Click a ring to select it. Shift-click or drag a box for more.")


def _look_at(look_um: float) -> str:
    side = "farther from" if look_um > 0 else "nearer to"
    return f"Looking {abs(look_um):.1f} µm {side} the sensor" if look_um else ""


def _size_of(record: Any) -> str:
    if record.unresolved:
        return "Smaller than\nthe optics resolve"
    if pd.isna(record.length_um):
        return ""
    if pd.isna(record.path_length_um):
        return f"{size_phrase(record.length_um)} long\n{size_phrase(record.width_um)} wide"
    return f"{size_phrase(record.path_length_um)} along\n{size_phrase(record.thickness_um)} thick"


def _class_of(record: Any) -> str:
    text = "No label" if pd.isna(record.label) else f"Labelled {record.label}"
    text += "" if pd.isna(record.cell_count) else f" ({record.cell_count} cells)"
    if pd.notna(record.rival_label):
        return f"Disputed: {text.removeprefix('Labelled ')} or {record.rival_label}"
    text += ", unsure" * bool(record.unsure)
    if record.prediction_stale:
        return f"{text}; its prediction is stale"
    if pd.isna(record.prediction):
        return text
    trust = (
        "unfamiliar"
        if pd.notna(record.unfamiliar) and record.unfamiliar
        else f"{record.confidence:.0%}"
    )
    return f"{text}; predicted {record.prediction} ({trust})"


def _focus_of(record: Any) -> str:
    if pd.isna(record.z_um):
        return "An imported crop. Scroll over it to look through it"
    if not pd.isna(record.manual_z_um):
        return f"Focused by hand at {record.z_um:.1f} µm"
    if record.focus_at_limit:
        return "No focus found: widen the range, or drag its depth"
    spread = "" if pd.isna(record.z_uncertainty_um) else f" ± {record.z_uncertainty_um:.1f}"
    return f"Autofocused at {record.z_um:.1f}{spread} µm, quality {record.focus_quality:.2f}"
