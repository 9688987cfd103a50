"""Results: track, count, and write the report."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd
from magicgui.widgets import ComboBox, LineEdit
from qtpy.compat import getexistingdirectory
from qtpy.QtWidgets import QSizePolicy, QWidget

from napari_holo3d.data.store.classes import TOTAL
from napari_holo3d.gui.session import Session
from napari_holo3d.gui.widgets.common import Step, button, follow, row, stack, text_label
from napari_holo3d.gui.widgets.results.charts import ChartView
from napari_holo3d.gui.widgets.results.live_view import LiveView
from napari_holo3d.gui.widgets.results.tables import ResultTable
from napari_holo3d.specs import Sampling, parse_number
from napari_holo3d.wording import listed

_VOLUMES = [("Chamber depth (µm)", "chamber_depth_um"), ("Pumped volume (mL)", "pumped_ml")]


class ResultsStep(Step):
    def __init__(self, session: Session, show_samples: Callable[[], object]) -> None:
        super().__init__(session)
        self.kind, self.amount = ComboBox(choices=_VOLUMES), LineEdit()
        self.dilution = LineEdit(value="1", tooltip="How many times it was diluted")
        self.frame_rate = LineEdit(tooltip="For the tracks' speeds")
        self.frame_rate.native.setPlaceholderText("optional")
        self.kind.changed.connect(self._clear_amount)
        for field in (self.amount, self.dilution):
            field.changed.connect(session.results.forget)
        self.samples_button = button("Samples…", show_samples, "Each sample's own values")
        self.samples_button.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self._form = QWidget()
        stack(
            self._form,
            row(text_label("For samples with none of their own:"), self.samples_button),
            row(self.kind.native, self.amount.native),
            row("Dilution", self.dilution.native, "Frames a second", self.frame_rate.native),
        )
        self.track_button = button("Track", self._track, "Follow objects through the run")
        self.count_button = button("Count", self._count)
        self.report_button = button("Report…", self._report, "An HTML page, and the table as CSV")
        self.live_button = button(
            "Live", self._toggle_live, "Count frames as the camera writes them"
        )
        self.live_view = LiveView(session)
        self.charts, self.method = ChartView(session), text_label()
        self.growth_table, self.growth_note, self.table = ResultTable(), text_label(), ResultTable()
        self._buttons = self.track_button, self.count_button, self.report_button
        buttons = row(*self._buttons, self.live_button)
        self.fill(
            self._form,
            buttons,
            self.live_view,
            self.charts,
            self.growth_table,
            self.growth_note,
            self.table,
            self.method,
            notes_over=self.live_view,  # What qualifies the counts comes before them.
        )
        follow(
            self._show,
            session.state.objects_changed,
            session.jobs.busy_changed,
            session.live.changed,
        )
        follow(self._show_sampling, session.state.opened)
        follow(self._show_counts, session.charting.changed, session.live.changed)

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
        self._form.setVisible(not is_live)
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
        live, charting = self.session.live, self.session.charting
        counts, choice = None if live.is_running else charting.counts, charting.choice
        self.charts.setVisible(counts is not None)
        self._show_growth(charting.growth if counts else charting.growth[:0])
        if live.is_running and live.latest:
            self.table.show_counts(live.latest.summary, "per_ml")
            self.method.setText(live.latest.counts.method)
        elif counts is None:
            self.table.show_rows([], [])
            self.method.setText("" if live.is_running else "Give the volume, then press Count.")
        elif choice.sample is None:
            self.table.show_counts(counts.summary, choice.measure)
            self.method.setText(counts.method)
        else:
            own, summary = counts.samples[choice.sample], counts.summary
            self.table.show_counts(summary[summary["sample"] == choice.sample], choice.measure)
            self.method.setText(" ".join([own.method, *own.faults, *own.checks]))

    def _show_growth(self, rates: pd.DataFrame) -> None:
        totals = rates[rates["class"] == TOTAL] if len(rates) else rates
        self.growth_table.show_growth(totals)
        self.growth_note.setVisible(len(totals) > 0)
        if len(totals):
            text = "Rates are of all classes together. Brackets hold 95% intervals."
            if bent := totals.treatment[~totals.is_exponential].tolist():
                text += f" Not exponential, so the rate is only a mean: {listed(bent)}."
            self.growth_note.setText(text)
