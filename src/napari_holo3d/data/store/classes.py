"""A project's classes, which can be added, renamed, merged, recoloured and deleted."""

import colorsys
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_holo3d.data.store.database import IN_LIST, Database, as_list
from napari_holo3d.errors import InputError, Note
from napari_holo3d.specs import DEFAULT_CLASSES, ObjectClass
from napari_holo3d.wording import counted

UNCLASSIFIED, TOTAL = "unclassified", "total"

_HUE_STEP = 0.382  # the golden angle keeps any number of colours apart


def colour_at(place: int) -> str:
    """A colour for the class at this place in the list."""
    rgb = colorsys.hsv_to_rgb(place * _HUE_STEP % 1, 0.65, 255)
    return "#" + bytes(map(round, rgb)).hex()


def name_key(name: str) -> str:
    """What all spellings of a name share, whatever their letter case or Unicode form."""
    return _tidy(unicodedata.normalize("NFD", name).casefold())


def check_class_names(names: Iterable[str]) -> None:
    """Refuse the names of a summary's own rows, under which a count would be lost."""
    for name in names:
        if name_key(name) in (UNCLASSIFIED, TOTAL):
            raise InputError(f"{name!r} is a row of every summary: give the class another name.")


def checked_cells(text: str) -> int:
    """A class's number of cells, as typed."""
    if not (whole := re.fullmatch(r"(\d{1,6})(\.0)?", text.strip(), re.ASCII)):
        raise InputError(f"A class has a whole number of cells, from 0 up, not {text!r}.")
    return int(whole[1])


def parse_classes(entries: Iterable[str]) -> dict[str, int | None]:
    """Typed classes, such as `Chlorella` or `Scenedesmus=4`, with any cells that are given."""
    classes: dict[str, int | None] = {}
    for entry in filter(str.strip, entries):
        name, sign, cells = entry.rpartition("=")
        classes[_tidy(name or entry)] = checked_cells(cells) if sign and name else None
    if not classes:
        raise InputError("Name the classes, such as: Chlorella, Scenedesmus=4, debris=0.")
    return classes


def _new_class(name: str, cells: int | None, place: int) -> ObjectClass:
    """Unless its cells are given it has one, or as many as a default class of its name."""
    usual = {name_key(each.name): each.cells for each in DEFAULT_CLASSES}.get(name_key(name), 1)
    return ObjectClass(_tidy(name), usual if cells is None else cells, colour_at(place))


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())


