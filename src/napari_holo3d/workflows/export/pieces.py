"""The object table as CSV, written in pieces so that it is never whole in memory."""

import codecs
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from napari_holo3d.data.exchange.tables import as_csv
from napari_holo3d.data.files import writing
from napari_holo3d.data.store.project import Project
from napari_holo3d.progress import Progress

ROWS_A_PIECE = 5000


def object_pieces(project: Project, progress: Progress) -> Iterator[pd.DataFrame]:
    """`Project.objects` in order. An empty project has one empty piece."""
    ids = project.object_ids()
    for first in range(0, len(ids) or 1, ROWS_A_PIECE):
        progress(first, len(ids), "Exporting")
        yield project.select(ids[first : first + ROWS_A_PIECE])


def write_pieces(pieces: Iterable[pd.DataFrame], path: Path, overwrite: bool = False) -> int:
    """Write what `write_csv` would of them all, and give the number of rows."""
    rows, is_ascii = 0, True
    with writing(path, overwrite) as partial, tempfile.TemporaryFile(dir=partial.parent) as body:
        for piece in pieces:
            body.write((text := as_csv(piece, header=not body.tell())).encode())
            rows, is_ascii = rows + len(piece), is_ascii and text.isascii()
        body.seek(0)
        with partial.open("wb") as file:
            # Only the last piece settles whether the file starts with a byte-order mark.
            file.write(b"" if is_ascii else codecs.BOM_UTF8)
            shutil.copyfileobj(body, file)
    return rows
