"""What stays in sight in every step: the frame in view, and the running job."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QProgressBar, QScrollArea, QSlider, QWidget
from superqt import QElidingLabel
from superqt.utils import signals_blocked

from napari_holo3d.gui.session import Session
from napari_holo3d.gui.widgets.common import (
    button,
    follow,
    key_button,
    plain_tooltip,
    row,
    stack,
    text_label,
)

ERROR_STYLE = "border-left: 3px solid #e5484d; background: rgba(229, 72, 77, 60); padding: 3px"


class FrameBar(QWidget):
    """Turns the frames of a run that has more than one."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._state = session.state
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setPageStep(1)
        self.slider.valueChanged.connect(self._state.show_frame)
        self.previous_button = key_button(" < ", "previous frame", session)
        self.next_button = key_button(" > ", "next frame", session)
        self.name = QElidingLabel()
        self.name.setTextFormat(Qt.TextFormat.PlainText)
        self.name.setFixedWidth(140)
        self._line = row(self.name, self.previous_button, self.slider, self.next_button)
        stack(self, self._line)
        follow(self._show, self._state.frame_changed)

    def _show(self) -> None:
        run, index = self._state.run, self._state.frame_index
        self._line.setVisible(run is not None and len(run.frame_ids) > 1)
        if run is not None:
            last = len(run.frame_ids) - 1
            with signals_blocked(self.slider):
                self.slider.setRange(0, last)
                self.slider.setValue(index)
            self.name.setText(f"Frame {index} (0–{last})")
            self._line.setToolTip(plain_tooltip(run.recording.frame_name(index)))


class StatusBar(QWidget):
    """Progress, with Cancel."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._jobs = session.jobs
        self.progress = QProgressBar()
        self.activity = text_label(wrap=False)
        self.cancel_button = button("Cancel", self._jobs.cancel, "Stop, and keep what is done")
        self._job_row = row(self.activity, self.progress, self.cancel_button)
        stack(self, self._job_row)
        follow(self._show_activity, self._jobs.activity_changed)

    def _show_activity(self) -> None:
        activity = self._jobs.activity
        self._job_row.setVisible(activity is not None)
        if activity is not None:
            self.activity.setText(activity.title)
            self.progress.setRange(0, activity.total if activity.total > 1 else 0)
            self.progress.setValue(activity.done)


def scrolling(content: QWidget) -> QScrollArea:
    """`content`, with a vertical scroll bar when there is too little room."""
    area = QScrollArea()
    area.setWidget(content)
    area.setWidgetResizable(True)
    area.setFrameShape(QScrollArea.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return area
