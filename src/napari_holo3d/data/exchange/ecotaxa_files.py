"""EcoTaxa's tables: the typed TSV that it imports, and the annotations in what it exports."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import pandas as pd

from napari_holo3d.data.exchange.tables import as_csv, column_key, read_rows, rows_in
from napari_holo3d.errors import InputError

_MOST_CHARACTERS = 250
_CATEGORY, _STATUS = "object_annotation_category", "object_annotation_status"
_IS_UNSURE = {"validated": False, "dubious": True}


class Annotation(NamedTuple):
    """What a person said of one object. `time` is the digits of its date and time, if given."""

    category: str
    unsure: bool
    person: str
    time: str


def typed_tsv(table: pd.DataFrame) -> bytes:
    """A table as EcoTaxa imports it, with each column's type under its name."""
    texts = table.select_dtypes(exclude="number").astype("string")
    # One character is spare, for the apostrophe that keeps a name from being a formula.
    tidy = {
        name: texts[name].str.replace(r"[\t\r\n]", " ", regex=True).str[: _MOST_CHARACTERS - 1]
        for name in texts
    }
    types = ["[t]" if name in texts else "[f]" for name in table]
    head = "".join("\t".join(line) + "\n" for line in (list(table), types))
    # Without the byte-order mark, EcoTaxa would read Latin-1.
    return (head + as_csv(table.assign(**tidy), header=False, separator="\t")).encode("utf-8-sig")


def is_ecotaxa(path: Path) -> bool:
    """Whether a file of labels is an archive or a table of EcoTaxa's."""
    with path.open("rb") as file:
        return path.suffix.lower() == ".zip" or _CATEGORY.encode() in file.readline()


def read_annotations(path: Path) -> dict[str, Annotation]:
    """By object id, what is validated or dubious. A prediction is nobody's word."""
    annotations: dict[str, Annotation] = {}
    for header, *rows in _tables(path):
        names = list(map(column_key, header))
        if missing := [name for name in (_CATEGORY, _STATUS) if name not in names]:
            raise InputError(f"{path} has no column `{missing[0]}`: export it from EcoTaxa again.")
        for cells in rows:
            row = dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
            if (unsure := _IS_UNSURE.get(row[_STATUS].lower())) is None or not row[_CATEGORY]:
                continue
            person, date, time = (
                row.get(f"object_annotation_{name}", "") for name in ("person_name", "date", "time")
            )
            new = Annotation(row[_CATEGORY], unsure, person, re.sub(r"\D", "", date + time))
            if annotations.setdefault(row["object_id"].lower(), new)[:2] != new[:2]:
                raise InputError(f"{path} gives {row['object_id']} two labels: keep one.")
    return annotations


def _tables(path: Path) -> Iterator[list[list[str]]]:
    """An export that is split by sample or by category has a table for each."""
    if path.suffix.lower() != ".zip":
        yield read_rows(path, ["object_id"])
        return
    try:
        with zipfile.ZipFile(path) as archive:
            names = [n for n in archive.namelist() if PurePosixPath(n.lower()).match("[!.]*.tsv")]
            if not names:
                raise InputError(
                    f"{path} holds no table from EcoTaxa: if it holds class folders, unzip it."
                )
            for name in names:
                yield rows_in(_decoded(archive.read(name)), ["object_id"], f"{name} in {path}")
    except (zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not a whole zip: download it again.") from error


def _decoded(content: bytes) -> str:
    """EcoTaxa exports UTF-8 or Latin-1, and does not say which."""
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("latin-1")
