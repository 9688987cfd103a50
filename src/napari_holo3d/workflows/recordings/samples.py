"""Setting a project's samples from a sheet."""

from collections.abc import Sequence
from pathlib import Path

from napari_holo3d.data.exchange.sample_sheets import NAME_HEADINGS, samples_from
from napari_holo3d.data.exchange.tables import read_rows
from napari_holo3d.data.frames import PathLike
from napari_holo3d.data.store.project import Project
from napari_holo3d.errors import InputError
from napari_holo3d.wording import counted, listed


def import_samples(project: Project, sheet: PathLike) -> str:
    """Set samples' names, volumes, times, places and factors from a sheet, after a backup.

    Samples and columns that the sheet leaves out stay as they are. Nothing changes if any cell is
    refused.

    Parameters
    ----------
    project : Project
        An open project.
    sheet : path-like
        A CSV file or a workbook, with a column `sample`. With `folder` too, it renames and joins.

    Returns
    -------
    str
        A sentence that says what was set.

    Raises
    ------
    InputError
        If it names a sample that the project lacks, or a cell is unclear or impossible.

    Examples
    --------
    >>> _ = Path("sheet.csv").write_text("sample,dilution,treatment\\nrun,10,dim light")
    >>> print(import_samples(project, "sheet.csv"))
    Set 1 sample of 1. The factors are: treatment.
    """
    rows = read_rows(path := Path(sheet).expanduser(), NAME_HEADINGS)
    if len(rows) < 2:
        raise InputError(f"{path} has only headings: give a row for each sample.")
    with project.irreversibly("setting samples"):
        return set_samples(project, rows)


def set_samples(project: Project, rows: Sequence[Sequence[str]]) -> str:
    """`import_samples` for cells that are at hand. The first row has the headings."""
    with project.transaction():
        project.samples.set(changed := samples_from(rows, project.samples.all()))
    samples, names = project.samples.all(), {each.name for each in changed}
    text = f"Set {counted(len(changed), 'sample')} of {len(samples)}."
    if left := [each.name for each in samples if each.name not in names]:
        text += f" Not in the sheet: {listed(left)}."
    if factors := dict.fromkeys(name for each in samples for name in each.factors):
        text += f" The factors are: {', '.join(factors)}."
    for each in changed:
        if len(each.folders) > 1 and each.pumped_ml:
            text += f" {each.name} is {each.pumped_ml:g} mL in all."
    return text
