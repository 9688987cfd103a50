"""Edits as plain data, so that saving, undo and the history are one mechanism."""

import getpass
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from napari_holo3d.data.store.database import Database

EDITED = (
    "(label NOT NULL OR origin != 'detected'"
    " OR EXISTS (SELECT 1 FROM changes WHERE changes.object_id = objects.object_id))"
)
"""The condition on `objects` that marks people's work, which detecting again never drops."""


class Edit(NamedTuple):
    """What a person did, and to which objects."""

    action: str
    object_ids: list[str]


class History:
    """Applies a person's edits to the object table, and keeps each with its author and time."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def apply(self, action: str, values: Mapping[str, Mapping[str, Any]], author: str = "") -> None:
        """Set `{object_id: {column: value}}` as one step to undo, by the user or another author."""
        with self._database.transaction():
            if self._record(action, values, "undoable", author):
                self._database.execute("UPDATE edits SET state = 'final' WHERE state = 'redoable'")

    def undo(self) -> Edit | None:
        """Take back the latest edit, if there is one."""
        return self._replay("undo", "max", "old", "undoable", "redoable")

    def redo(self) -> Edit | None:
        """Make the latest undone edit again, if there is one."""
        return self._replay("redo", "min", "new", "redoable", "undoable")

    def finalise_placements(self, run_id: int) -> None:
        """Make a run's moves and refocusings final: their depths were for other optics."""
        self._database.execute(
            "UPDATE edits SET state = 'final' WHERE edit_id IN (SELECT edit_id FROM changes"
            " JOIN objects USING (object_id) WHERE field = 'crop_id' AND run_id = ?)",
            run_id,
        )

    def _replay(self, verb: str, pick: str, side: str, state: str, next_state: str) -> Edit | None:
        database = self._database
        with database.transaction():
            edit_id = database.value(f"SELECT {pick}(edit_id) FROM edits WHERE state = ?", state)
            if edit_id is None:
                return None
            action = database.value(
                "UPDATE edits SET state = ? WHERE edit_id = ? RETURNING action", next_state, edit_id
            )
            values: dict[str, dict[str, Any]] = {}
            for object_id, field, value in database.execute(
                f"SELECT object_id, field, {side} FROM changes WHERE edit_id = ?", edit_id
            ):
                values.setdefault(object_id, {})[field] = value
            self._record(f"{verb} {action}", values, "final")
        return Edit(action, list(values))

    def _record(
        self, action: str, values: Mapping[str, Mapping[str, Any]], state: str, author: str = ""
    ) -> bool:
        database = self._database
        changes = []
        for object_id, fields in values.items():
            for field, new in fields.items():
                # Field names come back from the file on undo, so they are quoted as identifiers.
                column = '"' + field.replace('"', '""') + '"'
                old = database.value(f"SELECT {column} FROM objects WHERE object_id = ?", object_id)
                if old != new:
                    database.execute(
                        f"UPDATE objects SET {column} = ? WHERE object_id = ?", new, object_id
                    )
                    changes.append((object_id, field, old, new))
        if changes:
            now = datetime.now(UTC).isoformat(timespec="milliseconds")
            author = author or getpass.getuser()
            edit_id = database.insert(
                "edits", {"action": action, "author": author, "time_utc": now, "state": state}
            )
            database.execute_many(
                "INSERT INTO changes VALUES (?, ?, ?, ?, ?)",
                ((edit_id, *change) for change in changes),
            )
        return bool(changes)
