"""A project's objects, for other programs."""

from pathlib import Path

from napari_holo3d.data.frames import PathLike
from napari_holo3d.data.project import Project
from napari_holo3d.data.tables import write_csv


def export_csv(project: Project, path: PathLike, overwrite: bool = False) -> int:
    """Write the object table, a row an object, and give the number of rows."""
    table = project.objects
    write_csv(table, Path(path), overwrite)
    return len(table)