class ClassStore:
    """`Project.class_list`: the classes, which can be added, renamed and merged.

    Examples
    --------
    >>> project.class_list.add("Chlorella", cells=1)
    >>> project.class_list.merge("SP", into="debris")
    >>> project.class_list.rename("debris", "other")
    >>> [each.name for each in project.class_list.all()][-2:]
    ['other', 'Chlorella']
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> tuple[ObjectClass, ...]:
        """List the classes.

        Returns
        -------
        tuple of ObjectClass
            In order, each with its `name`, `cells` and `colour`.
        """
        rows = self._database.execute("SELECT name, cells, colour FROM classes ORDER BY position")
        return tuple(ObjectClass(*row) for row in rows)

    def set(self, classes: Sequence[ObjectClass]) -> None:
        """Replace the list. A class that has been a label can't be left out: merge or delete it.

        Parameters
        ----------
        classes : sequence of ObjectClass
            In their new order.

        Raises
        ------
        InputError
            If a name is empty, repeated or reserved, or a class in use is left out.
        """
        names = [each.name for each in classes]
        if not all(map(str.strip, names)) or len(set(map(name_key, names))) < len(names):
            raise InputError("Each class needs a name of its own.")
        check_class_names(set(names) - {each.name for each in self.all()})
        with self._database.transaction():
            if lost := self.in_use().difference(names):
                raise InputError(
                    f"Objects have been labelled {min(lost)!r}: keep it, merge it or delete it."
                )
            self._database.execute(f"DELETE FROM classes WHERE name NOT {IN_LIST}", as_list(names))
            self._database.execute(
                f"DELETE FROM former_names WHERE former {IN_LIST}", as_list(names)
            )
            self._database.execute_many(
                "INSERT INTO classes (position, name, cells, colour) VALUES (?1, ?2, ?3, ?4)"
                " ON CONFLICT DO UPDATE SET position = ?1, cells = ?3, colour = ?4",
                ((position, *astuple(each)) for position, each in enumerate(classes)),
            )

    def table(self) -> pd.DataFrame:
        """A row a class: its name, cells and number of labels."""
        sql = (
            'SELECT name AS "class", cells, (SELECT count(*) FROM objects'
            " WHERE label = name AND deleted = 0) AS labels FROM classes ORDER BY position"
        )
        return self._database.table(sql)

    def set_named(self, cells: Mapping[str, int | None], keep_others: bool = False) -> None:
        """`set` by names. A class that is here keeps its colour, and its cells unless given."""
        present = {name_key(each.name): each for each in self.all()}
        classes = dict(present) if keep_others else {}
        for name, count in cells.items():
            new = present.get(key := name_key(name)) or _new_class(name, count, len(classes))
            classes[key] = new if count is None else replace(new, cells=count)
        self.set(list(classes.values()))

    def add(self, name: str, cells: int | None = None) -> None:
        """Add a class at the end of the list.

        Parameters
        ----------
        name : str
            Any but `total` and `unclassified`, which are rows of a summary.
        cells : int, optional
            The cells in one such object. By default 1, but 0 for `debris`.

        Raises
        ------
        InputError
            If the name is empty, taken or reserved.
        """
        classes = self.all()
        self.set([*classes, _new_class(name, cells, len(classes))])

    def admit(self, cells: Mapping[str, int | None]) -> list[str]:
        """Add a class for each of these names that has none, and say what changed.

        Wholly other names replace the default classes, if those have never been labels.
        """
        known, first = (
            self._present_names(),
            {name_key(name): name for name in reversed(list(cells))},
        )
        given = {name: cells[name] for name in reversed(first.values())}
        if not (new := {n: count for n, count in given.items() if name_key(n) not in known}):
            return []
        keep = len(new) < len(given) or self.all() != DEFAULT_CLASSES or bool(self.in_use())
        self.set_named(new, keep_others=keep)
        names = ", ".join(map(_tidy, new))
        notes = [f"The project's classes {'now include' if keep else 'are now'} {names}."]
        if None in new.values():
            text = "A new class has one cell: set its number if it has more, or none."
            notes.append(Note(text, action="edit_classes"))
        return notes

    def delete(self, name: str, clear_labels: bool = False) -> None:
        """Remove a class for good. It backs up first.

        Parameters
        ----------
        name : str
            The class.
        clear_labels : bool, default False
            Whether objects with this label may lose it.

        Raises
        ------
        InputError
            If it is no class, the only one, or a label that may not be cleared.
        """
        database, name = self._database, self.named(name)
        if len(self.all()) == 1:
            raise InputError("A project needs a class: add another before you delete this one.")
        if (labels := self.table().set_index("class").labels[name]) and not clear_labels:
            raise InputError(
                f"{name!r} is the label of {counted(labels, 'object')}: merge it into another "
                "class, or allow those labels to be cleared.",
                "clear_labels",
            )
        with database.irreversibly("deleting a class"), database.transaction():
            database.execute(
                "UPDATE objects SET label = NULL, cell_count = NULL WHERE label = ?", name
            )
            database.execute("DELETE FROM former_names WHERE name = ?", name)
            self._relabel_history(name, None)
            database.execute("DELETE FROM classes WHERE name = ?", name)

    def rename(self, name: str, new_name: str) -> None:
        """Rename a class. Labels, history, and the predictions of old and new models all follow.

        Parameters
        ----------
        name, new_name : str
            As it is, and as it will be.

        Raises
        ------
        InputError
            If there is no such class, or the new name is empty, taken or reserved.
        """
        with self._database.transaction():
            name, new_name = self.named(name), _tidy(new_name)
            others = {name_key(each.name) for each in self.all() if each.name != name}
            if not new_name or name_key(new_name) in others:
                raise InputError("Each class needs a name of its own: to join two, merge them.")
            check_class_names([new_name])
            self._database.execute("UPDATE classes SET name = ? WHERE name = ?", new_name, name)
            self._retire(name, new_name)

    def merge(self, name: str, into: str) -> None:
        """Make one class part of another, for good. It backs up first.

        Parameters
        ----------
        name, into : str
            The class that goes, and the one that takes its objects.

        Raises
        ------
        InputError
            If either is not a class.
        """
        with self._database.irreversibly("merging classes"), self._database.transaction():
            name, into = self.named(name), self.named(into)
            if name != into:
                self._database.execute("UPDATE objects SET label = ? WHERE label = ?", into, name)
                self._retire(name, into)
                self._database.execute("DELETE FROM classes WHERE name = ?", name)

    def under_present_names(
        self, names: Sequence[str], probabilities: NDArray[np.floating]
    ) -> tuple[list[str], NDArray[np.floating]]:
        """A model's classes and probabilities, after the renaming and merging since it was made."""
        present = self._present_names()
        renamed = [present.get(name_key(name), name) for name in names]
        distinct = list(dict.fromkeys(renamed))
        return distinct, probabilities @ (np.array(renamed)[:, None] == distinct)

    def named(self, text: str) -> str:
        """The class that a name stands for, or once did, in any letter case."""
        # Older projects may hold two spellings as two classes, which must stay apart to be merged.
        if self._database.value("SELECT 1 FROM classes WHERE name = ?", str(text)):
            return str(text)
        if (name := self._present_names().get(name_key(str(text)))) is None:
            names = ", ".join(each.name for each in self.all())
            raise InputError(f"{text!r} is not a class here: use one of {names}.")
        return name

    def nearest(self, cells: int) -> str:
        """The class whose number of cells is nearest by ratio, so that 3 goes to 4 and not to 2."""
        celled = [each for each in self.all() if each.cells]
        if not celled or cells < 1 or cells % 1:
            raise InputError(
                "A cell count is a whole number from 1 up, for classes that have cells."
            )
        return min(celled, key=lambda each: abs(math.log(each.cells / cells))).name

    def in_use(self) -> frozenset[str]:
        """The classes that are labels now, or that undo could bring back."""
        rows = self._database.execute(
            "SELECT DISTINCT new FROM changes WHERE field = 'label' AND new NOT NULL"
        )
        return frozenset(name for (name,) in rows)

    def _present_names(self) -> dict[str, str]:
        """By the key of each name that a class has or has had."""
        former = self._database.execute("SELECT former, name FROM former_names")
        pairs = [*former, *((each.name, each.name) for each in self.all())]
        return {name_key(old): name for old, name in pairs}

    def _retire(self, name: str, successor: str) -> None:
        self._relabel_history(name, successor)
        for sql in (
            "UPDATE comparisons SET own = ?2 WHERE own = ?1",
            "UPDATE comparisons SET other = ?2 WHERE other = ?1",
            "UPDATE predictions SET prediction = ?2 WHERE prediction = ?1",
            "UPDATE former_names SET name = ?2 WHERE name = ?1",
            "INSERT OR REPLACE INTO former_names VALUES (?1, ?2)",
            "DELETE FROM former_names WHERE former = ?2 AND ?1 NOT NULL",
        ):
            self._database.execute(sql, name, successor)

    def _relabel_history(self, name: str, successor: str | None) -> None:
        for sql in (
            "UPDATE changes SET old = ?2 WHERE field = 'label' AND old = ?1",
            "UPDATE changes SET new = ?2 WHERE field = 'label' AND new = ?1",
            "UPDATE merged_changes SET new = ?2 WHERE field = 'label' AND new = ?1",
            "UPDATE objects SET rival_label = ?2 WHERE rival_label = ?1",
        ):
            self._database.execute(sql, name, successor)
