"""The object table as CSV."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from napari_holo3d.progress import Progress, silent
from napari_holo3d.workflows.export.base import Export

if TYPE_CHECKING:
    from napari_holo3d.data.frames import PathLike
    from napari_holo3d.data.store.project import Project


class ObjectTable(Export):
    """A row an object. A tracked project also gets the class of each track."""

    name = "csv"
    title = "Object table"
    suffix = ".csv"

    def write(self, project: Project, path: Path, overwrite: bool, progress: Progress) -> int:
        from napari_holo3d.data.exchange.tables import write_csv
        from napari_holo3d.workflows.counting.tracks import POOLED_FROM, pooled

        table = project.objects
        if project.is_tracked:
            views = project.select(columns=POOLED_FROM)
            together = pooled(project, views.assign(label=views.label.mask(views.unsure)))
            table["track_class"] = together.label.fillna(together.prediction).where(
                table.track_id.notna()
            )
        write_csv(table, path, overwrite)
        return len(table)


def export_csv(
    project: Project, path: PathLike, overwrite: bool = False, progress: Progress = silent
) -> int:
    """Write the object table as CSV, with a row for each object.

    The columns are those of `Project.objects`. A tracked project also gets `track_class`, the
    class of each object's whole track.

    Parameters
    ----------
    project : Project
        An open project.
    path : str or Path
        The file to write.
    overwrite : bool, default False
        Whether to replace a file that exists.
    progress : callable, optional
        Taken as by every export. This one is quick, and does not call it.

    Returns
    -------
    int
        The number of rows.

    Raises
    ------
    InputError
        If the file exists and `overwrite` is false, or if it is a project's own file.

    Examples
    --------
    >>> import pandas as pd
    >>> from napari_holo3d.workflows.export import export_csv
    >>> rows = export_csv(project, "objects.csv")
    >>> rows == len(pd.read_csv("objects.csv")) == len(project.objects)
    True
    """
    return ObjectTable().write(project, Path(path), overwrite, progress)
