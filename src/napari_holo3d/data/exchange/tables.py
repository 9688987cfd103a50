"""Tables as CSV, and as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from napari_holo3d.data.files import writing
from napari_holo3d.errors import InputError

WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods")

_FORMULA_START = re.compile(r"^(?=[=+\-@\t\r])(?!-\d+(\.\d+)?$)")
_ESCAPE = re.compile(r"^'(?=[=+\-@])")


def column_key(name: str) -> str:
    """What the ways of typing a heading share: `Chamber depth (µm)` is `chamber_depth_um`."""
    return "_".join(re.findall(r"[^\W_]+", re.sub("[µμ]", "u", name.lower())))


def read_rows(path: Path, keys: Sequence[str]) -> list[list[str]]:
    """A sheet's cells as text, from the row that heads a column with one of these keys.

    Raises
    ------
    InputError : if it is no table, or has no such column.
    """
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        from python_calamine import CalamineError

        try:
            sheets = pd.read_excel(
                path, None, header=None, dtype=str, na_filter=False, engine="calamine"
            )
        except CalamineError as error:
            raise InputError(f"{path} can't be read ({error}): save it as CSV UTF-8.") from error
        readings = [sheet.fillna("").to_numpy().tolist() for sheet in sheets.values()]
        return _from_heading(readings, keys, path)
    try:
        return rows_in(path.read_text("utf-8-sig"), keys, path)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as CSV UTF-8.") from error


def rows_in(text: str, keys: Sequence[str], name: object) -> list[list[str]]:
    """`read_rows` for text whose cells are set apart by commas, semicolons or tabs."""
    try:
        readings = [
            list(csv.reader(io.StringIO(text), delimiter=each, skipinitialspace=True))
            for each in ",;\t"
        ]
    except csv.Error as error:
        raise InputError(f"{name} is not a table ({error}): save it as CSV UTF-8.") from error
    return _from_heading(readings, keys, name)


def _from_heading(
    readings: list[list[list[str]]], keys: Sequence[str], name: object
) -> list[list[str]]:
    """The reading with the widest heading, less empty rows and what `as_csv` added."""
    found = [
        next((rows[at:] for at, row in enumerate(rows) if set(map(column_key, row)) & {*keys}), [])
        for rows in readings
    ]
    if not any(found):
        raise InputError(f"{name} has no column `{keys[0]}`: start from a table that Holo3D wrote.")
    rows = max(filter(None, found), key=lambda rows: len(rows[0]))
    cells = ([_ESCAPE.sub("", cell.strip()) for cell in row] for row in rows)
    return list(filter(any, cells))


def as_csv(
    table: pd.DataFrame, header: bool = True, missing: str = "", separator: str = ","
) -> str:
    """CSV text. A name that a spreadsheet would run as a formula gets an apostrophe in front."""
    texts = table.select_dtypes(["object", "string"]).astype("string")
    safe = table.copy()
    for name in texts:
        safe[name] = texts[name].str.replace(_FORMULA_START, "'", regex=True)
    return safe.to_csv(
        sep=separator,
        index=False,
        header=header and [_FORMULA_START.sub("'", str(name)) for name in table],
        na_rep=missing,
        float_format="%.7g",
        lineterminator="\n",
    )


def write_csv(table: pd.DataFrame, path: Path, overwrite: bool = False) -> None:
    """Write a table as UTF-8 CSV. Beyond ASCII, Excel needs the byte-order mark to read it."""
    text = as_csv(table)
    with writing(path, overwrite) as partial:
        partial.write_text(text, "utf-8" if text.isascii() else "utf-8-sig")
