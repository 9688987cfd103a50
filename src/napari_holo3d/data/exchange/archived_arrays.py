"""An array in an `.npz`, read a row at a time."""

import math
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from napari_holo3d.data.formats.base import file_version
from napari_holo3d.errors import InputError


class ArchivedArray:
    """Rows are quick to read in order. The file is open only from the first row to the last."""

    def __init__(self, path: Path, name: str) -> None:
        self._path, self._version = path, file_version(path)
        with zipfile.ZipFile(path) as archive:
            self._member = name if name in archive.namelist() else f"{name}.npy"
            with archive.open(self._member) as stream:
                self.shape, self._is_by_columns, self._type = _header(stream)
        if self._type.hasobject:
            raise InputError(f"`{name}` holds Python objects: save it as one array of numbers.")
        self._rows: Iterator[NDArray[Any]] = iter(())
        self._next = self.shape[0] if self.shape else 0

    def row(self, index: int) -> NDArray[Any]:
        if index < self._next:
            self._rows, self._next = self._every_row(), 0
        # If this row can't be read, the next call starts again.
        skipped, self._next = index - self._next, self.shape[0]
        row = next(islice(self._rows, skipped, None))
        self._next = index + 1
        if self._next == self.shape[0]:
            next(self._rows, None)
        return row

    def _every_row(self) -> Iterator[NDArray[Any]]:
        if file_version(self._path) != self._version:
            raise InputError("It has changed since it was read: import it again.")
        with zipfile.ZipFile(self._path) as archive, archive.open(self._member) as stream:
            if self._is_by_columns:  # Each row is then spread over the whole file.
                yield from npy.read_array(stream)
                return
            _header(stream)
            size = math.prod(self.shape[1:]) * self._type.itemsize
            for _ in range(self.shape[0]):
                yield np.frombuffer(stream.read(size), self._type).reshape(self.shape[1:])


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    is_first = npy.read_magic(stream) == (1, 0)
    return (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(stream)
