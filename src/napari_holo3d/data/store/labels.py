"""What people have said of objects. Each call is one step to undo, and on disk when it returns."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from napari_holo3d.data.store.classes import ClassStore
from napari_holo3d.data.store.database import Database, as_list
from napari_holo3d.data.store.history import History
from napari_holo3d.errors import InputError

Ids = str | Iterable[str]

_WAITING = "label IS NULL AND NOT unsure AND NOT deleted"


class LabelStore:
    """`Project.labels`: what people have said of objects. Each change is one step to undo.

    Examples
    --------
    >>> first, second = project.object_ids()[:2]
    >>> project.labels.set_cell_count(first, 3)
    >>> project.labels.history(first).label.iloc[-1]
    '4TRC'
    >>> project.labels.set_unsure(second)
    >>> second in set(project.labels.sure().object_id)
    False
    """

    def __init__(self, database: Database, history: History, classes: ClassStore) -> None:
        self._database, self._history, self._classes = database, history, classes

    def set(self, labels: Mapping[str, str | None]) -> None:
        """Give each object its label, or clear it with None.

        Parameters
        ----------
        labels : mapping of str to str or None
            A class's name for each object id.

        Raises
        ------
        InputError
            If the project has no such object or class.
        """
        names = {text: text and self._classes.named(text) for text in {*labels.values()}}
        fresh = {"unsure": False, "cell_count": None, "rival_label": None}
        self.edit(
            "label", {key: {"label": names[text] or None} | fresh for key, text in labels.items()}
        )

    def set_cell_count(self, object_ids: Ids, cells: int) -> None:
        """Give objects their exact number of cells, and the class that is nearest to it.

        Parameters
        ----------
        object_ids : str or iterable of str
            One id, or many, from `Project.objects`.
        cells : int
            The cells in each object, from 1 up.

        Raises
        ------
        InputError
            If an object is unknown, the count is below 1, or no class has cells.
        """
        values = {"label": self._classes.nearest(cells), "cell_count": int(cells), "unsure": False}
        self.edit("count", each_of(object_ids, values | {"rival_label": None}))

    def set_unsure(self, object_ids: Ids) -> None:
        """Keep objects out of training and evaluation, until they are labelled again.

        Parameters
        ----------
        object_ids : str or iterable of str
            One id, or many, from `Project.objects`.

        Raises
        ------
        InputError
            If the project has no such object.
        """
        self.edit("unsure", each_of(object_ids, {"unsure": True}))

    def edit(self, action: str, values: Mapping[str, Mapping[str, Any]], author: str = "") -> None:
        with self._database.transaction():
            unknown = self._database.value(
                "SELECT value FROM json_each(?) WHERE NOT EXISTS"
                " (SELECT 1 FROM objects WHERE object_id = value AND NOT deleted)",
                as_list(values),
            )
            if unknown is not None:
                raise InputError(f"The project has no object {unknown!r}: take ids from its table.")
            self._history.apply(action, values, author)

    def counts(self) -> dict[str | None, int]:
        """Count the objects under each label.

        Returns
        -------
        dict of str or None to int
            By class, with the unlabelled under None.
        """
        database, sql = self._database, "SELECT count(*) FROM objects WHERE "
        counts: dict[str | None, int] = {
            each.name: database.value(sql + "label = ? AND deleted = 0", each.name)
            for each in self._classes.all()
        }
        # Most objects have no label, and SQLite counts a whole table by its pages.
        unlabelled = database.value(
            f"SELECT (SELECT count(*) FROM objects) - ({sql} label >= '')"
            f" - ({sql} label IS NULL AND deleted > 0)"
        )
        return counts | {None: unlabelled}

    def sure(self) -> pd.DataFrame:
        """List the labels that may train a model.

        Returns
        -------
        DataFrame
            `object_id` and `label`, in the order that they were made.
        """
        return self._database.table(
            "SELECT object_id, label FROM objects"
            " WHERE deleted = 0 AND label NOT NULL AND NOT unsure ORDER BY"
            " (SELECT max(edit_id) FROM changes WHERE changes.object_id = objects.object_id), rowid"
        )

    def first_sure(self, name: str, count: int) -> list[str]:
        """The ids of the first few objects that surely have a label."""
        sql = "SELECT object_id FROM objects WHERE label = ? AND deleted = 0 AND NOT unsure LIMIT ?"
        return [object_id for (object_id,) in self._database.execute(sql, name, count)]

    def mark_drawn(self, ranks: Mapping[str, float]) -> None:
        """Record objects as drawn at random. It is no edit: nobody judged these objects."""
        if ranks:
            self._database.execute_many(
                "UPDATE objects SET random_rank = ?2 WHERE object_id = ?1", ranks.items()
            )

    def has_drawn(self) -> bool:
        """Whether a random sample has been begun."""
        return bool(
            self._database.value("SELECT 1 FROM objects WHERE random_rank NOT NULL LIMIT 1")
        )

    def judged_or_drawn(self) -> pd.DataFrame:
        """By object id: `random_rank`, whether it is `judged` and `sure`, and its `first_edit`."""
        types = {"object_id": "str", "random_rank": "float64", "judged": "bool", "sure": "bool"}
        return self._database.typed_table(
            "SELECT object_id, random_rank, label NOT NULL OR unsure AS judged,"
            " label NOT NULL AND NOT unsure AS sure, (SELECT min(edit_id) FROM changes AS c"
            " WHERE c.object_id = o.object_id AND field IN ('label', 'unsure')) AS first_edit"
            " FROM objects AS o WHERE NOT deleted AND (judged OR random_rank NOT NULL)"
            # These have indexes, which spare reading all the other objects.
            " AND object_id IN (SELECT object_id FROM changes"
            " UNION SELECT object_id FROM objects WHERE label > ''"
            " UNION SELECT object_id FROM objects WHERE random_rank NOT NULL)",
            types=types | {"first_edit": "float64"},
        ).set_index("object_id")

    def history(self, object_id: str | None = None) -> pd.DataFrame:
        """List every change of label, made here or in a project that was merged.

        Parameters
        ----------
        object_id : str, optional
            For this object alone.

        Returns
        -------
        DataFrame
            `object_id`, `label`, `action`, `author` and `time_utc`, oldest first.
        """
        return self._database.table(
            "SELECT object_id, new AS label, action, author, time_utc FROM judgements"
            f" WHERE field = 'label' AND {'object_id = ?' if object_id else '? IS NULL'}"
            " ORDER BY edit_id, time_utc",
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
