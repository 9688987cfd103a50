"""An archive that EcoTaxa imports: pictures, and a typed table of them."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from napari_holo3d.progress import Progress, silent
from napari_holo3d.workflows.export.base import Export

if TYPE_CHECKING:
    from napari_holo3d.data.frames import PathLike
    from napari_holo3d.data.store.project import Project

_CHANNELS = ("amplitude", "phase")
_PICTURE = "{}_{}.png"


class EcoTaxaArchive(Export):
    """A zip with two pictures and two rows an object."""

    name = "ecotaxa"
    title = "EcoTaxa archive"
    suffix = ".zip"

    def write(self, project: Project, path: Path, overwrite: bool, progress: Progress) -> int:
        import tempfile
        import zipfile

        from napari_holo3d.data.exchange.pictures import png_of
        from napari_holo3d.data.files import writing

        with (
            writing(path, overwrite) as partial,
            tempfile.TemporaryDirectory(prefix=".", dir=partial.parent) as scratch,
            zipfile.ZipFile(partial, "w") as archive,
        ):
            # The table leaves memory before the archive's own list of pictures fills it.
            ids = _write_table(project, table := Path(scratch, "ecotaxa_objects.tsv"), progress)
            project.crops.check_contrast(ids)
            for done, object_id in enumerate(ids):
                progress(done, len(ids), "Exporting")
                image = project.crops.of(object_id).clean_image
                for name, channel in zip(_CHANNELS, image, strict=True):
                    archive.writestr(_PICTURE.format(object_id, name), png_of(channel))
            archive.write(table, table.name)
        return len(ids)


def _write_table(project: Project, path: Path, progress: Progress) -> list[str]:
    """Write a row for each picture, and give the objects' ids."""
    from napari_holo3d.data.exchange.ecotaxa_files import typed_tsv
    from napari_holo3d.workflows.export.ecotaxa_table import ecotaxa_table
    from napari_holo3d.workflows.export.pieces import ROWS_A_PIECE

    table = ecotaxa_table(project, progress)
    with path.open("wb") as file:
        for first in range(0, len(table) or 1, ROWS_A_PIECE):
            progress(first, len(table), "Writing the table")
            piece = table[first : first + ROWS_A_PIECE]
            rows = piece.loc[piece.index.repeat(len(_CHANNELS))].reset_index(drop=True)
            names = [_PICTURE.format(each, name) for each in piece.object_id for name in _CHANNELS]
            rows.insert(0, "img_file_name", names)
            rows.insert(1, "img_rank", rows.index % len(_CHANNELS))
            # The two lines of headings are written once.
            file.write(typed_tsv(rows).split(b"\n", 2 if first else 0)[-1])
    return table.object_id.tolist()


def export_ecotaxa(
    project: Project, path: PathLike, overwrite: bool = False, progress: Progress = silent
) -> int:
    """Write a zip that EcoTaxa imports, with pictures of each object's amplitude and phase.

    A label has the status "validated", or "dubious" if it is unsure. An object with only a
    prediction has the status "predicted". Stuck objects are left out, and where tracks are counted
    each has one view, so EcoTaxa's default formula gives the concentrations of `count_project`.

    Parameters
    ----------
    project : Project
        An open project.
    path : str or Path
        The zip file to write.
    overwrite : bool, default False
        Whether to replace a file that exists.
    progress : callable, optional
        Called with ``(done, total, activity)``. It may raise `Cancelled` to stop the export.

    Returns
    -------
    int
        The number of objects.

    Raises
    ------
    InputError
        If the file exists and `overwrite` is false, or if it is a project's own file.
        Also if a crop's phase is not known.

    Examples
    --------
    >>> from zipfile import ZipFile
    >>> from napari_holo3d.workflows.export import export_ecotaxa
    >>> 0 < export_ecotaxa(project, "objects.zip") <= len(project.objects)
    True
    >>> ZipFile("objects.zip").namelist()[-1]
    'ecotaxa_objects.tsv'
    """
    return EcoTaxaArchive().write(project, Path(path), overwrite, progress)
