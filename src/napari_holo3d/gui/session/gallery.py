"""The whole project as one list: filtered, sorted, and with thumbnails made on demand."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from psygnal import Signal

from napari_holo3d.data.exchange.pictures import grey_picture, thumbnail
from napari_holo3d.data.store.project import Project
from napari_holo3d.errors import InputError
from napari_holo3d.gui.session.groups import Groups
from napari_holo3d.gui.session.labelling import Labelling
from napari_holo3d.gui.session.state import State

NO_LABEL = ""
MOST_SELECTED = 2000
FLAGS = {
    "Unsure": "unsure",
    "Disputed": "rival_label",
    "Unfamiliar": "unfamiliar",
    "No focus found": "focus_at_limit",
    "Cut by the crop": "cut_by_crop",
    "Cut by the edge": "cut_by_edge",
    "Unresolved": "unresolved",
}
_SORTED_BY_COLUMN = {
    "Uncertain first": ("confidence", 1),
    "Worst focus first": ("focus_quality", 1),
    "Largest first": ("diameter_um", -1),
    "Smallest first": ("diameter_um", 1),
}
_GUESSED_COLUMNS = ["prediction", "confidence", "prediction_stale"]
LIKENESS, REVIEW, GROUPS = "Like the selected", "Doubtful labels first", "In groups"
ORDERS = ("By frame", GROUPS, *_SORTED_BY_COLUMN, LIKENESS, REVIEW)

_THUMBNAILS_KEPT = 1500
_ROWS_A_READ = 5000


@dataclass(frozen=True)
class Query:
    """None lets anything through. `file` is a part of the file's name.

    `picked` are the objects behind a mark on a chart, which `about` describes.
    """

    label: str | None = None
    prediction: str | None = None
    flag: str | None = None
    file: str = ""
    diameters_um: tuple[float, float] = (0, 0)
    order: str = ORDERS[0]
    picked: frozenset[str] | None = None
    about: str = ""

    @property
    def columns(self) -> list[str]:
        """Those of the object table that its filters and its order take."""
        sorted_by, _ = _SORTED_BY_COLUMN.get(self.order, ("", 0))
        is_guessed = self.prediction is not None or sorted_by == "confidence"
        names = [
            "object_id",
            "diameter_um",
            "unresolved",
            sorted_by,
            *_GUESSED_COLUMNS * is_guessed,
        ]
        names += ["label" * (self.label is not None), "file" * bool(self.file)]
        return [*filter(None, dict.fromkeys([*names, FLAGS.get(self.flag or "", "")]))]

    def rows(self, table: pd.DataFrame) -> pd.DataFrame:
        # An object that is too small to measure sorts and filters as the smallest.
        table = table.assign(diameter_um=table.diameter_um.mask(table.unresolved, 0))
        keep, (least, most) = np.ones(len(table), bool), self.diameters_um
        for column, name in (("label", self.label), ("prediction", self.prediction)):
            if name is not None:
                keep &= table[column].fillna(NO_LABEL) == name
        if self.flag:
            flags = table[FLAGS[self.flag]]
            keep &= flags.notna() & flags.ne(False).fillna(False)
        if self.file:
            files = pd.Series(table.file.dropna().unique(), dtype="string")
            keep &= table.file.isin(files[files.str.contains(self.file, case=False, regex=False)])
        if least or most:
            keep &= table.diameter_um.between(least, most or np.inf)
        return table[np.asarray(keep, bool)]


class Gallery:
    """`ids` keep their places while you label, so that nothing moves from under the pointer."""

    listed = Signal()
    redrawn = Signal()
    picked = Signal()

    def __init__(self, state: State, labelling: Labelling) -> None:
        self._state, self._labelling, self._jobs = state, labelling, state.jobs
        self._lists, self._pictures = state.jobs.task_queue(), state.jobs.task_queue()
        self.query, self.channel, self.is_open = Query(), 0, False
        self.ids = pd.Index([])
        self._expected: str | None = None
        self._cells: OrderedDict[str, tuple[Any, NDArray[np.uint8]]] = OrderedDict()
        self._stale: set[str] = set()
        self._selecting = False
        self.groups = Groups(state, labelling, lambda: self.is_open)
        self._offered: Project | None = None
        self.groups.changed.connect(self._show_group)
        state.opened.connect(self.reload)
        state.project_left.connect(self.clear_pick)
        state.jobs.busy_changed.connect(self._reload_after_job)
        state.objects_changed.connect(self._outdate)
        state.selection_changed.connect(self._stop_leading)
        labelling.advice_changed.connect(self._outdate)

    def set_open(self, is_open: bool) -> None:
        if is_open != self.is_open:
            self.is_open, self._labelling.following = is_open, None
        self.reload()

    def set_channel(self, channel: int) -> None:
        self.channel = channel
        self._outdate()

    def ask(self, **changes: Any) -> None:
        """Groups take no filters: choosing them clears the filters, and a filter ends them."""
        query = replace(self.query, **changes)
        if changes.get("order") == GROUPS:
            query = Query(order=GROUPS)
        elif query.order == GROUPS and query != Query(order=GROUPS):
            query = replace(query, order=ORDERS[0])
        if "order" in changes or query != self.query:
            self._offered = self._state.project
        self.query = query
        self.reload()

    def pick(self, object_ids: Iterable[str], about: str) -> None:
        """List exactly these objects, so the other filters go."""
        order = ORDERS[0] if self.query.order == GROUPS else self.query.order
        self.query = Query(order=order, picked=frozenset(object_ids), about=about)
        self.picked.emit()
        self.reload()

    def clear_pick(self) -> None:
        self.ask(picked=None, about="")

    def reload(self) -> None:
        self._offer_groups()
        project, query, current = self._state.project, self.query, self._state.current
        if query.order in (LIKENESS, REVIEW) and self._labelling.assistant is None:
            self._jobs.report(InputError("That order needs Learn as I label: tick it under Label."))
            query = self.query = replace(query, order=ORDERS[0])
        if not self.is_open or project is None:
            self.groups.stop()
        elif query.order == GROUPS:
            self._lists.drop_results()
            self.groups.start()
        else:
            self.groups.stop()
            like = None if current is None else current.object_id
            self._lists.submit_latest(lambda: self._list(project, query, like), self._show)

    def select(self, places: Sequence[int], adding: bool = False) -> None:
        """Select by place in the list. Labelling then goes on through the list."""
        ids = self.ids[list(places[:MOST_SELECTED])].tolist()
        if len(places) > MOST_SELECTED:
            self._jobs.say(f"The first {MOST_SELECTED} are selected, which is the most at once.")
        self._labelling.following, self._selecting = self._after, True
        self._state.select(set(self._state.selection) ^ set(ids) if adding else ids)
        self._selecting = False

    def cell(self, object_id: str) -> tuple[Any, NDArray[np.uint8]] | None:
        """An object's row and thumbnail, once `fetch` has brought them."""
        return self._cells.get(object_id)

    def fetch(self, places: slice) -> None:
        """Make the thumbnails that are on screen."""
        wanted = [
            each for each in self.ids[places] if each not in self._cells or each in self._stale
        ]
        if wanted and (project := self._state.project) is not None:
            self._pictures.submit_latest(lambda: self._read_cells(project, wanted), self._keep)

    def _offer_groups(self) -> None:
        """A project with no labels starts in groups, unless the user has asked for a list."""
        state = self._state
        if self.is_open and state.object_count and self._offered is not state.project:
            self._offered = state.project
            if self.query in (Query(), Query(order=GROUPS)):
                is_new = state.counts[None] == state.object_count and not self._labelling.drawn
                self.query = Query(order=GROUPS) if is_new else Query()

    def _show_group(self) -> None:
        if self.groups.is_on and self.ids.tolist() != self.groups.ids:
            self._show(_indexed(self.groups.ids))

    def _list(self, project: Project, query: Query, like: str | None) -> pd.Index:
        scores = self._scores(query.order, like)
        among = query.picked if scores is None else scores.index
        ids = project.select(among, columns=["object_id"]).object_id
        ids = ids if query.picked is None else ids[ids.isin(query.picked)]
        if query == Query(picked=query.picked, about=query.about):
            return _indexed(ids)
        # In pieces, so that a label never waits long for the database.
        pieces = (
            project.select(ids[n : n + _ROWS_A_READ].tolist(), columns=query.columns)
            for n in range(0, len(ids) + 1, _ROWS_A_READ)
        )
        if "prediction" in query.columns:
            pieces = (self._labelling.with_guesses(piece) for piece in pieces)
        rows = pd.concat(map(query.rows, pieces), ignore_index=True)
        if query.order in _SORTED_BY_COLUMN:
            column, sign = _SORTED_BY_COLUMN[query.order]
            keys = sign * rows[column].astype(float)
        elif scores is not None:
            keys = -rows.object_id.map(scores)
        else:
            return _indexed(rows.object_id)
        return _indexed(rows.object_id[keys.sort_values(kind="stable").index])

    def _scores(self, order: str, like: str | None) -> pd.Series | None:
        """By object id, for the orders that the learner gives."""
        if order not in (LIKENESS, REVIEW) or (assistant := self._labelling.assistant) is None:
            return None
        if order == REVIEW:
            return assistant.review()
        if like is None:
            raise InputError("No one object is selected: click one to find those like it.")
        scores = assistant.likeness(like)
        if len(scores) < self._state.object_count:
            note = f"These are the {len(scores):,} objects that the learner has looked at."
            self._jobs.post(lambda: self._jobs.say(note))
        return scores

    def _read_cells(self, project: Project, ids: list[str]) -> dict[str, Any]:
        rows = self._labelling.with_guesses(project.select(ids))
        cells = dict.fromkeys(ids)  # None for one that has been deleted.
        for row in rows.itertuples():
            crop = project.crops.of(row.object_id)
            tile = thumbnail(crop.clean_image, self.channel, crop.outline)
            cells[row.object_id] = row, grey_picture(tile)
        return cells

    def _keep(self, cells: dict[str, Any]) -> None:
        self._stale -= cells.keys()
        self._cells.update(cells)
        while len(self._cells) > _THUMBNAILS_KEPT:
            self._cells.popitem(last=False)
        self.redrawn.emit()

    def _show(self, ids: pd.Index) -> None:
        self.ids, self._stale = ids, set(self._cells)
        self.listed.emit()

    def _after(self, object_ids: list[str]) -> str | None:
        place = self.ids.get_indexer(object_ids).max(initial=-1) + 1
        self._expected = self.ids[place] if place < len(self.ids) else None
        return self._expected

    def _stop_leading(self) -> None:
        """A click in the viewer hands the order back."""
        if not (self._selecting or self.groups.is_on or self._state.selection == [self._expected]):
            self._labelling.following = None

    def _outdate(self) -> None:
        self._stale = set(self._cells)
        self.redrawn.emit()

    def _reload_after_job(self) -> None:
        if not self._jobs.busy:
            self.reload()


def _indexed(ids: Sequence[str]) -> pd.Index:
    """With its look-up table built, here and not at the first click."""
    index = pd.Index(ids, object)
    index.get_indexer(index[:1])
    return index
