"""Labels as a CSV file, as a spreadsheet saves it."""

import csv
import io
from pathlib import Path

from napari_holo3d.errors import InputError

_COLUMNS = ("object_id", "label")


def read_labels(path: Path) -> dict[str, str]:
    """The label of each object that has one. The header may follow a title, in any letter case."""
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as CSV UTF-8.") from error
    for delimiter in ",;\t":
        rows = csv.reader(io.StringIO(text), delimiter=delimiter)
        for header in rows:
            names = [cell.strip().lower().replace(" ", "_") for cell in header]
            if set(_COLUMNS) <= set(names):
                if any(names.count(name) > 1 for name in _COLUMNS):
                    raise InputError(f"{path} has two columns of one name: keep one of them.")
                return _labels([dict(zip(names, row, strict=False)) for row in rows], path)
    raise InputError(f"{path} has no columns `object_id` and `label`: start from an exported CSV.")


def _labels(rows: list[dict[str, str]], path: Path) -> dict[str, str]:
    labels: dict[str, str] = {}
    for row in rows:
        object_id, label = (row.get(name, "").strip() for name in _COLUMNS)
        # The export puts an apostrophe before a name that a spreadsheet would run.
        label = label[1:] if label[:2] in ("'=", "'+", "'-", "'@") else label
        if label and labels.setdefault(object_id.lower(), label).casefold() != label.casefold():
            raise InputError(f"{path} gives {object_id} two labels: keep one.")
    if not labels:
        raise InputError(f"{path} holds no labels: fill in its `label` column.")
    return labels
