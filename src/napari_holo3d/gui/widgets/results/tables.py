"""Counts and growth rates as tables that fit the panel."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from napari_holo3d.analysis.concentrations import significant_figures
from napari_holo3d.analysis.experiment import MEASURES
from napari_holo3d.data.store.classes import TOTAL
from napari_holo3d.gui.widgets.common import plain_tooltip

_MOST_ROWS_SHOWN = 12
_WIDEST_NAME_PX = 110


class ResultTable(QTableWidget):
    """As tall as its rows, and hidden when it has none."""

    def __init__(self) -> None:
        super().__init__()
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setWordWrap(False)
        if names := self.verticalHeader():
            names.setMaximumWidth(_WIDEST_NAME_PX)
            names.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        if header := self.horizontalHeader():
            header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
            header.setStretchLastSection(True)

    def show_counts(self, summary: pd.DataFrame, measure: str) -> None:
        """One sample's classes, or the totals of several."""
        is_one = summary["sample"].nunique() == 1
        rows = (summary if is_one else summary[summary["class"] == TOTAL]).to_dict("records")
        self.show_rows(
            [
                "Count",
                MEASURES[measure].partition(",")[0].replace("Biovolume ", ""),
                "95% interval",
            ],
            [
                [each["class" if is_one else "sample"], str(each["count"]), *_texts(each, measure)]
                for each in rows
            ],
        )

    def show_growth(self, rates: pd.DataFrame) -> None:
        """A row a treatment, with 95% intervals under the values."""
        rows = []
        for each in rates.to_dict("records"):
            pairs = [_texts(each, name) for name in ("growth_per_day", "doubling_days")]
            rows.append([each["treatment"], *("\n".join(pair) for pair in pairs)])
        self.show_rows(["Growth a day", "Doubling (days)"], rows, lines=2)

    def show_rows(
        self, headings: Sequence[str], rows: Sequence[Sequence[str]], lines: int = 1
    ) -> None:
        """Each row starts with its name."""
        self.setRowCount(len(rows))
        self.setColumnCount(len(headings))
        self.setHorizontalHeaderLabels(headings)
        height = lines * self.fontMetrics().lineSpacing() + 8
        for line, (name, *texts) in enumerate(rows):
            self.setVerticalHeaderItem(line, item := QTableWidgetItem(name))
            item.setToolTip(plain_tooltip(name))
            self.setRowHeight(line, height)
            for column, text in enumerate(texts):
                self.setItem(line, column, QTableWidgetItem(text))
        header, bar = self.horizontalHeader(), self.horizontalScrollBar()
        assert header is not None
        assert bar is not None
        shown = sum(map(self.rowHeight, range(min(len(rows), _MOST_ROWS_SHOWN))))
        self.setFixedHeight(shown + header.sizeHint().height() + bar.sizeHint().height() + 4)
        self.setVisible(bool(rows))


def _texts(row: Mapping[Any, Any], name: str) -> tuple[str, str]:
    """A value and its interval, which may have no upper end."""
    if pd.isna(row.get(name)):
        return "", ""
    value, low, high = (row[name + end] for end in ("", "_low", "_high"))
    if pd.isna(low):
        return significant_figures(value), ""
    end = "or more" if pd.isna(high) else f"to {significant_figures(high)}"
    return significant_figures(value), f"{significant_figures(low)} {end}"
