"""A project: a folder around one SQLite database, in which every edit is on disk at once."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import astuple
from pathlib import Path
from typing import Self

import pandas as pd
from filelock import FileLock, Timeout

from napari_holo3d.data.cache import Cache
from napari_holo3d.data.files import DATABASE_NAME, check_output
from napari_holo3d.data.frames import PathLike
from napari_holo3d.data.store.backups import backups_of
from napari_holo3d.data.store.classes import ClassStore
from napari_holo3d.data.store.crops import CropStore
from napari_holo3d.data.store.database import Database
from napari_holo3d.data.store.history import Edit, History
from napari_holo3d.data.store.labels import Ids, LabelStore, each_of
from napari_holo3d.data.store.merging.store import MergeStore
from napari_holo3d.data.store.object_table import read_objects
from napari_holo3d.data.store.placements import PlacementStore
from napari_holo3d.data.store.predictions import PredictionStore
from napari_holo3d.data.store.runs import RunStore
from napari_holo3d.data.store.samples import SampleStore
from napari_holo3d.errors import InputError
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import (
    DEFAULT_CLASSES,
    DEFAULT_CROP_PX,
    ObjectClass,
    Sampling,
    checked_crop_px,
)

LOCK_NAME = ".lock"

_LOCK_POLL_S = 0.2


def is_project(path: PathLike) -> bool:
    """Whether this is a project's folder, or the database in it."""
    return database_path(path).is_file()


