"""A window with the table of samples, which is too wide for the panel."""

import csv
import io
from pathlib import Path

from qtpy.compat import getopenfilename, getsavefilename
from qtpy.QtCore import Qt
from qtpy.QtGui import QHideEvent, QKeyEvent, QKeySequence, QShowEvent
from qtpy.QtWidgets import (
    QApplication,
    QInputDialog,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)
from superqt.utils import signals_blocked

from napari_holo3d.data.exchange.tables import WORKBOOK_SUFFIXES
from napari_holo3d.gui.session import Session
from napari_holo3d.gui.session.results.samples import Samples
from napari_holo3d.gui.widgets.bars import ERROR_STYLE
from napari_holo3d.gui.widgets.common import button, follow, row, stack, text_label

_HELP = (
    "Type in a cell, or paste from a spreadsheet. Rows with one name are counted together. An "
    "empty volume, dilution or frame rate is that of the Results step. The factors treatment, "
    "replicate and day give growth curves."
)
_SHEETS = f"Sheets (*.csv *.tsv *.txt {' '.join(f'*{each}' for each in WORKBOOK_SUFFIXES)})"
_WIDEST_COLUMN_PX = 220


class SampleWindow(QWidget):
    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("Samples")
        samples = self._samples = session.samples
        self.table, self.notice = SampleTable(samples), text_label()
        self.factor_button = button("Add a factor…", self._add_factor, "A column of your own")
        self.split_button = button("Split", self._split, "Make this row's folders samples again")
        self.load_button = button("Load a sheet…", self._load, "A CSV file or a workbook")
        self.save_button = button("Save a sheet…", self._save, "As CSV, for a spreadsheet")
        self.revert_button = button("Revert", samples.revert, "Give up the edits that are refused")
        buttons = row(
            *(self.factor_button, self.split_button, self.load_button, self.save_button),
            self.revert_button,
        )
        stack(self, text_label(_HELP), self.table, self.notice, buttons, margin=8).setStretch(1, 1)
        self.resize(1180, 440)
        follow(self._show, samples.changed)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._samples.set_open(True)

    def hideEvent(self, event: QHideEvent | None) -> None:
        self._samples.set_open(False)

    def _add_factor(self) -> None:
        name, accepted = QInputDialog.getText(self, "Add a factor", "Its name, such as treatment")
        if accepted:
            self._samples.add_factor(name)
            self.table.setCurrentCell(0, self.table.columnCount() - 1)
            self.table.setFocus()

    def _split(self) -> None:
        if self.table.rowCount():
            self._samples.split(max(self.table.currentRow(), 0))

    def _load(self) -> None:
        if name := getopenfilename(self, "Choose a sheet of samples", filters=_SHEETS)[0]:
            self._samples.load(Path(name))

    def _save(self) -> None:
        if name := getsavefilename(self, "Save the samples", "samples.csv", "CSV (*.csv)")[0]:
            self._samples.save(Path(name))

    def _show(self) -> None:
        samples, notice = self._samples, self._samples.notice
        is_refused = notice.is_error and not samples.is_stored
        self.notice.setText("Not stored yet. " * is_refused + notice.text)
        self.notice.setStyleSheet(ERROR_STYLE if notice.is_error else "")
        self.revert_button.setEnabled(is_refused)
        self.table.show_cells()


class SampleTable(QTableWidget):
    """Copies, pastes and clears as a spreadsheet does."""

    def __init__(self, samples: Samples) -> None:
        super().__init__()
        self._samples = samples
        self.setSelectionMode(QTableWidget.SelectionMode.ContiguousSelection)
        self.setWordWrap(False)
        if (header := self.horizontalHeader()) is not None:
            header.setMaximumSectionSize(_WIDEST_COLUMN_PX)
        self.itemChanged.connect(self._edit)

    def show_cells(self) -> None:
        """Only cells that differ are set, which leaves an open editor alone."""
        headings, rows = self._samples.headings, self._samples.rows
        with signals_blocked(self):
            self.setRowCount(len(rows))
            self.setColumnCount(len(headings))
            self.setHorizontalHeaderLabels(headings)
            for line, cells in enumerate(rows):
                for column, text in enumerate(cells):
                    if (item := self.item(line, column)) is None:
                        self.setItem(line, column, item := QTableWidgetItem())
                        if headings[column] == "folder":
                            item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
                    if item.text() != text:
                        item.setText(text)
        self.resizeColumnsToContents()

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        clipboard, samples = QApplication.clipboard(), self._samples
        cells = sorted((each.row(), each.column()) for each in self.selectedIndexes())
        if event is None or clipboard is None or not cells:
            super().keyPressEvent(event)
            return
        own = [cell for cell in cells if samples.headings[cell[1]] != "folder"]
        if event.matches(QKeySequence.StandardKey.Paste):
            text = clipboard.text().removesuffix("\n").removesuffix("\r")
            if "\t" in text or "\n" in text:
                samples.paste(clipboard.text(), *cells[0])
            elif text:
                samples.edit(dict.fromkeys(own, text))
        elif event.matches(QKeySequence.StandardKey.Copy):
            (top, left), (bottom, right), file = cells[0], cells[-1], io.StringIO()
            block = (each[left : right + 1] for each in samples.rows[top : bottom + 1])
            csv.writer(file, delimiter="\t", lineterminator="\n").writerows(block)
            clipboard.setText(file.getvalue())
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            samples.edit(dict.fromkeys(own, ""))
        else:
            super().keyPressEvent(event)

    def _edit(self, item: QTableWidgetItem) -> None:
        self._samples.edit({(item.row(), item.column()): item.text()})
