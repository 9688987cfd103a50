"""Results: track, count, and write the report."""

from pathlib import Path

import pandas as pd
from magicgui.widgets import ComboBox, Container, LineEdit
from qtpy.compat import getexistingdirectory
from qtpy.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from napari_holo3d.analysis.concentrations import significant_figures
from napari_holo3d.gui.session import Session
from napari_holo3d.gui.widgets.common import Step, button, follow, row, text_label
from napari_holo3d.gui.widgets.live_view import LiveView
from napari_holo3d.specs import Sampling, parse_number

_VOLUMES = [("Chamber depth (µm)", "chamber_depth_um"), ("Pumped volume (mL)", "pumped_ml")]
_MEASURES = [
    ("Objects/mL", "per_ml"),
    ("Cells/mL", "cells_per_ml"),
    ("Objects/mL, corrected", "corrected_per_ml"),
    ("Cells/mL, corrected", "corrected_cells_per_ml"),
]


class ResultsStep(Step):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.kind = ComboBox(choices=_VOLUMES, label="Volume from")
        self.amount = LineEdit(label="Depth or volume")
        self.dilution = LineEdit(
            value="1", label="Dilution", tooltip="How many times it was diluted"
        )
        self.frame_rate = LineEdit(label="Frames a second", tooltip="For the tracks' speeds")
        self.frame_rate.native.setPlaceholderText("optional")
        self.measure = ComboBox(choices=_MEASURES, label="Show")
        self.measure.changed.connect(self._show_counts)
        self.kind.changed.connect(self._clear_amount)
        for field in (self.amount, self.dilution):
            field.changed.connect(session.results.forget)
        self._form = Container(
            widgets=[self.kind, self.amount, self.dilution, self.frame_rate, self.measure]
        )
        self._form.margins = (0, 0, 0, 0)
        self.track_button = button("Track", self._track, "Follow objects through the run")
        self.count_button = button("Count", self._count)
        self.report_button = button("Report…", self._report, "An HTML page, and the table as CSV")
        self.live_button = button(
            "Live", self._toggle_live, "Count frames as the camera writes them"
        )
        self.live_view = LiveView(session)
        self.table, self.method = QTableWidget(0, 3), text_label()
        self.table.setHorizontalHeaderLabels(["Count", "Value", "95% interval"])
        self.table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.table.setMinimumHeight(250)
        for header in (self.table.horizontalHeader(), self.table.verticalHeader()):
            assert header is not None
            header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self._buttons = self.track_button, self.count_button, self.report_button
        buttons = row(*self._buttons, self.live_button)
        self.fill(self._form.native, buttons, self.live_view, self.table, self.method)
        follow(
            self._show,
            session.state.objects_changed,
            session.jobs.busy_changed,
            session.live.changed,
        )
        follow(self._show_sampling, session.state.opened)
        follow(self._show_counts, session.results.counted, session.live.changed)

    def _sampling(self) -> Sampling:
        dilution = parse_number(self.dilution.value, "The dilution")
        return Sampling(
            **{self.kind.value: parse_number(self.amount.value, "The depth or volume")},
            dilution=1 if dilution is None else dilution,
            frame_rate_hz=parse_number(self.frame_rate.value, "The frame rate"),
        )

    def _track(self) -> None:
        with self.session.jobs.reporting():
            self.session.results.track(self._sampling())

    def _count(self, report_inside: Path | None = None) -> None:
        with self.session.jobs.reporting():
            self.session.results.count(self._sampling(), report_inside)

    def _toggle_live(self) -> None:
        with self.session.jobs.reporting():
            if self.session.live.is_running:
                self.session.live.stop()
            else:
                self.session.live.start(self._sampling())

    def _clear_amount(self) -> None:
        """A depth is no volume."""
        self.amount.value = ""

    def _report(self) -> None:
        if folder := getexistingdirectory(self, "Save the report in a new folder inside"):
            self._count(Path(folder))

    def _show(self) -> None:
        state, is_live = self.session.state, self.session.live.is_running
        self.set_hint("" if state.object_count or state.run else "Open holograms under Load first.")
        for each in self._buttons:
            each.setEnabled(not state.jobs.busy)
        self._form.native.setVisible(not is_live)
        self.live_button.setText("Stop" if is_live else "Live")
        self.live_button.setEnabled(is_live or bool(state.run and not state.jobs.busy))

    def _show_sampling(self) -> None:
        if (project := self.session.state.project) is not None:
            sampling = project.sampling
            self.kind.value = "pumped_ml" if sampling.pumped_ml else "chamber_depth_um"
            self.amount.value = str(getattr(sampling, self.kind.value) or "")
            self.dilution.value = f"{sampling.dilution:g}"
            self.frame_rate.value = str(sampling.frame_rate_hz or "")

    def _show_counts(self) -> None:
        live, name = self.session.live, self.measure.value
        counts = (
            live.latest.counts if live.is_running and live.latest else self.session.results.counts
        )
        rows = counts.summary.to_dict("records") if counts else []
        self.method.setText(counts.method if counts else "Give the volume, then press Count.")
        self.table.setRowCount(len(rows))
        self.table.setVerticalHeaderLabels([each["class"] for each in rows])
        for line, each in enumerate(rows):
            texts = [str(each["count"]), "", ""]
            if pd.notna(each.get(name)):
                value, low, high = (
                    significant_figures(each[name + end]) for end in ("", "_low", "_high")
                )
                texts[1:] = value, f"{low} to {high}"
            for column, text in enumerate(texts):
                self.table.setItem(line, column, QTableWidgetItem(text))
