"""The commands that look after a project."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from napari_holo3d.cli.options import ProjectArgument
from napari_holo3d.cli.terminal import progress_bar, tell


def relink(
    folder: ProjectArgument,
    frames: Annotated[Path, Argument(metavar="FOLDER", help="Where the raw frames are now.")],
) -> None:
    """Point a project at raw frames that have moved."""
    from napari_holo3d.data.store.project import Project
    from napari_holo3d.workflows.recordings import projects

    with Project.open(folder) as project, progress_bar() as progress:
        print(projects.relink(project, frames, progress))


def runs(
    folder: ProjectArgument,
    remove: Annotated[
        int | None, Option(metavar="RUN_ID", help="Take this run and its objects out.")
    ] = None,
) -> None:
    """Print a project's runs as CSV, or remove one."""
    import pandas as pd

    from napari_holo3d.data.exchange.tables import as_csv
    from napari_holo3d.data.store.project import Project
    from napari_holo3d.workflows.recordings.projects import remove_run

    with Project.open(folder) as project, progress_bar() as progress:
        if remove is not None:
            print(remove_run(project, remove, progress))
            return
        rows = [
            (run.run_id, run.name, run.frame_count, str(run.settings.optics))
            for run in project.runs.all()
        ]
    print(as_csv(pd.DataFrame(rows, columns=["run_id", "name", "frames", "optics"])), end="")


def samples(
    folder: ProjectArgument,
    sheet: Annotated[
        Path | None,
        Argument(metavar="SHEET", help="A CSV file or a workbook, with a row a sample."),
    ] = None,
) -> None:
    """Print a project's samples as CSV, or set their volumes and factors from a sheet."""
    from napari_holo3d.data.exchange.sample_sheets import sample_table
    from napari_holo3d.data.exchange.tables import as_csv
    from napari_holo3d.data.store.project import Project
    from napari_holo3d.workflows.recordings.samples import import_samples

    with Project.open(folder) as project:
        if sheet:
            print(import_samples(project, sheet))
        else:
            print(as_csv(sample_table(project.samples.all())), end="")


def classes(
    folder: ProjectArgument,
    names: Annotated[
        list[str] | None,
        Argument(metavar="NAME[=CELLS]...", help="The whole list. A new class has one cell."),
    ] = None,
    add: Annotated[bool, Option("--add", help="Keep the classes that are not named.")] = False,
    delete: Annotated[bool, Option("--delete", help="Remove the classes that are named.")] = False,
    clear_labels: Annotated[
        bool, Option("--clear-labels", help="Let objects lose the label of a deleted class.")
    ] = False,
) -> None:
    """Print a project's classes as CSV, or set them. Setting them can start a project."""
    from napari_holo3d.data.exchange.tables import as_csv
    from napari_holo3d.data.store.classes import parse_classes
    from napari_holo3d.data.store.project import Project, is_project
    from napari_holo3d.workflows.recordings.projects import filling_project

    given = parse_classes(names or ()) if names or add or delete else {}
    is_new = bool(given) and not (add or delete or is_project(folder))
    with filling_project(folder) if is_new else Project.open(folder) as project:
        if delete:
            for name in list(map(project.class_list.named, names or ())):
                project.class_list.delete(name, clear_labels)
        elif given:
            project.class_list.set_named(given, keep_others=add)
        tell(*[f"Started the project {folder}."] * is_new)
        print(as_csv(project.class_list.table()), end="")


def merge(
    folder: ProjectArgument,
    others: Annotated[
        list[Path], Argument(metavar="OTHER...", help="Projects to bring in. They are not changed.")
    ],
) -> None:
    """Bring other projects' samples, labels and corrections into the first."""
    from napari_holo3d.data.store.project import Project
    from napari_holo3d.workflows.merging import agreement_of, merge_projects

    with Project.open(folder) as project, progress_bar() as progress:
        summary = merge_projects(project, others, progress)
        tell(*summary.notes)
        print(summary)
        for each in agreement_of(project):
            print(f"{each}\nA row is a label here, and a column one there.")
            print(each.confusion.to_string())


def restore(
    folder: ProjectArgument,
    backup: Annotated[
        str | None,
        Option(metavar="NAME", help="A file in its `backups`. The default is the latest."),
    ] = None,
) -> None:
    """Bring back a backup of a project's labels and corrections."""
    from napari_holo3d.workflows.recordings.projects import restore_project

    print(restore_project(folder, backup and Path(backup).name))
