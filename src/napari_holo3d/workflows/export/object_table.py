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
        from napari_holo3d.workflows.counting.tracks import POOLED_FROM, pooled
        from napari_holo3d.workflows.export.pieces import object_pieces, write_pieces

        pieces = object_pieces(project, progress)
        if project.is_tracked:
            views = project.select(columns=["object_id", *POOLED_FROM])
            views = pooled(project, views.assign(label=views.label.mask(views.unsure)))
            names = views.label.fillna(views.prediction).where(views.track_id.notna())
            names = names.set_axis(views.object_id)
            pieces = (each.assign(track_class=each.object_id.map(names)) for each in pieces)
        return write_pieces(pieces, path, overwrite)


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
        Called with ``(done, total, activity)``. It may raise `Cancelled` to stop the export.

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
