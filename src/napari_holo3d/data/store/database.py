"""The project's SQLite file: its format version, its transactions and its errors."""

import json
import os
import shutil
import sqlite3
import tempfile
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_holo3d.data.files import writing
from napari_holo3d.data.store.backups import back_up
from napari_holo3d.data.store.migrations import FORMAT_VERSION, format_of, migrate
from napari_holo3d.errors import InputError

IN_LIST = "IN (SELECT value FROM json_each(?))"
"""Tests membership of a list of any length, which is bound with `as_list`."""

_APPLICATION_ID = int.from_bytes(b"Ho3D")
_BUSY_TIMEOUT_S = 15
# Few enough to stay in the processor's cache, and never to hold up a key.
_ROWS_A_PAGE = 2000
_LEAST_SQLITE = (3, 35)
_DAMAGED = "it is damaged, so bring back its latest backup with `holo3d restore`"
_REMEDIES = {
    "SQLITE_BUSY": "another program is holding it, so try again when that has finished",
    "SQLITE_FULL": "free some disk space and try again",
    "SQLITE_READONLY": "copy the project to a folder that you can write to",
    "SQLITE_CORRUPT": _DAMAGED,
    "SQLITE_NOTADB": _DAMAGED,
    "SQLITE_CANTOPEN": "check that its folder is still there and can be written to",
    "SQLITE_IOERR": "check that its disk is still there and has space",
}

# Ids come back from tables as NumPy integers, which SQLite would bind as bytes and never match.
sqlite3.register_adapter(np.int64, int)


def as_list(values: Iterable[Any]) -> str:
    """The parameter for `IN_LIST`."""
    return json.dumps(list(values))


def quoted(name: str) -> str:
    """A table's or a column's name for a statement. Some come from a project's own file."""
    return '"' + name.replace('"', '""') + '"'


