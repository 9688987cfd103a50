"""A project: a folder around one SQLite database, in which every edit is on disk at once."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import astuple
from pathlib import Path
from typing import Any, Self

import pandas as pd

from napari_holo3d.data.crops import CropStore
from napari_holo3d.data.database import IN_LIST, Database, as_list
from napari_holo3d.data.frames import PathLike
from napari_holo3d.data.history import Edit, History
from napari_holo3d.data.placements import PlacementStore
from napari_holo3d.data.predictions import PredictionStore
from napari_holo3d.data.runs import RunStore
from napari_holo3d.errors import InputError
from napari_holo3d.specs import DEFAULT_CLASSES, DEFAULT_CROP_PX, ObjectClass, checked_crop_px

DATABASE_NAME = "project.holo3d"

_ORDER = "o.run_id, coalesce(f.number, 0), o.rowid"
_OBJECTS = """
SELECT o.object_id, coalesce(f.path, o.source) AS file, f.number AS frame, y_px, x_px,
    coalesce(manual_z_um, auto_z_um) AS z_um, label,
    iif(p.crop_id = o.crop_id, prediction, NULL) AS prediction,
    iif(p.crop_id = o.crop_id, confidence, NULL) AS confidence,
    iif(p.crop_id = o.crop_id, unfamiliar, NULL) AS unfamiliar,
    coalesce(p.crop_id != o.crop_id, 0) AS prediction_stale, m.name AS model,
    auto_z_um, manual_z_um, focus_quality, focus_at_limit,
    area_um2, diameter_um, length_um, width_um, mean_phase, cut_by_crop, cut_by_edge,
    pixel_um, origin, o.run_id, o.frame_id
FROM objects AS o LEFT JOIN frames AS f USING (frame_id)
LEFT JOIN predictions AS p ON p.prediction_id =
    (SELECT max(prediction_id) FROM predictions WHERE object_id = o.object_id)
LEFT JOIN models AS m USING (model_id)
WHERE NOT deleted
"""
_COLUMN_TYPES = {
    **dict.fromkeys(["y_px", "x_px", "z_um", "confidence", "auto_z_um", "manual_z_um"], "float64"),
    **dict.fromkeys(["focus_quality", "pixel_um", "area_um2", "mean_phase"], "float64"),
    **dict.fromkeys(["diameter_um", "length_um", "width_um"], "float64"),
    **dict.fromkeys(["frame", "frame_id", "run_id"], "Int64"),
    **dict.fromkeys(["prediction_stale", "focus_at_limit", "cut_by_crop", "cut_by_edge"], "bool"),
    "unfamiliar": "boolean",
}


def is_project(path: PathLike) -> bool:
    """Whether this is a project's folder, or the database in it."""
    return _database_path(path).is_file()


