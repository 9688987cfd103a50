"""Labels as a CSV file, as a spreadsheet saves it."""

import re
from pathlib import Path
from typing import NamedTuple

from napari_holo3d.data.exchange.tables import column_key, read_rows
from napari_holo3d.data.store.classes import name_key
from napari_holo3d.errors import InputError

_COLUMNS = ("object_id", "label", "unsure", "cell_count")
_MARKS = {"": None} | dict.fromkeys(["true", "yes", "y", "x", "1", "1.0"], True)
_MARKS |= dict.fromkeys(["false", "no", "n", "0", "0.0"], False)


class LabelRow(NamedTuple):
    """What a file says of one object. An empty cell or a missing column is None."""

    label: str | None
    unsure: bool | None
    cell_count: int | None


def read_labels(path: Path) -> dict[str, LabelRow]:
    """By object id, the rows that say anything. The header may follow a title, in any case."""
    header, *rows = read_rows(path, ["object_id"])
    names = list(map(column_key, header))
    if "label" not in names:
        raise InputError(f"{path} has no column `label`: start from an exported CSV.")
    if any(names.count(name) > 1 for name in _COLUMNS):
        raise InputError(f"{path} has two columns of one name: keep one of them.")
    return _labels([dict(zip(names, row, strict=False)) for row in rows], path)


def _labels(rows: list[dict[str, str]], path: Path) -> dict[str, LabelRow]:
    labels: dict[str, LabelRow] = {}
    for row in rows:
        object_id, label, unsure, cells = (row.get(name, "") for name in _COLUMNS)
        if unsure.lower() not in _MARKS:
            raise InputError(f"{path} gives {object_id} `unsure` {unsure!r}: write 1 or 0.")
        # Three zeros after a point or a comma could be thousands.
        if not (whole := re.fullmatch(r"([1-9]\d{0,8})(?:[.,]0{1,2})?|", cells)):
            raise InputError(
                f"{path} gives {object_id} {cells!r} cells: write a whole number from 1 up."
            )
        new = LabelRow(label or None, _MARKS[unsure.lower()], int(whole[1]) if cells else None)
        if any(new):
            old = labels.setdefault(object_id.lower(), new)
            if old[1:] != new[1:] or name_key(old.label or "") != name_key(label):
                raise InputError(f"{path} gives {object_id} two labels: keep one.")
    if not labels:
        raise InputError(f"{path} holds no labels: fill in its `label` column.")
    return labels
