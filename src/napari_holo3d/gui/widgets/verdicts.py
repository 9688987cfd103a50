"""A check's verdicts, each with a mark."""

import html
from collections.abc import Iterable

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel

from napari_holo3d.workflows.bench.verdicts import Verdict

# Both colours can be read on napari's dark and light themes.
_MARKS = {True: '<b style="color: #2e9e5b">✓</b>', False: '<b style="color: #e0672a">✗</b>'}


class VerdictList(QLabel):
    """It needs no session, and takes no room while it is empty."""

    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.RichText)
        self.setWordWrap(True)
        self.setMinimumWidth(1)
        self.show_verdicts([])

    def show_verdicts(self, verdicts: Iterable[Verdict]) -> None:
        rows = "".join(
            f"<tr><td>{_MARKS[is_good]}&nbsp;</td>"
            f"<td><b>{html.escape(topic)}.</b> {html.escape(text)}</td></tr>"
            for topic, is_good, text in verdicts
        )
        self.setText(f"<table>{rows}</table>")
        self.setVisible(bool(rows))
