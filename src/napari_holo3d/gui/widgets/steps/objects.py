"""Objects: detect them, then correct their places and their focus."""

from functools import partial

from qtpy.QtGui import QHideEvent, QShowEvent

from napari_holo3d.gui.session import Session
from napari_holo3d.gui.widgets.common import (
    Step,
    button,
    follow,
    heading,
    key_button,
    row,
    text_label,
)
from napari_holo3d.gui.widgets.crop_view import CropView
from napari_holo3d.gui.widgets.depth_controls import DepthSlider, RangeBoxes
from napari_holo3d.gui.widgets.forms.limits import LimitsForm

_TOOLS = {
    "select": ("Select or move", "Click, shift-click or drag a box to select; drag a ring to move"),
    "add": ("Add", "Click in the viewer to add an object at the depth in view"),
    "pan_zoom": ("Pan", "Drag to pan. Holding Space does the same with any tool"),
}


class ObjectsStep(Step):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        state, editing = session.state, session.editing
        self.range, self.limits = RangeBoxes(session), LimitsForm(session)
        keeps = "Labelled and corrected objects stay as they are"
        self.detect_frame_button = button("This frame", partial(self._detect, False), keeps)
        self.detect_all_button = button("All frames", partial(self._detect, True), keeps)
        self.detect_samples_button = button(
            "All samples", self._detect_samples, f"With this range and these limits. {keeps}"
        )
        self._detect_row = row(
            self.detect_frame_button, self.detect_all_button, self.detect_samples_button
        )
        self.count_label = text_label()
        self.tool_buttons = {
            tool: button(text, partial(editing.set_tool, tool), tooltip)
            for tool, (text, tooltip) in _TOOLS.items()
        }
        for each in self.tool_buttons.values():
            each.setCheckable(True)
        self.crop = CropView(session)
        self.depth_control = DepthSlider()
        self.depth_control.setToolTip("Drag until the object is sharp. Letting go saves its focus")
        self.depth_control.dragged.connect(editing.preview_depth)
        self.depth_control.chosen.connect(editing.set_depth)
        self.autofocus_button = key_button("Autofocus", "autofocus", session)
        self.join_button = key_button("Join", "join", session)
        self.split_button = key_button("Split", "split", session)
        self.mark_button = button(
            "Mark parts",
            session.corrections.toggle_marking,
            "Choose where to split: click once in each part, then press Split",
        )
        self.mark_button.setCheckable(True)
        self.reject_button = key_button("Not an object", "not an object", session)
        self.undo_button = key_button("Undo", "undo", session)
        self.fill(
            heading("Detect"),
            self.range,
            self.limits,
            self._detect_row,
            self.count_label,
            heading("Correct"),
            row(*self.tool_buttons.values()),
            self.crop,
            self.depth_control,
            row(self.join_button, self.split_button, self.mark_button),
            row(self.autofocus_button, self.reject_button, self.undo_button),
        )
        follow(self._show_runs, state.opened)
        follow(self._show_tool, editing.tool_changed)
        follow(
            self._show,
            state.objects_changed,
            state.selection_changed,
            state.range_changed,
            session.jobs.busy_changed,
            session.corrections.marking_changed,
        )

    def showEvent(self, event: QShowEvent | None) -> None:
        """A person who is tidying a frame stays in it."""
        super().showEvent(event)
        self.session.corrections.moves_on = False

    def hideEvent(self, event: QHideEvent | None) -> None:
        super().hideEvent(event)
        self.session.corrections.moves_on = True

    def _detect(self, all_frames: bool) -> None:
        with self.session.jobs.reporting():
            self.session.editing.detect(all_frames, self.limits.limits())

    def _detect_samples(self) -> None:
        with self.session.jobs.reporting():
            self.session.editing.detect_samples(self.limits.limits())

    def _show_runs(self) -> None:
        project = self.session.state.project
        runs = [each for each in project.runs.all() if each.frame_count] if project else []
        self.detect_samples_button.setVisible(len(runs) > 1)
        self.detect_all_button.setText("This run" if len(runs) > 1 else "All frames")

    def _show_tool(self) -> None:
        for tool, each in self.tool_buttons.items():
            each.setChecked(tool == self.session.editing.tool)

    def _show(self) -> None:
        state = self.session.state
        self.set_hint("" if state.run else "Open holograms under Load first.")
        self._detect_row.setEnabled(not self.session.jobs.busy)
        self.count_label.setText(
            f"{len(state.objects)} in this frame, {state.object_count} in the project."
            if state.object_count
            else "No objects yet: check the range, then detect."
        )
        in_frame = bool(state.selected.object_id.isin(state.objects.object_id).any())
        self.autofocus_button.setEnabled(in_frame)
        self.reject_button.setEnabled(bool(state.selection))
        self.join_button.setEnabled(in_frame and state.current is None)
        for each in (self.split_button, self.mark_button):
            each.setEnabled(in_frame and state.current is not None)
        self.mark_button.setChecked(self.session.corrections.marks is not None)
        self.depth_control.setEnabled(in_frame and state.current is not None)
        if self.depth_control.isEnabled() and not self.session.editing.pending:
            self.depth_control.show_depth(state.current.z_um, state.range_um)
