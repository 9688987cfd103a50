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

_MOST_ROWS_SHOWN = 10
_WIDEST_NAME_PX, _LONGEST_LINE = 110, 21


class ResultTable(QTableWidget):
    """As tall as its rows, and hidden when it has none."""

    def __init__(self) -> None:
        super().__init__()
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setWordWrap(False)
        header, names = self.horizontalHeader(), self.verticalHeader()
        assert header is not None
        assert names is not None
        self._header = header
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setStretchLastSection(True)
        names.setMaximumWidth(_WIDEST_NAME_PX)
        names.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def show_counts(self, summary: pd.DataFrame, measure: str) -> None:
        """One sample's classes, or the totals of several."""
        is_one = summary["sample"].nunique() == 1
        rows = (summary if is_one else summary[summary["class"] == TOTAL]).to_dict("records")
        self.show_rows(
            ["Count", MEASURES[measure]],
            [
                [each["class" if is_one else "sample"], str(each["count"]), _text(each, measure)]
                for each in rows
            ],
        )

    def show_growth(self, rates: pd.DataFrame) -> None:
        """A row a treatment."""
        self.show_rows(
            ["Growth a day", "Doubling (days)"],
            [
                [each["treatment"], _text(each, "growth_per_day"), _text(each, "doubling_days")]
                for each in rates.to_dict("records")
            ],
        )

    def show_rows(self, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        """Each row starts with its name."""
        self.setRowCount(len(rows))
        self.setColumnCount(len(headings))
        self.setHorizontalHeaderLabels(headings)
        for line, (name, *texts) in enumerate(rows):
            self.setVerticalHeaderItem(line, item := QTableWidgetItem(name))
            item.setToolTip(plain_tooltip(name))
            lines = 1 + max(text.count("\n") for text in texts)
            self.setRowHeight(line, lines * self.fontMetrics().lineSpacing() + 10)
            for column, text in enumerate(texts):
                self.setItem(line, column, QTableWidgetItem(text))
        shown = sum(map(self.rowHeight, range(min(len(rows), _MOST_ROWS_SHOWN))))
        self.setFixedHeight(shown + self._header.sizeHint().height() + 6)
        self.setVisible(bool(rows))


def _text(row: Mapping[Any, Any], name: str) -> str:
    """A value over its interval, which may have no upper end."""
    if pd.isna(row.get(name)):
        return ""
    value, low, high = (row[name + end] for end in ("", "_low", "_high"))
    if pd.isna(low):
        return significant_figures(value)
    end = "or more" if pd.isna(high) else f"to {significant_figures(high)}"
    start = significant_figures(low)
    gap = "\n" if len(start + end) > _LONGEST_LINE else " "
    return f"{significant_figures(value)}\n({start}{gap}{end})"
