"""What people have said of objects. Each call is one step to undo, and on disk when it returns."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from napari_holo3d.data.classes import ClassStore
from napari_holo3d.data.database import Database, as_list
from napari_holo3d.data.history import History
from napari_holo3d.errors import InputError

Ids = str | Iterable[str]

_WAITING = "label IS NULL AND NOT unsure AND NOT deleted"


def is_set_aside(object_id: str) -> bool:
    """A random eighth of all objects. Learning while labelling never trains on them."""
    return object_id[-1] in "01"


class LabelStore:
    """`Project.labels`."""

    def __init__(self, database: Database, history: History, classes: ClassStore) -> None:
        self._database, self._history, self._classes = database, history, classes

    def set(self, labels: Mapping[str, str | None], picked: bool = False) -> None:
        """Give each object its label, or clear it with None.

        `picked` says that they were chosen for how they looked, and so are no random sample.
        """
        names = {text: text and self._classes.named(text) for text in {*labels.values()}}
        fresh = {"unsure": False, "cell_count": None, "picked": picked}
        self.edit(
            "label", {key: {"label": names[text] or None} | fresh for key, text in labels.items()}
        )

    def set_cell_count(self, object_ids: Ids, cells: int, picked: bool = False) -> None:
        """Give objects their exact number of cells, and the class that is nearest to it."""
        values = {"label": self._classes.nearest(cells), "cell_count": int(cells), "picked": picked}
        self.edit("count", each_of(object_ids, values | {"unsure": False}))

    def set_unsure(self, object_ids: Ids) -> None:
        """Keep objects out of training and evaluation, until they are labelled again."""
        self.edit("unsure", each_of(object_ids, {"unsure": True}))

    def edit(self, action: str, values: Mapping[str, Mapping[str, Any]]) -> None:
        with self._database.transaction():
            unknown = self._database.value(
                "SELECT value FROM json_each(?) WHERE NOT EXISTS"
                " (SELECT 1 FROM objects WHERE object_id = value AND NOT deleted)",
                as_list(values),
            )
            if unknown is not None:
                raise InputError(f"The project has no object {unknown!r}: take ids from its table.")
            self._history.apply(action, values)

    def counts(self) -> dict[str | None, int]:
        """The number of objects in each class, and under None the unlabelled."""
        names = [*(each.name for each in self._classes.all()), None]
        sql = "SELECT count(*) FROM objects WHERE deleted = 0 AND label IS ?"
        return {name: self._database.value(sql, name) for name in names}

    def sure(self) -> pd.DataFrame:
        """`object_id, label, picked` of the labels that may train, in the order they were made."""
        return self._database.table(
            "SELECT object_id, label, picked FROM objects"
            " WHERE deleted = 0 AND label NOT NULL AND NOT unsure ORDER BY"
            " (SELECT max(edit_id) FROM changes WHERE changes.object_id = objects.object_id), rowid"
        )

    def waiting(self) -> frozenset[str]:
        """The objects that nobody has judged."""
        sql = f"SELECT json_group_array(object_id) FROM objects WHERE {_WAITING}"
        return frozenset(json.loads(self._database.value(sql)))

    def history(self, object_id: str | None = None) -> pd.DataFrame:
        """`object_id, label, action, author, time_utc` of every change of label, oldest first."""
        return self._database.table(
            "SELECT object_id, new AS label, action, author, time_utc FROM changes"
            " JOIN edits USING (edit_id) WHERE field = 'label'"
            f" AND {'object_id = ?' if object_id else '? IS NULL'} ORDER BY edit_id",
            object_id,
        )

    def next_waiting(self, after: str | None = None) -> str | None:
        """The next object with no label, by frame, then among imports, then round again."""
        places = self._database.execute(
            "SELECT o.rowid, frame_id, number FROM objects AS o LEFT JOIN frames USING (frame_id)"
            " WHERE object_id = ?",
            after,
        )
        row, frame_id, number = places[0] if places else (2**62, None, None)
        within = (
            f"SELECT object_id FROM objects INDEXED BY objects_by_frame WHERE frame_id IS ?"
            f" AND rowid > ? AND {_WAITING} ORDER BY rowid LIMIT 1"
        )
        onward = (
            "SELECT object_id FROM frames CROSS JOIN objects AS o INDEXED BY objects_by_frame"
            f" USING (frame_id) WHERE number > ? AND {_WAITING} ORDER BY number, o.rowid LIMIT 1"
        )
        later = [] if frame_id is None else [(onward, number), (within, None, 0)]
        for sql, *values in [(within, frame_id, row), *later, (onward, -1), (within, None, 0)]:
            if found := self._database.value(str(sql), *values):
                return found
        return None


def each_of(object_ids: Ids, value: Any) -> dict[str, Any]:
    """The same value for one id, or for each of many."""
    return dict.fromkeys(
        [object_ids] if isinstance(object_ids, str) else map(str, object_ids), value
    )
