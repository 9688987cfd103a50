"""Labelled crops from elsewhere become a project's objects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from napari_holo3d.data.exchange.ecotaxa_files import is_ecotaxa
from napari_holo3d.data.exchange.label_files import LabelRow, read_labels
from napari_holo3d.data.exchange.labelled_crops import LabelledCrop
from napari_holo3d.data.store.crops import Crop, fitted
from napari_holo3d.data.store.project import Project
from napari_holo3d.errors import InputError
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import CROP_LIMITS_PX, Optics, RunSettings
from napari_holo3d.wording import counted
from napari_holo3d.workflows.classification.annotations import admit_annotations
from napari_holo3d.workflows.classification.sizing import size_imported_crops


@dataclass(frozen=True)
class ImportSummary:
    """What an import did. It prints as a sentence.

    Attributes
    ----------
    added, already_present : int
        The crops that are new, and those that the project had.
    notes : list of str
        Sentences that the user must see.
    """

    added: int
    already_present: int
    notes: list[str]

    def __str__(self) -> str:
        text = f"{counted(self.added, 'crop')} imported"
        if self.already_present:
            text += f"; {self.already_present} were in the project already, and stay as they are"
        return text + "."


def fitting_crop_px(crops: Sequence[LabelledCrop]) -> int:
    """The smallest crop size that holds all of these."""
    side = max(CROP_LIMITS_PX[0], *(max(crop.shape) for crop in crops))
    return side + side % 2


def import_crops(
    project: Project, crops: Sequence[LabelledCrop], optics: Optics, progress: Progress = silent
) -> ImportSummary:
    """Add crops with their labels: all or none, as one step to undo, and none of them twice.

    The object at each one's middle is outlined and measured. Crops whose files give several
    optics each keep their own, since no one set could be right.

    Parameters
    ----------
    project : Project
        An open project.
    crops : sequence of LabelledCrop
        What `read_labelled_crops` gives.
    optics : Optics
        Those of the crops.
    progress : callable, optional
        Called with `(done, total, activity)`. It may raise `Cancelled` to stop the job.

    Returns
    -------
    ImportSummary
        How many were added.

    Raises
    ------
    InputError
        If a crop is larger than the project's.

    Examples
    --------
    >>> import numpy as np
    >>> from napari_holo3d import read_labelled_crops
    >>> np.savez("crops.npz", crops=np.ones((1, 2, 128, 128)), labels=["debris"])
    >>> print(import_crops(project, read_labelled_crops(["crops.npz"]), optics))
    1 crop imported.
    """
    is_mixed = len({crop.optics for crop in crops} - {None}) > 1
    side, settings = project.crop_px, RunSettings(optics)
    largest = max(crops, key=lambda crop: max(crop.shape))
    if (largest_px := max(largest.shape)) > side:
        raise InputError(
            f"{largest.path} is {largest_px} pixels across, but the project's crops are {side}: "
            f"import into a new project, with a crop size of at least {largest_px}."
        )

    def rows(names: dict[str, str]) -> Iterator[tuple[Crop, str, str, str | None]]:
        for done, crop in enumerate(crops):
            progress(done, len(crops), "Importing")
            image = fitted(crop.image, side)
            own = RunSettings(crop.optics) if is_mixed and crop.optics else settings
            yield Crop(image, own), names[crop.label], str(crop.path), crop.group

    with project.transaction():
        labels = sorted(dict.fromkeys(crop.label for crop in crops), key=str.casefold)
        cells = {crop.label: crop.cells for crop in crops}
        notes = project.class_list.admit({label: cells[label] for label in labels})
        names = {label: project.class_list.named(label) for label in labels}
        run_id = project.runs.add("imported crops", settings)
        added, already_present = project.placements.import_crops(run_id, rows(names))
    if unclear := size_imported_crops(project, progress):
        notes.append(
            f"With no clear object at their middle, and so no size: {counted(unclear, 'crop')}."
        )
    if is_mixed:
        notes.append("The crops are from several optics, and each keeps those that its file gives.")
    if grey := sum(not crop.has_phase for crop in crops):
        notes.append(
            f"{grey} crops are grey pictures: each is taken as amplitude over its median, "
            "with phase 0."
        )
    if small := sum(crop.shape[1:] != (side, side) for crop in crops):
        notes.append(f"{small} crops were padded to {side} pixels with amplitude 1 and phase 0.")
    return ImportSummary(added, already_present, notes)


def import_labels(project: Project, path: Path, at_random: bool = False) -> str:
    """Set labels, unsure marks and cell counts from a file, all or none, as one step to undo.

    Parameters
    ----------
    project : Project
        An open project.
    path : Path
        A CSV with `object_id` and `label`, such as an edited export. Or EcoTaxa's export, as a zip
        or a TSV: what is validated or dubious there becomes a label, in a new class if need be.
    at_random : bool, default False
        Vouches that the labelled objects are a random sample, fit to correct counts, whether or not
        their labels change.

    Returns
    -------
    str
        A sentence that says what changed.

    Raises
    ------
    InputError
        If the file can't be read, or a CSV names an object or a class that the project lacks.

    Examples
    --------
    >>> project.objects[-3:].assign(label="SP").to_csv("labels.csv")
    >>> print(import_labels(project, Path("labels.csv")))
    3 labels set, replacing 0.
    """
    with project.transaction():
        if not is_ecotaxa(path):
            return _set_labels(project, read_labels(path), path, at_random)
        rows, author, notes = admit_annotations(project, path)
        return " ".join([_set_labels(project, rows, path, at_random, author), *notes])


def _set_labels(
    project: Project, rows: dict[str, LabelRow], path: Path, at_random: bool, author: str = ""
) -> str:
    present = {each.object_id: each for each in project.select(rows).itertuples()}
    try:
        if unknown := [key for key in rows if key not in present]:
            raise InputError(f"The project has no object {unknown[0]!r}: take ids from its table.")
        values = {key: _merged(project, row, present[key]) for key, row in rows.items()}
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    old = [present[key].label for key, new in values.items() if "label" in new]
    text = f"{counted(len(old), 'label')} set, replacing {sum(map(pd.notna, old))}."
    for name, noun in (("unsure", "unsure mark"), ("cell_count", "cell count")):
        if given := sum(
            bool(getattr(row, name) and values[k].get(name)) for k, row in rows.items()
        ):
            text += f" {counted(given, noun)} kept."
    if at_random:
        values = {key: new | {"random_rank": 0.0} for key, new in values.items()}
        text += f" The random sample takes in {counted(len(values), 'object')}."
    project.labels.edit("label", values, author)
    return text


def _merged(project: Project, row: LabelRow, present: Any) -> dict[str, Any]:
    """The columns that a file's row sets. What it leaves empty stays, unless the label changes."""
    values: dict[str, Any] = {}
    # An old count beside a new label is left over from the export, and was of the old class.
    is_new_count = row.cell_count and (
        pd.isna(present.cell_count) or present.cell_count != row.cell_count
    )
    if row.label or is_new_count:
        classes = project.class_list
        label = classes.named(row.label) if row.label else classes.nearest(row.cell_count or 0)
        if label != present.label:
            values = {"label": label, "unsure": False, "cell_count": None}
    if is_new_count:
        values["cell_count"] = row.cell_count
    # A doubt with no label is about the object, and casts none on a label given here.
    if row.unsure is not None and (row.label or values or pd.isna(present.label)):
        values["unsure"] = row.unsure
    return values