class Project:
    """Objects with their crops, labels and predictions. Threads may share one.

    Get one from `open` or `open_or_create`.

    Attributes
    ----------
    folder : Path
        Where it is.
    crop_px : int
        The side of its crops, in pixels.
    labels : LabelStore
        Unsure marks, cell counts and the history.
    class_list : ClassStore
        Changes the classes.
    samples : SampleStore
        Which runs are counted together, with their volumes and factors.
    crops : CropStore
        Each object's focused crop.

    Examples
    --------
    >>> with Project.open("culture") as project:
    ...     ids = project.objects.object_id[:3]
    ...     project.set_label(ids, "4TRC")
    ...     project.select(ids).label.tolist()
    ...     project.undo().action
    ['4TRC', '4TRC', '4TRC']
    'label'
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._history = History(database)
        self.folder = database.path.parent
        self.crop_px: int = database.value("SELECT crop_px FROM project")
        self.runs = RunStore(database, self._history)
        self.samples = SampleStore(database)
        self.crops = CropStore(database, self.runs, self.crop_px)
        self.placements = PlacementStore(database, self._history, self.crops)
        self.class_list = ClassStore(database)
        self.labels = LabelStore(database, self._history, self.class_list)
        self.predictions = PredictionStore(database, self.class_list)
        self.cache = Cache(self.folder)
        self.merges = MergeStore(database, self._history, self.runs, self.crops)

    @classmethod
    def open(cls, folder: PathLike, upgrade: bool = True) -> Self:
        """Open an existing project.

        Parameters
        ----------
        folder : path-like
            The project's folder.
        upgrade : bool, default True
            If false, a project of an older format is left as it is, and can only be read.

        Returns
        -------
        Project
            Close it, or use it in a `with` block.

        Raises
        ------
        InputError
            If the folder is not a project, or the project can't be read.
        """
        if not is_project(folder):
            raise InputError(
                f"{folder} is not a Holo3D project: check the path, or make one by detecting "
                "or importing objects."
            )
        return cls(Database(database_path(folder), read_only=not upgrade))

    @classmethod
    def open_or_create(cls, folder: PathLike, crop_px: int | None = None) -> Self:
        """Open a project, or start one with the default classes. Its `crop_px` never changes.

        Parameters
        ----------
        folder : path-like
            The project's folder.
        crop_px : int, optional
            The side of its crops, in pixels. A new project's default is 128.

        Returns
        -------
        Project
            Close it, or use it in a `with` block.

        Raises
        ------
        InputError
            If `folder` is a file, has lost its database, or holds crops of another size.
        """
        if not is_project(folder):
            side = checked_crop_px(DEFAULT_CROP_PX if crop_px is None else crop_px)
            if Path(folder).is_file():
                raise InputError(
                    f"{folder} is a file, but a project is a folder: choose another name."
                )
            check_output(path := database_path(folder), overwrite=True)
            if backups_of(path) and not path.exists():
                raise InputError(
                    f"{folder} has lost its {DATABASE_NAME}, but has backups: bring it back with "
                    "`holo3d restore`, or choose another folder."
                )
            with locked(path.parent):
                if not path.exists():  # Another program may have made it meanwhile.
                    with Database.creating(path) as database, database.transaction():
                        database.insert("project", {"crop_px": side})
                        cls(database).class_list.set(DEFAULT_CLASSES)
        project = cls.open(folder)
        if crop_px not in (None, project.crop_px):
            project.close()
            raise InputError(
                f"{folder} holds crops of {project.crop_px} pixels: keep that size, "
                f"or start another project for {crop_px}."
            )
        return project

    def close(self) -> None:
        """Close the project. If it has changed, the people's work is backed up first."""
        self._database.close()

    def back_up(self) -> None:
        """Back up the people's work now, if it has changed."""
        self._database.back_up()

    def irreversibly(self, action: str) -> AbstractContextManager[None]:
        """A block that can't be undone, before which the people's work is backed up.

        Parameters
        ----------
        action : str
            What the block does, in a few words.

        Returns
        -------
        context manager
            For a `with` block.
        """
        return self._database.irreversibly(action)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def transaction(self) -> AbstractContextManager[None]:
        """A block whose changes reach the disk together or not at all.

        Returns
        -------
        context manager
            For a `with` block.
        """
        return self._database.transaction()

    @property
    def objects(self) -> pd.DataFrame:
        """Every object, in frame order, with the columns of the exported CSV."""
        return self.select()

    def select(
        self,
        object_ids: Iterable[str] | None = None,
        frame_id: int | None = None,
        columns: Sequence[str] | None = None,
    ) -> pd.DataFrame:
        """Some rows of `objects`: those with these ids, or in this frame.

        Parameters
        ----------
        object_ids : iterable of str, optional
            Ids that the project lacks are passed over.
        frame_id : int, optional
            A value of the `frame_id` column.
        columns : sequence of str, optional
            Only these, which is quicker in a large project.

        Returns
        -------
        DataFrame
            A row an object, in frame order.
        """
        return read_objects(self._database, object_ids, frame_id, columns)

    def object_ids(self) -> list[str]:
        """The ids of `objects`, at a small part of its cost.

        Returns
        -------
        list of str
            In frame order.
        """
        return self.select(columns=["object_id"]).object_id.tolist()

    @property
    def classes(self) -> tuple[ObjectClass, ...]:
        """The classes, in order. `class_list` can change them."""
        return self.class_list.all()

    @property
    def sampling(self) -> Sampling:
        """The volume and the dilution that were last given, for samples with none of their own."""
        sql = "SELECT chamber_depth_um, pumped_ml, dilution, frame_rate_hz FROM project"
        return Sampling(*self._database.execute(sql)[0])

    @sampling.setter
    def sampling(self, sampling: Sampling) -> None:
        if sampling != self.sampling:
            sql = (
                "UPDATE project SET"
                " (chamber_depth_um, pumped_ml, dilution, frame_rate_hz) = (?, ?, ?, ?)"
            )
            self._database.execute(sql, *astuple(sampling))

    @property
    def is_tracked(self) -> bool:
        """Whether its objects' tracks have been stored."""
        return bool(self._database.value("SELECT tracked FROM project"))

    def set_label(self, object_ids: Ids, label: str | None) -> None:
        """Label objects. It is on disk when this returns.

        Parameters
        ----------
        object_ids : str or iterable of str
            One id, or many, from `Project.objects`.
        label : str or None
            A class's name, in any letter case. None clears the labels.

        Raises
        ------
        InputError
            If the project has no such object or class.
        """
        self.labels.set(each_of(object_ids, label))

    def delete(self, object_ids: Ids) -> None:
        """Remove objects from the table. Detecting again does not bring them back; `undo` does.

        Parameters
        ----------
        object_ids : str or iterable of str
            One id, or many, from `Project.objects`.

        Raises
        ------
        InputError
            If the project has no such object.
        """
        self.labels.edit("delete", each_of(object_ids, {"deleted": True}))

    def undo(self) -> Edit | None:
        """Take back the latest edit, also one made before the project was last closed.

        Returns
        -------
        Edit or None
            Its `action` and `object_ids`, or None if there is nothing to undo.
        """
        with self.transaction():
            edit = self._history.undo()
            self.merges.withdraw_undone()
        return edit

    def redo(self) -> Edit | None:
        """Make the latest undone edit again.

        Returns
        -------
        Edit or None
            Its `action` and `object_ids`, or None if there is nothing to redo.
        """
        return self._history.redo()

    def outside_changes(self) -> int:
        """A number that changes when another program has written to the project.

        Returns
        -------
        int
            To compare with an earlier one.
        """
        return self._database.value("PRAGMA data_version")


@contextmanager
def locked(folder: Path, progress: Progress = silent) -> Iterator[None]:
    """One program at a time changes a project's frames or their settings. Others wait."""
    lock = FileLock(folder / LOCK_NAME, is_singleton=True)
    while True:
        with suppress(Timeout):
            held = lock.acquire(_LOCK_POLL_S)
            break
        progress(0, 1, "Waiting for another detection in this project")
    with held:
        yield


def database_path(path: PathLike) -> Path:
    resolved = Path(path).expanduser().resolve()
    return resolved if resolved.name == DATABASE_NAME else resolved / DATABASE_NAME