class Database:
    """One connection that threads share. Every statement or transaction holds it briefly."""

    def __init__(self, path: Path, read_only: bool = False) -> None:
        self.path = path
        self._lock, self._resources = threading.RLock(), ExitStack()
        try:
            with self._using():
                self._connection = self._connected(path)
                self._check_format()
                if format_of(self._connection) < FORMAT_VERSION:
                    self._migrate(read_only)
                # The rollback journal is SQLite's default. WAL would be unsafe on a network share.
                self._connection.execute("PRAGMA foreign_keys = ON")
        except BaseException:
            self._resources.close()
            raise
        self._changes_backed_up: int | None = self._connection.total_changes

    @staticmethod
    @contextmanager
    def creating(path: Path) -> Iterator["Database"]:
        """A new database, which appears at `path` only when the block has filled it."""
        with writing(path) as partial, explaining(path):
            with closing(sqlite3.connect(partial)) as connection:
                # Crops leave half as much of these pages empty as of the usual ones.
                connection.execute("PRAGMA page_size = 2048")
                connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                migrate(connection)
            database = Database(partial)
            with database._resources:
                yield database

    def close(self) -> None:
        """Back up what has changed, and close."""
        with self._lock, self._resources:
            try:
                self.back_up()
            except (InputError, OSError) as error:
                # The work itself is on disk, so this must not hide the job's own outcome.
                warnings.warn(f"No backup was made: {error}", stacklevel=1)
            self._changes_backed_up = None

    def back_up(self) -> None:
        """Back up the people's work, if this connection has written since it last did."""
        if self._changes_backed_up is None or not self.path.exists():
            return
        if (changes := self._connection.total_changes) != self._changes_backed_up:
            with explaining(self.path):
                back_up(self.path)
            self._changes_backed_up = changes

    @contextmanager
    def irreversibly(self, action: str, frame_ids: Sequence[int] = ()) -> Iterator[None]:
        """Back up before a block that can't be undone. That backup then stays the latest.

        It holds all the objects of `frame_ids`, and is dropped if the block fails.
        """
        with self._using():
            backup = back_up(self.path, f"before {action}", frame_ids)
            changes, is_backed_up = self._connection.total_changes, self._changes_backed_up
            try:
                yield
            except BaseException:
                backup.unlink()
                if changes == is_backed_up:
                    self._changes_backed_up = self._connection.total_changes
                raise
            self._changes_backed_up = self._connection.total_changes

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the block is on disk when it ends, or none of it. Blocks may nest."""
        with self._using():
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield

    def execute(self, sql: str, *parameters: Any) -> list[Any]:
        """The rows that one statement gives."""
        with self._using():
            return self._connection.execute(sql, parameters).fetchall()

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self.transaction():
            self._connection.executemany(sql, rows)

    def value(self, sql: str, *parameters: Any) -> Any:
        """The first value of the first row, or None."""
        rows = self.execute(sql, *parameters)
        return rows[0][0] if rows else None

    def insert(self, table: str, values: Mapping[str, Any]) -> int:
        """Insert a row and give its row id."""
        names, marks = ", ".join(map(quoted, values)), ", ".join("?" * len(values))
        sql = f"INSERT INTO {table} ({names}) VALUES ({marks}) RETURNING rowid"
        return self.value(sql, *values.values())

    def update(self, table: str, row_id: int, values: Mapping[str, Any]) -> None:
        """Set some columns of a row."""
        if values:
            columns = ", ".join(f"{quoted(name)} = ?" for name in values)
            sql = f"UPDATE {quoted(table)} SET {columns} WHERE rowid = ?"
            self.execute(sql, *values.values(), row_id)

    def pieces(self, sql: str, *parameters: Any, paged: str = "") -> Iterator[Iterator[tuple]]:
        """A result in pieces, each as its columns.

        A statement that reads all of the table `paged` ends in two more parameters, for the least
        and the greatest row id. Other threads get their turn between such pages.
        """
        last = self.value(f"SELECT max(rowid) FROM {paged}") or 0 if paged else 0
        for first in range(0, last + 1, _ROWS_A_PAGE):
            page = (first, first + _ROWS_A_PAGE - 1) if paged else ()
            if rows := self.execute(sql, *parameters, *page):
                yield zip(*rows, strict=True)

    def records(self, sql: str, *parameters: Any) -> list[dict[str, Any]]:
        """The rows that one statement gives, each by its columns' names."""
        with self._using():
            cursor = self._connection.execute(sql, parameters)
            names = [column[0] for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in cursor]

    def table(self, sql: str, *parameters: Any) -> pd.DataFrame:
        with self._using():
            cursor = self._connection.execute(sql, parameters)
            names = [column[0] for column in cursor.description]
            return pd.DataFrame.from_records(cursor.fetchall(), columns=names)

    def typed_table(
        self, sql: str, *parameters: Any, types: Mapping[str, str], paged: str = ""
    ) -> pd.DataFrame:
        """`types` name every column, in order. Making them so is quicker than converting them."""
        parts = {name: [_piece((), kind)] for name, kind in types.items()}
        for piece in self.pieces(sql, *parameters, paged=paged):
            for (name, kind), values in zip(types.items(), piece, strict=True):
                parts[name].append(_piece(values, kind))
        columns = {
            name: _column(np.concatenate(parts.pop(name)), kind) for name, kind in types.items()
        }
        return pd.DataFrame(columns, copy=False)

    def _connected(self, path: Path) -> sqlite3.Connection:
        connection = sqlite3.connect(
            path, _BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
        )
        return self._resources.enter_context(closing(connection))

    def _migrate(self, read_only: bool) -> None:
        if not read_only and all(
            os.access(each, os.W_OK) for each in (self.path, self.path.parent)
        ):
            back_up(self.path, "before upgrading")
            migrate(self._connection)
        else:  # An archived project is read through an upgraded copy.
            scratch = self._resources.enter_context(tempfile.TemporaryDirectory())
            self._connection = self._connected(shutil.copyfile(self.path, Path(scratch, "copy")))
            migrate(self._connection)
            self._connection.execute("PRAGMA query_only = ON")

    def _check_format(self) -> None:
        if self.value("PRAGMA application_id") != _APPLICATION_ID:
            raise InputError(
                f"{self.path} is not a Holo3D project: choose another folder, or if it was one, "
                f"{_DAMAGED}."
            )
        if (version := self.value("PRAGMA user_version")) > FORMAT_VERSION:
            raise InputError(
                f"{self.path.parent} was saved by a newer napari-holo3d (format {version}): "
                "upgrade to open it."
            )

    @contextmanager
    def _using(self) -> Iterator[None]:
        with self._lock, explaining(self.path):
            yield


@contextmanager
def explaining(path: Path) -> Iterator[None]:
    """Turn the faults that a user can put right into a sentence about the database at `path`."""
    if sqlite3.sqlite_version_info < _LEAST_SQLITE:
        raise InputError(
            f"Projects need SQLite 3.35, but this Python has {sqlite3.sqlite_version}: use a newer "
            "Python, such as conda-forge's."
        )
    try:
        yield
    except sqlite3.DatabaseError as error:
        kind = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
        if kind not in _REMEDIES:
            raise
        raise InputError(f"{path} can't be used ({error}): {_REMEDIES[kind]}.") from error


def _piece(values: Sequence[Any], kind: str) -> NDArray[Any]:
    if kind != "str":
        # NaN stands for a missing number, until the whole column is made.
        return np.array(values, kind if kind in ("bool", "int64") else float)
    # SQLite gives every row its own copy of a class's or a file's name.
    first: dict[str | None, Any] = {None: np.nan}
    return np.array(list(map(first.setdefault, values, values)), object)


def _column(values: NDArray[Any], kind: str) -> Any:
    if kind in ("Int64", "boolean"):
        known = np.nan_to_num(values).astype(int if kind == "Int64" else bool)
        masked = pd.arrays.IntegerArray if kind == "Int64" else pd.arrays.BooleanArray
        return masked(known, np.isnan(values))
    return pd.array(values, kind, copy=False) if kind == "str" else values
