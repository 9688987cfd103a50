"""The commands that move objects into and out of a project."""

from dataclasses import replace
from pathlib import Path
from statistics import mode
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
from napari_holo3d.wording import counted
from napari_holo3d.workflows.export import EXPORTS

_FORMATS_HELP = " ".join(f"{name}: {each.title}." for name, each in EXPORTS.items())


def import_(
    inputs: Annotated[
        list[Path],
        Argument(
            metavar="INPUT",
            help="Class folders, an .npz of `crops` (N, 2, H, W) and `labels`, a label CSV, "
            "or EcoTaxa's export.",
        ),
    ],
    folder: ProjectOption,
    options: OpticsOptions,
    crop_px: CropPx = None,
    at_random: Annotated[
        bool,
        Option("--at-random", help="A CSV's objects are a random sample, fit to correct counts."),
    ] = False,
) -> None:
    """Add labelled crops, or labels, to a project."""
    from napari_holo3d.data.exchange.labelled_crops import read_labelled_crops
    from napari_holo3d.data.exchange.tables import WORKBOOK_SUFFIXES
    from napari_holo3d.data.store.project import Project, is_project
    from napari_holo3d.workflows.classification.importing import (
        fitting_crop_px,
        import_crops,
        import_labels,
    )
    from napari_holo3d.workflows.recordings.projects import filling_project, stored_settings

    if inputs[0].suffix.lower() in (".csv", ".tsv", ".txt", ".zip", *WORKBOOK_SUFFIXES):
        with Project.open(folder) as project, project.transaction():
            print(*(import_labels(project, path, at_random) for path in inputs), sep="\n")
        return
    if not options.any_given and (beside := inputs[0] / "optics.toml").is_file():
        options = OpticsOptions(optics_file=beside)
    with progress_bar() as progress:
        crops = read_labelled_crops(inputs, progress)
        if options.any_given or not all(crop.optics for crop in crops):
            optics = options.optics(stored_settings(folder))
        else:
            optics = mode(crop.optics for crop in crops if crop.optics)
        tell(f"Optics: {optics}.")
        if crop_px is None and not is_project(folder):
            crop_px = fitting_crop_px(crops)
        with filling_project(folder, crop_px) as project:
            summary = import_crops(project, crops, optics, progress)
    tell(*summary.notes)
    print(summary)


def export(
    folder: ProjectArgument,
    out: Annotated[Path, Option(metavar="PATH", help="The file, or for crops the folder.")],
    file_format: Annotated[
        Literal[*EXPORTS],  # type: ignore[valid-type]
        Option("--format", help=_FORMATS_HELP),
    ] = "csv",
    frame_rate_hz: Annotated[
        float | None,
        Option(metavar="R", help="Frames a second, for the tracks' speeds. It is remembered."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a project's objects, with their labels and predictions."""
    from napari_holo3d.data.store.project import Project

    with Project.open(folder) as project, progress_bar() as progress:
        if frame_rate_hz is not None:
            project.sampling = replace(project.sampling, frame_rate_hz=frame_rate_hz)
        count = EXPORTS[file_format].write(project, out, overwrite, progress)
    print(f"Wrote {counted(count, 'object')} to {out}")
