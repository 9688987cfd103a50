"""Depth: scrub through the frame, and find where it is sharp."""

from functools import partial

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox

from napari_holo3d.gui.session import Session
from napari_holo3d.gui.session.planes import Kind
from napari_holo3d.gui.widgets.common import Step, button, follow, heading, row, text_label
from napari_holo3d.gui.widgets.depth_controls import DepthSlider, RangeBoxes
from napari_holo3d.gui.widgets.plot import BLUE, Curve, Plot
from napari_holo3d.gui.widgets.verdicts import VerdictList

_KINDS: dict[Kind, str] = {
    "amplitude": "The reconstruction's amplitude, in which absorbing objects are dark",
    "phase": "The reconstruction's phase, in which transparent objects show",
    "all in focus": "Every object sharp at once, under a map of their depths",
    "hologram": "The frame as it was recorded",
    "background": "The background that the frame is divided by",
}


class DepthStep(Step):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        state, depth = session.state, session.depth
        self.kind_buttons = {
            kind: button(kind.capitalize(), partial(depth.set_kind, kind), tooltip)
            for kind, tooltip in _KINDS.items()
        }
        for each in self.kind_buttons.values():
            each.setCheckable(True)
        self.unwrap = QCheckBox("Unwrap phase")
        self.twin_free = QCheckBox("Suppress twin image")
        self.twin_free.setToolTip("For the whole frame. It takes a few seconds")
        for box in (self.unwrap, self.twin_free):
            box.clicked.connect(self._choose_cleaning)
        kinds = list(self.kind_buttons.values())
        self.range = RangeBoxes(session)
        self.depth_control = DepthSlider()
        self.depth_control.dragged.connect(partial(depth.set_depth, moving=True))
        self.depth_control.chosen.connect(depth.set_depth)
        self.curve = Plot("Sharpness", "µm", "Autofocus draws the focus curve here.", 170)
        self.curve.setToolTip("Click or drag to go to a depth")
        self.curve.setCursor(Qt.CursorShape.CrossCursor)
        self.curve.picked.connect(depth.set_depth)
        self.autofocus_button = button(
            "Autofocus the frame", depth.autofocus, "Search the range for the sharpest depth"
        )
        self.facts = text_label()
        checking = session.checking
        self.check_button = button(
            "Check", checking.check, "Judge exposure, resolution, depth range and crowding"
        )
        self.use_range_button = button("", checking.use_proposed_range, "It holds the objects")
        self.verdicts, self.range_note = VerdictList(), text_label()
        self.fill(
            row(self.check_button, self.use_range_button),
            self.verdicts,
            heading("Show"),
            row(*kinds[:3]),
            row(*kinds[3:]),
            row(self.unwrap, self.twin_free),
            heading("Focus"),
            self.range,
            self.range_note,
            self.depth_control,
            self.autofocus_button,
            self.curve,
            self.facts,
        )
        follow(self._show_run, state.opened, session.jobs.busy_changed)
        follow(self._show_depth, depth.changed, state.range_changed)
        follow(self._show_check, checking.changed, state.range_changed, session.jobs.busy_changed)

    def _show_check(self) -> None:
        state, checking = self.session.state, self.session.checking
        self.verdicts.show_verdicts(checking.result.verdicts if checking.result else [])
        proposed = checking.result and checking.result.z_range_um
        self.use_range_button.setVisible(proposed not in (None, state.range_um))
        if proposed:
            self.use_range_button.setText("Use {:.10g} to {:.10g} µm".format(*proposed))
        for each in (self.check_button, self.use_range_button):
            each.setEnabled(not state.jobs.busy)
        self.range_note.setVisible(state.is_range_guessed)
        self.range_note.setText(
            "Finding the depths that hold the objects…"
            if checking.is_finding_range
            else "This range is only a guess: press Check, or type one."
        )

    def _choose_cleaning(self) -> None:
        self.session.depth.set_cleaning(self.unwrap.isChecked(), self.twin_free.isChecked())

    def _show_run(self) -> None:
        run = self.session.state.run
        self.set_hint("" if run else "Open holograms under Load first.")
        self.autofocus_button.setEnabled(not self.session.jobs.busy)
        if run is not None:
            recording = run.recording
            self.twin_free.setEnabled(not recording.settings.geometry.gives_fields)
            self.facts.setText(
                f"Optics: {recording.settings.optics}.\nBackground: {recording.background_method}."
            )

    def _show_depth(self) -> None:
        depth = self.session.depth
        self.depth_control.show_depth(depth.z_um, self.session.state.range_um)
        for kind, each in self.kind_buttons.items():
            each.setChecked(kind == depth.kind)
        self.unwrap.setChecked(depth.unwrap)
        self.twin_free.setChecked(depth.twin_free)
        focus = depth.focus
        curves = [Curve(focus.depths_um.tolist(), focus.scores.tolist(), BLUE)] if focus else []
        self.curve.show_curves(curves, depth.z_um)
