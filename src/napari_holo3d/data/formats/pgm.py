"""PGM, which Pillow would rescale to 8 or 16 bits, and the LISST-Holo's frames."""

import math
import re
import struct
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_holo3d.data.formats.base import Circumstances
from napari_holo3d.data.formats.clocks import clock_reading
from napari_holo3d.data.formats.picture import Picture
from napari_holo3d.errors import InputError
from napari_holo3d.specs import check_frame_shape

# The kind, and then the width, height and white level, with comments anywhere between them.
_HEADER = re.compile(rb"P([25])" + rb"(?:\s|#[^\r\n]*+)+(\d+)" * 3 + rb"\s")
_MOST_HEADER_BYTES = 65536
_LISST_SHAPE, _LISST_OPTICS = (1200, 1600), {"wavelength_um": 0.658, "pixel_um": 4.4}
# Its trailer has the seconds since 1970 at byte 0, the pressure in counts at 8, and at 116 the
# coefficients that turn those into metres.
_LISST_TRAILER = struct.Struct("<I4xI104x3f")
_DEPTH_RANGE_M = -10, 11_000


class Pgm(Picture):
    """One frame, with the camera's own numbers. Any other content is read as a `Picture`."""

    names = ("PGM",)
    suffixes = (".pgm",)
    is_bare = False

    def __init__(self, path: Path, resources: ExitStack) -> None:
        super().__init__(path, resources)
        self._file = resources.enter_context(path.open("rb"))
        self._header = _HEADER.match(self._file.read(_MOST_HEADER_BYTES))
        if self._header:
            _, width, height, white = map(int, self._header.groups())
            self._shape, self._dtype = (height, width), np.dtype("u1" if white < 256 else "u2")
        if trailer := self._lisst_trailer():
            self.circumstances = _lisst_circumstances(trailer)

    def __getitem__(self, index: int) -> NDArray[Any]:
        if not self._header:
            return super().__getitem__(index)
        check_frame_shape(self._shape)
        count = math.prod(self._shape)
        self._file.seek(self._header.end())
        if self._header[1] == b"2":
            pixels = np.array(re.sub(rb"#.*", b"", self._file.read()).split()[:count], int)
        else:
            pixels = np.fromfile(self._file, self._dtype.newbyteorder(">"), count)
        if pixels.size < count:
            raise InputError("The file is cut short: copy it again, whole.")
        return pixels.astype(self._dtype).reshape(self._shape)

    def optics(self) -> dict[str, float]:
        return _LISST_OPTICS if self._lisst_trailer() else {}

    def _lisst_trailer(self) -> bytes:
        """A LISST-Holo frame is a PGM of its size, with a trailer after the pixels."""
        if not self._header or self._header[1] != b"5" or self._shape != _LISST_SHAPE:
            return b""
        self._file.seek(self._header.end() + math.prod(self._shape) * self._dtype.itemsize)
        trailer = self._file.read(_LISST_TRAILER.size)
        return trailer if len(trailer) == _LISST_TRAILER.size else b""


def _lisst_circumstances(trailer: bytes) -> Circumstances:
    seconds, counts, a, b, c = _LISST_TRAILER.unpack(trailer)
    depth_m = b * counts + c
    # With no reading or no calibration, that would be a constant and not a depth.
    is_measured = counts > 0 and b > 0 and _DEPTH_RANGE_M[0] <= depth_m <= _DEPTH_RANGE_M[1]
    # Only the straight line is confirmed, so there is no depth where a curve would differ from it.
    is_measured &= abs(a) * counts**2 <= max(0.1, 0.01 * depth_m)
    time = clock_reading(datetime.fromtimestamp(seconds, UTC))
    return Circumstances(time, round(depth_m, 3) if is_measured else None)
