"""The crops as TIFFs, in a folder for each class."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from napari_holo3d.errors import InputError
from napari_holo3d.progress import Progress, silent
from napari_holo3d.workflows.export.base import Export

if TYPE_CHECKING:
    from napari_holo3d.data.frames import PathLike
    from napari_holo3d.data.store.project import Project


class CropFolders(Export):
    """Class folders that can be imported again, beside the object table and the optics."""

    name = "crops"
    title = "Crops, in a new folder"
    suffix = ""

    def write(self, project: Project, path: Path, overwrite: bool, progress: Progress) -> int:
        import pandas as pd

        from napari_holo3d.data.exchange.field_files import write_channels
        from napari_holo3d.data.exchange.instruments import write_optics
        from napari_holo3d.data.exchange.labelled_crops import CLASSES_FILE, UNLABELLED_FOLDER
        from napari_holo3d.data.exchange.tables import write_csv
        from napari_holo3d.data.files import folder_name, writing_folder
        from napari_holo3d.workflows.export.pieces import object_pieces, write_pieces

        objects = project.select(columns=["object_id", "label", "unsure"])
        if next(path.glob("[!.]*/o*.tif"), None):
            raise InputError(f"{path} holds crops whose labels may have changed: use a new folder.")
        names = objects.label.mask(objects.unsure).map(folder_name, na_action="ignore")
        every_optics = set()
        project.crops.check_contrast(objects.object_id.tolist())
        with writing_folder(path, overwrite) as partial:
            for done, (object_id, name) in enumerate(zip(objects.object_id, names, strict=True)):
                progress(done, len(objects), "Exporting")
                crop = project.crops.of(object_id)
                every_optics.add(crop.optics)
                file = partial / (UNLABELLED_FOLDER if pd.isna(name) else name) / f"{object_id}.tif"
                write_channels(
                    file, [crop.image], crop.image.shape[1:], ("amplitude", "phase"), crop.optics
                )
            write_pieces(object_pieces(project, progress), partial / "objects.csv")
            write_csv(project.class_list.table(), partial / CLASSES_FILE)
            if len(every_optics) == 1:
                write_optics(partial / "optics.toml", every_optics.pop())
        return len(objects)


def export_crops(
    project: Project, folder: PathLike, overwrite: bool = False, progress: Progress = silent
) -> int:
    """Write each object's crop as a TIFF of amplitude and phase, in a folder for each class.

    Objects with no label, or an unsure one, share one more folder. Beside the folders are
    `objects.csv`, `classes.csv` with each class's cells, and `optics.toml` if all crops have the
    same optics.

    Parameters
    ----------
    project : Project
        An open project.
    folder : str or Path
        The folder to write.
    overwrite : bool, default False
        Whether to write into a folder that holds other files.
    progress : callable, optional
        Called with ``(done, total, activity)``. It may raise `Cancelled` to stop the export.

    Returns
    -------
    int
        The number of crops.

    Raises
    ------
    InputError
        If the folder holds exported crops already, or if it holds anything and `overwrite` is
        false. Also if a crop's phase is not known.

    Examples
    --------
    >>> from pathlib import Path
    >>> from napari_holo3d.workflows.export import export_crops
    >>> export_crops(project, "crops") == len(list(Path("crops").glob("*/*.tif")))
    True
    """
    return CropFolders().write(project, Path(folder), overwrite, progress)