class Project:
    """Objects with their crops, labels and predictions. Threads may share one.

    Examples
    --------
    >>> with Project.open("my-project") as project:  # doctest: +SKIP
    ...     project.set_label(project.objects.object_id[:3], "4TRC")
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._history = History(database)
        self.folder = database.path.parent
        self.crop_px: int = database.value("SELECT crop_px FROM project")
        self.runs = RunStore(database, self._history)
        self.crops = CropStore(database, self.runs, self.crop_px)
        self.placements = PlacementStore(database, self._history, self.crops)
        self.predictions = PredictionStore(database)

    @classmethod
    def open(cls, folder: PathLike) -> Self:
        """Open an existing project."""
        if not is_project(folder):
            raise InputError(
                f"{folder} is not a Holo3D project: check the path, or make one by detecting "
                "or importing objects."
            )
        return cls(Database(_database_path(folder)))

    @classmethod
    def open_or_create(cls, folder: PathLike, crop_px: int | None = None) -> Self:
        """Open a project, or start one with the default classes. Its `crop_px` never changes."""
        if not is_project(folder):
            side = checked_crop_px(DEFAULT_CROP_PX if crop_px is None else crop_px)
            if Path(folder).is_file():
                raise InputError(
                    f"{folder} is a file, but a project is a folder: choose another name."
                )
            with Database.creating(_database_path(folder)) as database, database.transaction():
                database.insert("project", {"crop_px": side})
                cls(database).set_classes(DEFAULT_CLASSES)
        project = cls.open(folder)
        if crop_px not in (None, project.crop_px):
            project.close()
            raise InputError(
                f"{folder} holds crops of {project.crop_px} pixels: keep that size, "
                f"or start another project for {crop_px}."
            )
        return project

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def transaction(self) -> AbstractContextManager[None]:
        """A block whose changes reach the disk together or not at all."""
        return self._database.transaction()

    @property
    def objects(self) -> pd.DataFrame:
        """Every object, in frame order, with the columns of the exported CSV."""
        return self.select()

    def select(
        self, object_ids: Iterable[str] | None = None, frame_id: int | None = None
    ) -> pd.DataFrame:
        """Some rows of `objects`: those with these ids, or in this frame."""
        sql, parameters = _OBJECTS, list[Any]()
        if object_ids is not None:
            sql += f" AND o.object_id {IN_LIST}"
            parameters.append(as_list(object_ids))
        if frame_id is not None:
            sql += " AND o.frame_id = ?"
            parameters.append(int(frame_id))
        return self._database.table(f"{sql} ORDER BY {_ORDER}", *parameters).astype(_COLUMN_TYPES)

    @property
    def classes(self) -> tuple[ObjectClass, ...]:
        rows = self._database.execute("SELECT name, cells, colour FROM classes ORDER BY position")
        return tuple(ObjectClass(*row) for row in rows)

    def set_classes(self, classes: Sequence[ObjectClass]) -> None:
        """Replace the list of classes. One that has ever been a label can't be left out."""
        names = [each.name for each in classes]
        if not all(names) or len({name.casefold() for name in names}) < len(names):
            raise InputError("Each class needs a name of its own.")
        with self.transaction():
            if lost := self.classes_in_use() - set(names):
                raise InputError(f"Objects have been labelled {min(lost)!r}: keep that class.")
            self._database.execute(f"DELETE FROM classes WHERE name NOT {IN_LIST}", as_list(names))
            self._database.execute_many(
                "INSERT INTO classes (position, name, cells, colour) VALUES (?1, ?2, ?3, ?4)"
                " ON CONFLICT DO UPDATE SET position = ?1, cells = ?3, colour = ?4",
                ((position, *astuple(each)) for position, each in enumerate(classes)),
            )

    def classes_in_use(self) -> set[str]:
        """The classes that are labels now, or that undo could bring back."""
        rows = self._database.execute(
            "SELECT DISTINCT new FROM changes WHERE field = 'label' AND new NOT NULL"
        )
        return {name for (name,) in rows}

    def set_label(self, object_ids: str | Iterable[str], label: str | None) -> None:
        """Label objects, or clear their labels with None. It is on disk when this returns."""
        names = {each.name.casefold(): each.name for each in self.classes}
        name = None if label is None else names.get(str(label).strip().casefold())
        if name is None and label is not None:
            raise InputError(
                f"{label!r} is not a class here: use one of {', '.join(names.values())}."
            )
        self._edit("label", object_ids, {"label": name})

    def delete(self, object_ids: str | Iterable[str]) -> None:
        """Remove objects from the table. Detecting again does not bring them back; `undo` does."""
        self._edit("delete", object_ids, {"deleted": True})

    def undo(self) -> Edit | None:
        """Take back the latest edit, also one made before the project was last closed."""
        return self._history.undo()

    def redo(self) -> Edit | None:
        """Make the latest undone edit again."""
        return self._history.redo()

    def label_counts(self) -> dict[str | None, int]:
        """The number of objects in each class, and under None the unlabelled."""
        counts = self._database.execute(
            "SELECT label, count(*) FROM objects WHERE NOT deleted GROUP BY label"
        )
        return dict.fromkeys([*(each.name for each in self.classes), None], 0) | dict(counts)

    def next_unlabelled(self, after: str | None = None) -> str | None:
        """The first unlabelled object after this one in the table, going round at the end."""
        source = "FROM objects AS o LEFT JOIN frames AS f USING (frame_id)"
        place = self._database.execute(f"SELECT {_ORDER} {source} WHERE object_id = ?", after)
        return self._database.value(
            f"SELECT object_id {source} WHERE label IS NULL AND NOT deleted"
            f" ORDER BY ({_ORDER}) <= (?, ?, ?), {_ORDER} LIMIT 1",
            *(place[0] if place else (0, 0, 0)),
        )

    def _edit(self, action: str, object_ids: str | Iterable[str], values: dict[str, Any]) -> None:
        ids = [object_ids] if isinstance(object_ids, str) else list(map(str, object_ids))
        with self.transaction():
            unknown = self._database.value(
                "SELECT value FROM json_each(?) WHERE NOT EXISTS"
                " (SELECT 1 FROM objects WHERE object_id = value AND NOT deleted)",
                as_list(ids),
            )
            if unknown is not None:
                raise InputError(f"The project has no object {unknown!r}: take ids from its table.")
            self._history.apply(action, dict.fromkeys(ids, values))


def _database_path(path: PathLike) -> Path:
    resolved = Path(path).expanduser().resolve()
    return resolved if resolved.name == DATABASE_NAME else resolved / DATABASE_NAME
