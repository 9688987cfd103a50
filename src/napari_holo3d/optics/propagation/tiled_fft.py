"""A large image's spectrum, and its inverse FFT in strips that stay in a core's cache."""

import math
import sys
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import torch

from napari_holo3d.optics.arrays.boxes import Box
from napari_holo3d.optics.arrays.device import new_image
from napari_holo3d.optics.arrays.fast_math import library_for
from napari_holo3d.optics.arrays.parallel import share_out
from napari_holo3d.optics.propagation.kernel import Kernel

_STRIP_PIXELS = 2**16
_TILE_ROWS = 16  # complex values in two cache lines, which makes the transposition cheap


@cache
def fft_size(least: int) -> int:
    """The smallest multiple of 16 from `least` up whose FFT is quick."""
    from scipy.fft import next_fast_len

    return min(unit * next_fast_len(math.ceil(least / unit), real=True) for unit in (16, 64 * 7))


def fft2_in_place(image: torch.Tensor, inverse: bool = False) -> torch.Tensor:
    """With `norm="forward"`. Fresh memory for a whole frame can cost more than its transform."""
    if image.device.type != "cpu":
        return (torch.fft.ifft2 if inverse else torch.fft.fft2)(image, norm="forward")
    from scipy.fft import fft2, ifft2

    transform = ifft2 if inverse else fft2
    return torch.from_numpy(transform(image.numpy(), norm="forward", overwrite_x=True))


class TiledSpectrum:
    """Of an image padded with `surround` to the shape of `kernel`, which is transposed.

    The kernel is even, so each strip of it serves a strip of the spectrum and its mirror image.
    Threads may share a spectrum.

    Parameters
    ----------
    box : the rows and columns that `move` gives. It must end 16 rows short of the padded image.
    """

    def __init__(self, image: torch.Tensor, surround: complex, kernel: Kernel, box: Box) -> None:
        self._kernel, self._surround, (self._rows, self._columns) = kernel, surround, box
        self._halves = _halves(image, surround, *kernel.shape)
        count = math.ceil((self._rows.stop - self._rows.start) / _TILE_ROWS)
        # Between the two passes: (tile, column, row in the tile). One spare column keeps the tiles
        # from sharing cache sets.
        self._tiles = new_image((count, kernel.shape[0] + 1, _TILE_ROWS), True, image.device)
        self._lock = threading.Lock()

    def move(self, dz_um: float, store: Callable[[slice, torch.Tensor], object]) -> None:
        """Give `store` each strip of rows of the box, `dz_um` along the light."""
        (width, height), (lit, kernel_rows) = self._kernel.shape, self._kernel.rows_at(dz_um)
        library, count = library_for(self._tiles.device), self._rows.stop - self._rows.start
        halves, tiles = library.asarray(self._halves), library.asarray(self._tiles)
        rows = slice(self._rows.start, self._rows.start + len(tiles) * _TILE_ROWS)
        column_step = _strip(self._tiles, height)
        tile_step = _strip(self._tiles, width * _TILE_ROWS)

        def as_tiles(columns: torch.Tensor) -> Any:
            wanted = library.asarray(columns)[:, rows]
            return wanted.reshape(len(wanted), -1, _TILE_ROWS).swapaxes(0, 1)

        def down_columns(first: int) -> None:
            strip = slice(first, min(first + column_step, lit))
            transfer, positive = kernel_rows(strip), halves[0, strip]
            product = positive * transfer
            tiles[:, strip] = as_tiles(torch.fft.ifft(torch.as_tensor(product), norm="forward"))
            transfer *= halves[1, strip] if len(halves) > 1 else library.conj(positive)
            columns = as_tiles(torch.fft.fft(torch.as_tensor(transfer)))
            # Column 0's mirror image lands in the spare column.
            tiles[:, width + 1 - strip.stop : width + 1 - first] = library.flip(columns, (1,))

        def along_rows(first: int) -> None:
            halfway = tiles[first : first + tile_step, :width].swapaxes(1, 2).reshape(-1, width)
            strip = torch.fft.ifft(torch.as_tensor(halfway), norm="forward")
            top = first * _TILE_ROWS
            store(slice(top, top + len(halfway)), strip[: count - top, self._columns])

        with self._lock:
            share_out(down_columns, range(0, lit, column_step))
            # Columns past the aperture or the band limit are dark, and need no transform.
            tiles[:, lit : width + 1 - lit] = 0
            tiles[:, 0] += self._surround
            share_out(along_rows, range(0, len(tiles), tile_step))


def _halves(image: torch.Tensor, surround: complex, width: int, height: int) -> torch.Tensor:
    """The spectrum of `image - surround` at `(fx, fy)` and `(-fx, -fy)`, a row for each `fx` ≥ 0.

    A real image has only the first, since the second is its conjugate.
    """
    count, is_complex = width // 2 + 1, torch.result_type(image, surround).is_complex
    halves = new_image((1 + is_complex, count, height), True, image.device)
    library = library_for(image.device)
    values = library.asarray(halves)
    row_step, column_step = (_strip(image, length) for length in (width, height))

    def along_rows(first: int) -> None:
        rows = slice(first, min(first + row_step, len(image)))
        transform = torch.fft.fft if is_complex else torch.fft.rfft
        spectra = library.asarray(transform(image[rows] - surround, width, norm="forward"))
        values[0, :, rows] = spectra[:, :count].T
        if is_complex:
            values[1, 0, rows] = spectra[:, 0]
            values[1, 1:, rows] = library.flip(spectra[:, count - 1 :], (1,)).T

    def down_columns(first: int) -> None:
        strips = halves[:, first : first + column_step]
        strips[..., len(image) :] = 0
        strips[0] = torch.fft.fft(strips[0], norm="forward")
        if is_complex:
            strips[1] = torch.fft.ifft(strips[1])

    share_out(along_rows, range(0, len(image), row_step))
    share_out(down_columns, range(0, count, column_step))
    return halves


def _strip(image: torch.Tensor, length: int) -> int:
    """How many lines of this length to transform at once. A GPU takes them all."""
    return max(1, _STRIP_PIXELS // length) if image.is_cpu else sys.maxsize
