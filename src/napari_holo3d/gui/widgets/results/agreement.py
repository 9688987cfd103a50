"""How far the people whose projects were merged agree."""

from collections.abc import Sequence

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDialog, QWidget

from napari_holo3d.analysis.agreement import Agreement
from napari_holo3d.gui.session import Session
from napari_holo3d.gui.widgets.common import button, stack, text_label
from napari_holo3d.gui.widgets.results.tables import ResultTable

_COLUMN_PX, _MOST_WIDTH_PX = 80, 1100


class AgreementWindow(QDialog):
    """Kappa and a confusion matrix for each merged project, and the way to the disputes."""

    def __init__(
        self, parent: QWidget, session: Session, agreements: Sequence[Agreement], disputes: int
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Agreement")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._gallery, self.tables, parts = session.gallery, [], list[QWidget]()
        for each in agreements:
            self.tables.append(table := ResultTable())
            table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
            rows = [list(map(str, row)) for row in each.confusion.itertuples()]
            table.show_rows(list(each.confusion), rows)
            parts += text_label(f"{each} A row is a label here, and a column one there."), table
        if not agreements:
            parts.append(text_label("No object has a sure label from two projects."))
        self.disputes_button = button(f"Show the disputes ({disputes})", self._show_disputes)
        self.disputes_button.setEnabled(disputes > 0)
        stack(self, *parts, self.disputes_button, margin=8)
        columns = max([4, *(len(each.confusion) for each in agreements)]) + 2
        self.setMinimumWidth(min(columns * _COLUMN_PX, _MOST_WIDTH_PX))

    def _show_disputes(self) -> None:
        self._gallery.picked.emit()
        self._gallery.ask(flag="Disputed")
        self.close()
