"""A project's objects, for other programs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from napari_holo3d.data.crops import Crop
from napari_holo3d.data.field_files import write_channels
from napari_holo3d.data.files import check_output_folder, folder_name
from napari_holo3d.data.frames import PathLike
from napari_holo3d.data.instruments import write_optics
from napari_holo3d.data.labelled_crops import UNLABELLED_FOLDER
from napari_holo3d.data.project import Project
from napari_holo3d.data.tables import write_csv
from napari_holo3d.errors import InputError
from napari_holo3d.progress import Progress, silent


def export_csv(
    project: Project, path: PathLike, overwrite: bool = False, progress: Progress = silent
) -> int:
    """Write the object table, a row an object, and give the number of rows."""
    table = project.objects
    write_csv(table, Path(path), overwrite)
    return len(table)


def export_history(
    project: Project, path: PathLike, overwrite: bool = False, progress: Progress = silent
) -> int:
    """Write who set each label and when, a row a change, and give the number of objects."""
    table = project.labels.history()
    write_csv(table, Path(path), overwrite)
    return table.object_id.nunique()


def export_crops(
    project: Project, folder: PathLike, overwrite: bool = False, progress: Progress = silent
) -> int:
    """Write a folder for each class, of TIFFs with amplitude and phase, beside the optics."""
    check_output_folder(folder := Path(folder), overwrite)
    objects = project.objects
    if next(folder.glob("*/o*.tif"), None):
        raise InputError(f"{folder} holds crops whose labels may have changed: use a new folder.")
    names = objects.label.mask(objects.unsure).map(folder_name, na_action="ignore")
    every_optics = set()
    for (row, crop), name in zip(each_crop(project, objects, progress), names, strict=True):
        every_optics.add(crop.optics)
        path = folder / (UNLABELLED_FOLDER if pd.isna(name) else name) / f"{row.object_id}.tif"
        names_of_channels, pixel_um = ("amplitude", "phase"), crop.optics.pixel_um
        write_channels(path, [crop.image], crop.image.shape[1:], names_of_channels, pixel_um)
    write_csv(objects, folder / "objects.csv", overwrite)
    if len(every_optics) == 1:
        write_optics(folder / "optics.toml", every_optics.pop(), overwrite)
    return len(objects)


def each_crop(
    project: Project, objects: pd.DataFrame, progress: Progress
) -> Iterator[tuple[Any, Crop]]:
    """Each row of `objects` with its crop, one at a time."""
    project.crops.check_contrast(objects.object_id.tolist())
    for done, row in enumerate(objects.itertuples()):
        progress(done, len(objects), "Exporting")
        yield row, project.crops.of(row.object_id)


EXPORTS = {"csv": export_csv, "crops": export_crops, "history": export_history}
