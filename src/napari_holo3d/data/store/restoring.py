"""A project made again from a backup, and from what can still be read of the file it replaces."""

import shutil
import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from napari_holo3d.data.files import DATABASE_NAME, writing
from napari_holo3d.data.store.backups import BACKUP_FOLDER, PIXEL_TABLES, PIXELS_NAME, backups_of
from napari_holo3d.data.store.crops.encoding import is_intact
from napari_holo3d.data.store.database import explaining
from napari_holo3d.data.store.migrations import migrate
from napari_holo3d.errors import InputError

# What a later merge brought is not taken back.
_MISSING = (
    "frame_id = ?1 AND object_id NOT IN (SELECT object_id FROM main.objects)"
    " AND (merge_id IS NULL OR merge_id IN (SELECT merge_id FROM main.merges))"
)
_THEIR_CROPS = f"crop_id IN (SELECT crop_id FROM old.objects WHERE {_MISSING})"
_SALVAGED = {
    **dict.fromkeys([*PIXEL_TABLES.values(), *PIXEL_TABLES], _THEIR_CROPS),
    "predictions": f"object_id IN (SELECT object_id FROM old.objects WHERE {_MISSING})",
    "objects": _MISSING,
}


class Restored(NamedTuple):
    """The backup that was used, where the replaced file is, and the frames to search again."""

    backup: Path
    replaced: Path | None
    frames_to_search: int


def restore(database: Path, name: str | None = None) -> Restored:
    """Bring back the latest backup, or a named one. The file that it replaces is kept."""
    backups = [each for each in backups_of(database) if name in (None, each.name, each.stem)]
    if not backups:
        raise InputError(
            f"{database.parent} has no backup{f' named {name}' if name else ''}: check the name "
            f"against its {BACKUP_FOLDER} folder."
        )
    backup, replaced = backups[-1], None
    with writing(database.with_suffix(".restored"), overwrite=True) as partial, explaining(backup):
        shutil.copyfile(backup, partial)
        with closing(sqlite3.connect(partial, isolation_level=None)) as connection:
            migrate(connection)
            connection.execute("ATTACH ? AS shared", [str(backup.with_name(PIXELS_NAME))])
            for pixels, crops in PIXEL_TABLES.items():
                connection.execute(
                    f"INSERT INTO {pixels} SELECT crop_id, pixels"
                    f" FROM {crops} LEFT JOIN shared.pixels USING (digest) WHERE digest != 0"
                )
            unsearched = _salvage(connection, database)
    if database.exists():
        when = f"{datetime.now(UTC):%Y-%m-%dT%H%M%S.%fZ}"
        replaced = backup.with_name(f"{when}-replaced") / DATABASE_NAME
        replaced.parent.mkdir()
        # A journal that was left behind belongs to the old file, and would corrupt the new one.
        for path in database.parent.glob(f"{DATABASE_NAME}*"):
            path.replace(replaced.with_name(path.name))
    database.with_suffix(".restored").replace(database)
    return Restored(backup, replaced, unsearched)


def _salvage(connection: sqlite3.Connection, database: Path) -> int:
    """Take back the detections of each frame that is whole. Gives the number of those left."""
    searched = connection.execute(
        "UPDATE frames SET status = 'pending' WHERE status = 'done' RETURNING frame_id"
    ).fetchall()
    connection.create_function("is_intact", 2, is_intact)
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA synchronous = OFF")
    connection.execute("PRAGMA writable_schema = ON")  # SQLite then reads a file that is cut short.
    with suppress(sqlite3.DatabaseError):
        connection.execute("ATTACH ? AS old", [str(database) if database.exists() else ":memory:"])
        with suppress(sqlite3.DatabaseError):
            connection.execute("INSERT OR IGNORE INTO main.models SELECT * FROM old.models")
        for frame in searched:
            with suppress(sqlite3.DatabaseError), connection:
                _salvage_frame(connection, frame)
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("UPDATE main.frames SET search_key = NULL WHERE status != 'done'")
    (done,) = connection.execute(
        "SELECT count(*) FROM main.frames WHERE status = 'done'"
    ).fetchone()
    return len(searched) - done


def _salvage_frame(connection: sqlite3.Connection, frame: tuple[int]) -> None:
    connection.execute("BEGIN")
    connection.execute("PRAGMA defer_foreign_keys = ON")
    undamaged = " AND ".join(
        f"NOT EXISTS (SELECT 1 FROM old.{crops} LEFT JOIN old.{pixels} USING (crop_id)"
        f" WHERE {_THEIR_CROPS} AND NOT is_intact(pixels, digest))"
        for pixels, crops in PIXEL_TABLES.items()
    )
    is_whole = connection.execute(
        "SELECT 1 FROM main.frames JOIN old.frames USING (frame_id, search_key, digest, run_id)"
        f" WHERE frame_id = ?1 AND old.frames.status = 'done' AND {undamaged}",
        frame,
    ).fetchall()
    if is_whole:
        for table, rows in _SALVAGED.items():
            sql = f"INSERT INTO main.{table} SELECT * FROM old.{table} WHERE {rows}"
            connection.execute(sql, frame)
        connection.execute("UPDATE main.frames SET status = 'done' WHERE frame_id = ?", frame)
