"""The table of samples, as text that is stored as soon as it makes sense."""

import csv
import io
from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd
from psygnal import Signal

from napari_holo3d.data.exchange.sample_sheets import (
    NAME_HEADINGS,
    sample_table,
    samples_from,
)
from napari_holo3d.data.exchange.tables import column_key, rows_in, write_csv
from napari_holo3d.data.store.classes import name_key
from napari_holo3d.data.store.project import Project
from napari_holo3d.errors import InputError
from napari_holo3d.gui.jobs import Notice, error_message
from napari_holo3d.gui.session.state import State
from napari_holo3d.specs import Sample
from napari_holo3d.workflows.recordings.samples import import_samples, set_samples


class Samples:
    """The Samples window.

    Attributes
    ----------
    headings, rows : the cells.
    is_stored : false while they hold an edit that the project has not taken.
    notice : what came of the latest action.
    """

    changed = Signal()
    stored = Signal()

    def __init__(self, state: State) -> None:
        self._state, self._queue = state, state.jobs.task_queue()
        self.headings: list[str] = []
        self.rows: list[list[str]] = []
        self.is_stored, self.is_open, self.notice = True, False, Notice()
        self._samples: list[Sample] = []
        # A factor with no values is in no sample, but must keep its column.
        self._new_factors: list[str] = []
        self._edits = 0
        state.project_left.connect(self._leave_project)
        state.edited.connect(self._follow)

    def set_open(self, is_open: bool) -> None:
        self.is_open = is_open
        self._follow()

    def edit(self, cells: Mapping[tuple[int, int], str]) -> None:
        """Change cells by row and column. If they are refused, they stay to be mended."""
        for (line, column), text in cells.items():
            self.rows[line][column] = text
        self._store()

    def paste(self, text: str, line: int, column: int) -> None:
        """Put a spreadsheet's block at a cell. One with headings is matched by its names."""
        block = [each or [""] for each in csv.reader(io.StringIO(text), delimiter="\t")]
        if not block:
            return
        if not {*map(column_key, block[0])}.isdisjoint(NAME_HEADINGS):
            self._take_sheet(lambda p: set_samples(p, rows_in(text, NAME_HEADINGS, "The block")))
        elif line + len(block) > len(self.rows):
            self._refuse("The block goes below the last sample: paste it higher, or fewer rows.")
        elif column + max(map(len, block)) > len(self.headings):
            self._refuse("The block goes past the last column: add its factors first.")
        else:
            self.edit(
                {
                    (line + down, column + across): cell
                    for down, cells in enumerate(block)
                    for across, cell in enumerate(cells)
                }
            )

    def add_factor(self, name: str) -> None:
        """Add a column, unless the project would refuse its heading."""
        if not (name := name.strip()):
            self._refuse("A factor needs a name, such as treatment.")
        elif name_key(name) in map(name_key, self.headings):
            self._refuse(f"There is a column {name!r} already.")
        else:
            try:
                samples_from([[*self.headings, name]], self._samples)
            except InputError as error:
                self._refuse(str(error))
                return
            self._new_factors.append(name)
            self.headings, self.rows = [*self.headings, name], [[*row, ""] for row in self.rows]
            self._say(Notice(f"Added {name}: type or paste its values."))

    def split(self, line: int) -> None:
        """Make each folder of a joined sample its own again. Their pumped volumes are unknown."""
        if not self._is_settled():
            return
        if len(folders := self._samples[line].folders) < 2:
            self._refuse("This sample is one folder: choose a row with several.")
            return
        cells = dict(zip(self.headings, self.rows[line], strict=True)) | {"pumped_ml": ""}
        self.rows[line : line + 1] = [
            list((cells | {"sample": each, "folder": each}).values()) for each in folders
        ]
        self._store()

    def load(self, sheet: Path) -> None:
        self._take_sheet(lambda project: import_samples(project, sheet))

    def save(self, path: Path) -> None:
        """Write the cells as they stand. The file dialog has asked before replacing a file."""
        table = pd.DataFrame(self.rows, columns=self.headings, dtype="str")

        def work() -> Notice:
            write_csv(table, path, overwrite=True)
            return Notice(f"Saved the table as {path}.")

        self._queue.submit(lambda: _outcome(work), self._say)

    def revert(self) -> None:
        """Give up the edits that were refused."""
        self.is_stored = True
        self._say(Notice())
        self._follow()

    def _store(self) -> None:
        cells = [self.headings, *map(list, self.rows)]
        self.is_stored = False
        self._change(lambda project: set_samples(project, cells))
        self.changed.emit()

    def _take_sheet(self, change: Callable[[Project], str]) -> None:
        if self._is_settled():
            self._change(change)

    def _is_settled(self) -> bool:
        if not self.is_stored:
            self._refuse("Some edits are not stored: mend them or press Revert first.")
        return self.is_stored

    def _change(self, change: Callable[[Project], str]) -> None:
        project = self._state.need_project()
        self._edits += 1
        edits = self._edits

        def done(notice: Notice) -> None:
            if not notice.is_error:
                self.stored.emit()
            if edits == self._edits:
                self.is_stored = self.is_stored or not notice.is_error
                self._say(notice)
                if not notice.is_error:
                    self._state.refresh()

        self._queue.submit(lambda: _outcome(lambda: Notice(change(project))), done)

    def _follow(self) -> None:
        project, edits = self._state.project, self._edits

        def show(samples: list[Sample]) -> None:
            if self.is_stored and edits == self._edits:
                table, self._samples = sample_table(samples), samples
                self._new_factors = [each for each in self._new_factors if each not in table]
                # Columns keep their places, so that none moves from under the cursor.
                wanted = [*table, *self._new_factors]
                self.headings = [*dict.fromkeys(n for n in self.headings + wanted if n in wanted)]
                self.rows = table.reindex(columns=self.headings, fill_value="").to_numpy().tolist()
                self.changed.emit()

        if self.is_open and self.is_stored and project is not None:
            self._queue.submit_latest(project.samples.all, show)

    def _leave_project(self) -> None:
        self._queue.drop_results()
        self.headings, self.rows, self._new_factors = [], [], []
        self.revert()

    def _refuse(self, sentence: str) -> None:
        self._say(Notice(sentence, is_error=True))

    def _say(self, notice: Notice) -> None:
        self.notice = notice
        self.changed.emit()


def _outcome(work: Callable[[], Notice]) -> Notice:
    """The window has a notice of its own, since it may hide the panel's."""
    try:
        return work()
    except Exception as error:
        return Notice(error_message(error), is_error=True)
