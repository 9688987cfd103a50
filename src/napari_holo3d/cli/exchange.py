"""The commands that move objects into and out of a project."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from napari_holo3d.cli.options import (
    CropPx,
    OpticsOptions,
    Overwrite,
    ProjectArgument,
    ProjectOption,
)
from napari_holo3d.cli.terminal import progress_bar, tell


def import_(
    inputs: Annotated[
        list[Path],
        Argument(
            metavar="INPUT",
            help="A folder of class folders, or an .npz of `crops` (N, 2, H, W) and `labels`.",
        ),
    ],
    folder: ProjectOption,
    options: OpticsOptions,
    crop_px: CropPx = None,
) -> None:
    """Add labelled crops to a project."""
    from napari_holo3d.data.labelled_crops import read_labelled_crops
    from napari_holo3d.data.project import is_project
    from napari_holo3d.workflows.importing import fitting_crop_px, import_crops
    from napari_holo3d.workflows.projects import filling_project, stored_settings

    optics = options.optics(stored_settings(folder))
    tell(f"Optics: {optics}.")
    with progress_bar() as progress:
        crops = read_labelled_crops(inputs, progress)
        if crop_px is None and not is_project(folder):
            crop_px = fitting_crop_px(crops)
        with filling_project(folder, crop_px) as project:
            summary = import_crops(project, crops, optics, progress)
    tell(*summary.notes)
    print(summary)


def export(
    folder: ProjectArgument,
    out: Annotated[Path, Option(metavar="PATH", help="The file to write.")],
    file_format: Annotated[Literal["csv"], Option("--format", help="A row an object.")] = "csv",
    overwrite: Overwrite = False,
) -> None:
    """Write a project's objects, with their labels and predictions."""
    from napari_holo3d.data.project import Project
    from napari_holo3d.workflows.export import export_csv

    write = {"csv": export_csv}[file_format]
    with Project.open(folder) as project:
        print(f"Wrote {write(project, out, overwrite)} objects to {out}")
