"""The plugin's one dock widget, which leads through the steps in order."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from qtpy.QtCore import QEvent, QSize, Qt, QTimer
from qtpy.QtGui import QColor, QDragEnterEvent, QDropEvent, QIcon, QPainter, QPixmap, QShowEvent
from qtpy.QtWidgets import QApplication, QMainWindow, QSizePolicy, QTabWidget, QWidget

from napari_holo3d.gui.keys import bind_window
from napari_holo3d.gui.viewer_session import session_of
from napari_holo3d.gui.widgets.bars import FrameBar, StatusBar, scrolling
from napari_holo3d.gui.widgets.common import Step, follow, stack
from napari_holo3d.gui.widgets.gallery import GalleryPanel
from napari_holo3d.gui.widgets.notes.lines import NOTE_COLOUR, NoteList
from napari_holo3d.gui.widgets.notes.remedies import remedies_for
from napari_holo3d.gui.widgets.sample_window import SampleWindow
from napari_holo3d.gui.widgets.steps.classify import ClassifyStep
from napari_holo3d.gui.widgets.steps.depth import DepthStep
from napari_holo3d.gui.widgets.steps.label import LabelStep
from napari_holo3d.gui.widgets.steps.load import LoadStep
from napari_holo3d.gui.widgets.steps.objects import ObjectsStep
from napari_holo3d.gui.widgets.steps.results import ResultsStep

if TYPE_CHECKING:
    from napari.components import ViewerModel

_WIDTH_IN_CHARACTERS = 52
_GALLERY_HEIGHT_PX = 280
_MARK_PX = 7


class Holo3DPanel(QWidget):
    """Six steps as tabs. The state is the session's, so the panel can be closed and reopened."""

    def __init__(self, napari_viewer: "ViewerModel") -> None:
        super().__init__()
        self._viewer = napari_viewer
        session = self.session = session_of(napari_viewer)
        self.load_step = LoadStep(session, napari_viewer, self.show_samples)
        self.depth_step = DepthStep(session)
        self.objects_step = ObjectsStep(session)
        self.label_step = LabelStep(session, self.show_gallery)
        self.classify_step = ClassifyStep(session)
        self.results_step = ResultsStep(session, self.show_samples)
        self.sample_window: SampleWindow | None = None
        self.steps: dict[str, Step] = {
            "Load": self.load_step,
            "Depth": self.depth_step,
            "Objects": self.objects_step,
            "Label": self.label_step,
            "Classify": self.classify_step,
            "Results": self.results_step,
        }
        self._messages, remedies = session.jobs.messages, partial(remedies_for, self)
        self.notes = {title: NoteList(self._messages, remedies, title) for title in self.steps}
        self.errors = NoteList(self._messages, remedies)
        self.tabs, self._mark = QTabWidget(), _dot()
        self.tabs.setIconSize(QSize(_MARK_PX, _MARK_PX))
        self._pages = {title: scrolling(step) for title, step in self.steps.items()}
        for title, step in self.steps.items():
            step.take_notes(self.notes[title])
            self.tabs.addTab(self._pages[title], title)
        self.tabs.currentChanged.connect(self._enter_step)
        self.frames, self.status = FrameBar(session), StatusBar(session)
        stack(self, self.frames, self.tabs, self.status, self.errors, margin=4).setStretch(1, 1)
        # New lines have no place to scroll to until they are laid out.
        self._scroll_soon = QTimer(self)
        self._scroll_soon.setSingleShot(True)
        self._scroll_soon.timeout.connect(self._scroll_to_notes)
        for notes in self.notes.values():
            notes.added.connect(self._reveal_notes)
        follow(self._mark_tabs, self._messages.changed)
        self._messages.show_step("Load")
        self.setMinimumWidth(max(350, _WIDTH_IN_CHARACTERS * self.fontMetrics().averageCharWidth()))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.setAcceptDrops(True)
        follow(self._go_to_load, session.loading.chosen)
        follow(self.show_gallery, session.gallery.picked, now=False)
        follow(self._lead_on, session.state.opened)

    def go_to(self, step: Step) -> None:
        index = list(self.steps.values()).index(step)
        self.tabs.setCurrentIndex(index)
        self._messages.show_step(self.tabs.tabText(index))

    def show_samples(self) -> None:
        """Open the table of samples in a window."""
        if self.sample_window is None:
            self.sample_window = SampleWindow(self.session, self)
        self.sample_window.show()
        self.sample_window.raise_()
        self.sample_window.activateWindow()

    def show_gallery(self) -> GalleryPanel:
        """Dock the gallery under the canvas, or show it again."""
        window = self._viewer.window
        if (gallery := window.dock_widgets.get("Gallery")) is None:
            # The side docks keep their whole height, or a small screen could not hold them.
            if isinstance(main := self.window(), QMainWindow):
                main.setCorner(Qt.Corner.BottomLeftCorner, Qt.DockWidgetArea.LeftDockWidgetArea)
                main.setCorner(Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.RightDockWidgetArea)
            gallery = GalleryPanel(self._viewer)
            window.add_dock_widget(gallery, name="Gallery", area="bottom")
            gallery.setMinimumHeight(_GALLERY_HEIGHT_PX)
        gallery.parent().show()
        return gallery

    def showEvent(self, event: QShowEvent | None) -> None:
        super().showEvent(event)
        bind_window(self, self._viewer, self.session)

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        if event is not None and _dropped_paths(event):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent | None) -> None:
        if event is not None and (paths := _dropped_paths(event)):
            event.acceptProposedAction()
            self.session.loading.choose_paths(paths)

    def _go_to_load(self) -> None:
        self.go_to(self.load_step)

    def _lead_on(self) -> None:
        state = self.session.state
        if state.object_count:
            self.go_to(self.objects_step if state.run else self.label_step)
        elif state.run:
            self.go_to(self.depth_step)
        self._enter_step(self.tabs.currentIndex())

    def _enter_step(self, index: int) -> None:
        title, state = self.tabs.tabText(index), self.session.state
        step = self.steps[title]
        if any(each.is_unread for each in self.notes[title].lines):
            self._scroll_soon.start()
        self._messages.show_step(title)
        self.tabs.setFocus()  # A number box that kept the keyboard would swallow the digit keys.
        if step in (self.objects_step, self.label_step, self.classify_step):
            self.session.editing.set_tool("select")
        if step is self.label_step and not state.selection and state.counts.get(None):
            self.session.labelling.skip()

    def _mark_tabs(self) -> None:
        unread = {each.step for each in self._messages.all if each.is_unread}
        for index, title in enumerate(self.steps):
            self.tabs.setTabIcon(index, self._mark if title in unread else QIcon())
            self.tabs.setTabToolTip(index, "It has something to tell you" * (title in unread))

    def _reveal_notes(self) -> None:
        if self.sender() is self.notes[self._messages.step_in_view]:
            self._scroll_soon.start()

    def _scroll_to_notes(self) -> None:
        """Bring in as many as fit, from the first on."""
        title = self._messages.step_in_view
        lines, holder = list(self.notes[title].lines.values()), self.notes[title].parentWidget()
        # A new size passes up one parent with each round of events, and all must have it first.
        while holder is not None:
            QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
            holder = holder.parentWidget()
        for line in lines[-1:] + lines[:1]:
            self._pages[title].ensureWidgetVisible(line, 0, 0)


def _dot() -> QIcon:
    picture = QPixmap(32, 32)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(NOTE_COLOUR))
        painter.drawEllipse(picture.rect())
    return QIcon(picture)


def _dropped_paths(event: QDropEvent) -> list[Path]:
    data = event.mimeData()
    urls = [] if data is None else data.urls()
    return [Path(url.toLocalFile()) for url in urls if url.isLocalFile()]
