"""Backups of people's work: a project without the detections that nobody has touched.

Each backup is a small SQLite file. Their crops' pixels are kept once, in a file that they share.
"""

import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from napari_holo3d.data.files import writing

BACKUP_FOLDER = "backups"
PIXELS_NAME = "crops.sqlite"
# Each table of pixels, and the table that has their digests.
PIXEL_TABLES = {"crop_pixels": "crops", "clean_pixels": "clean_crops"}

_KEPT_OF_EACH_KIND = 5
_BUSY_TIMEOUT_S = 15
_SUFFIX = ".backup"
# The rows to keep of the tables that grow with a recording, in the order that they are copied.
_ROWS = {
    "objects": "label NOT NULL OR origin != 'detected'"
    " OR object_id IN (SELECT object_id FROM changes)",
    "crops": "crop_id IN (SELECT crop_id FROM main.objects"
    " UNION SELECT old FROM changes WHERE field = 'crop_id'"
    " UNION SELECT new FROM changes WHERE field = 'crop_id')",
    "predictions": "object_id IN (SELECT object_id FROM main.objects)",
    "clean_crops": "crop_id IN (SELECT crop_id FROM main.crops)",
    **dict.fromkeys(PIXEL_TABLES, "false"),
}


def backups_of(database: Path) -> list[Path]:
    """A project's backups, the oldest first."""
    return sorted((database.parent / BACKUP_FOLDER).glob(f"[!.]*{_SUFFIX}"))


def back_up(database: Path, occasion: str = "", frame_ids: Sequence[int] = ()) -> Path:
    """Back up a database of any format, with the untouched objects of `frame_ids` too.

    Routine backups never push out those with an `occasion`.
    """
    name = f"{datetime.now(UTC):%Y-%m-%dT%H%M%S.%fZ} {occasion}".strip().replace(" ", "-")
    path = database.parent / BACKUP_FOLDER / f"{name}{_SUFFIX}"
    with (
        writing(path) as partial,
        closing(sqlite3.connect(partial, _BUSY_TIMEOUT_S, isolation_level=None)) as backup,
    ):
        backup.execute("ATTACH ? AS project", [str(database)])
        backup.execute("ATTACH ? AS shared", [str(path.with_name(PIXELS_NAME))])
        backup.execute("BEGIN")
        _copy(backup, frame_ids)
        backup.execute("COMMIT")
    alike = [each for each in backups_of(database) if ("Z-" in each.name) == bool(occasion)]
    # Jobs in which nobody edits anything must not push out the backups of earlier work.
    if not occasion and len(alike) > 1 and _latest_edit(alike[-2]) == _latest_edit(path):
        alike.pop(-2).unlink(missing_ok=True)
    for old in alike[:-_KEPT_OF_EACH_KIND]:
        old.unlink(missing_ok=True)
    return path


def _latest_edit(backup: Path) -> str | None:
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(backup)) as connection:
        return connection.execute("SELECT max(time_utc) FROM edits").fetchone()[0]
    return None


def _copy(backup: sqlite3.Connection, frame_ids: Sequence[int]) -> None:
    schema = backup.execute(
        "SELECT type, name, sql FROM project.sqlite_master WHERE name NOT LIKE 'sqlite%'"
    ).fetchall()
    for _, _, sql in schema:
        backup.execute(sql)
    tables = {name for kind, name, _ in schema if kind == "table"}
    for table in [*sorted(tables - _ROWS.keys()), *filter(tables.__contains__, _ROWS)]:
        rows = _ROWS.get(table, "true")
        if table == "objects" and frame_ids:
            rows += f" OR frame_id IN ({', '.join(map(str, map(int, frame_ids)))})"
        backup.execute(f'INSERT INTO main."{table}" SELECT * FROM project."{table}" WHERE {rows}')
    for pragma in ("application_id", "user_version"):
        (value,) = backup.execute(f"PRAGMA project.{pragma}").fetchone()
        backup.execute(f"PRAGMA main.{pragma} = {value}")
    backup.execute("CREATE TABLE IF NOT EXISTS shared.pixels (digest INTEGER PRIMARY KEY, pixels)")
    for table in tables & PIXEL_TABLES.keys():
        backup.execute(
            "INSERT OR IGNORE INTO shared.pixels SELECT digest, pixels"
            f" FROM main.{PIXEL_TABLES[table]} CROSS JOIN project.{table} USING (crop_id)"
            " WHERE digest NOT IN (SELECT digest FROM shared.pixels)"
        )
