"""Edits as plain data, so that saving, undo and the history are one mechanism."""

import getpass
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from napari_holo3d.data.store.database import Database, quoted

EDITED = (
    "(label NOT NULL OR origin != 'detected'"
    " OR EXISTS (SELECT 1 FROM changes WHERE changes.object_id = objects.object_id))"
)
"""The condition on `objects` that marks people's work, which detecting again never drops."""


UNUSED_CROPS = (
    "DELETE FROM crops WHERE crop_id NOT IN (SELECT crop_id FROM objects"
    " UNION SELECT old FROM changes WHERE field = 'crop_id'"
    " UNION SELECT new FROM changes WHERE field = 'crop_id')"
)
"""Deletes the crops that no object has, and that no undo could bring back."""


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
            if changes := self._set(values):
                self._keep(self.start(action, author), changes)

    def start(self, action: str, author: str = "") -> int:
        """Begin a step to undo, for `extend` to fill."""
        self._database.execute("UPDATE edits SET state = 'final' WHERE state = 'redoable'")
        return self._add_edit(action, "undoable", author)

    def extend(self, edit_id: int, values: Mapping[str, Mapping[str, Any]]) -> None:
        self._keep(edit_id, self._set(values))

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
            if changes := self._set(values):
                self._keep(self._add_edit(f"{verb} {action}", "final"), changes)
        return Edit(action, list(values))

    def _set(self, values: Mapping[str, Mapping[str, Any]]) -> list[tuple[Any, ...]]:
        """Write the values, and give `object_id, field, old, new` for those that differed."""
        database, changes = self._database, []
        for object_id, fields in values.items():
            for field, new in fields.items():
                column = quoted(field)
                old = database.value(f"SELECT {column} FROM objects WHERE object_id = ?", object_id)
                if old != new:
                    database.execute(
                        f"UPDATE objects SET {column} = ? WHERE object_id = ?", new, object_id
                    )
                    changes.append((object_id, field, old, new))
        return changes

    def _add_edit(self, action: str, state: str, author: str = "") -> int:
        now = datetime.now(UTC).isoformat(timespec="microseconds")
        row = {"action": action, "author": author or getpass.getuser(), "time_utc": now}
        return self._database.insert("edits", row | {"state": state})

    def _keep(self, edit_id: int, changes: list[tuple[Any, ...]]) -> None:
        self._database.execute_many(
            "INSERT INTO changes VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET new = ?5",
            ((edit_id, *change) for change in changes),
        )
