"""The command that turns a project into counts."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from napari_holo3d.cli.options import Overwrite, ProjectArgument
from napari_holo3d.cli.terminal import progress_bar, tell


def report(
    folder: ProjectArgument,
    out: Annotated[Path, Option(metavar="DIR", help="For report.html, summary.csv and figures.")],
    chamber_depth_um: Annotated[
        float | None, Option(metavar="D", help="Count detections in the imaged volume.")
    ] = None,
    pumped_ml: Annotated[
        float | None, Option(metavar="V", help="Count unique tracks in the pumped volume.")
    ] = None,
    dilution: Annotated[
        float | None, Option(metavar="F", help="How many times the sample was diluted.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write each sample's concentrations. The options are kept, for samples with no value."""
    from napari_holo3d.data.files import check_output_folder
    from napari_holo3d.data.store.project import Project

    check_output_folder(out, overwrite)
    with Project.open(folder) as project, progress_bar() as progress:
        sampling = project.sampling
        if chamber_depth_um is not None or pumped_ml is not None:
            sampling = replace(sampling, chamber_depth_um=chamber_depth_um, pumped_ml=pumped_ml)
        if dilution is not None:
            sampling = replace(sampling, dilution=dilution)

        from napari_holo3d.workflows.counting.counts import count_project
        from napari_holo3d.workflows.report import write_report

        counts = count_project(project, sampling, progress)
        write_report(project, counts, out, overwrite, progress)
    tell(counts.method, *counts.notes)
    print(f"Wrote {out / 'report.html'} and {out / 'summary.csv'}")
