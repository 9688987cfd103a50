"""Band-limited angular-spectrum propagation of whole images."""

import math
import threading
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from napari_holo3d.errors import InputError
from napari_holo3d.optics.device import new_image, to_tensor
from napari_holo3d.optics.kernel import Kernel, kernel_for, spread_px
from napari_holo3d.optics.parallel import on_all_cores
from napari_holo3d.specs import Optics, check_frame_shape, checked_depth

_STRIP_PIXELS = 3 * 2**16
_PATCH_STRIP_PIXELS = 2**16
_TILE_ROWS = 8  # complex values in a cache line, which makes the transposition cheap
_SPECTRA_KEPT = 2
_SPREAD_ALLOWANCE = 1.15  # room for the kernel's fade-out
_TAIL_PX = 16  # and for the tails of its impulse response


def propagate(field: ArrayLike, dz_um: float, optics: Optics) -> NDArray[np.complex64]:
    """Move a complex field `dz_um` along the light, with the carrier removed.

    Reconstruction at depth `z` is propagation by `-z`. Beyond its edges the field is taken to go
    on at the mean of its border, so nothing wraps round from the opposite side.

    Parameters
    ----------
    field : `(..., height, width)`, real or complex.
    dz_um : the distance in the medium, of either sign.

    Examples
    --------
    >>> optics = Optics(wavelength_um=0.65, pixel_um=0.5, medium_index=1.333)
    >>> np.allclose(propagate(np.ones((64, 64)), 250.0, optics), 1)
    True
    """
    check_frame_shape(np.shape(field)[-2:])
    fields = to_tensor(field)
    if fields.ndim < 2 or not fields.numel():
        raise InputError(f"A field needs rows and columns, but its shape is {tuple(fields.shape)}.")
    if not fields.isfinite().all():
        raise InputError("The field holds NaN or infinite values: replace them first.")
    moved = [Wave(plane, optics).field(dz_um) for plane in fields.reshape(-1, *fields.shape[-2:])]
    return torch.stack(moved).reshape(fields.shape).cpu().numpy()


def fft_size(least: int) -> int:
    """The smallest multiple of 16 from `least` up that has no prime factor above 5."""
    from scipy.fft import next_fast_len

    return 16 * next_fast_len(math.ceil(least / 16), real=True)


class Wave:
    """A field that keeps its spectrum, so that each new distance costs one inverse FFT.

    The field is padded with `surround` (by default the mean of its border) as widely as the light
    spreads. Padding comes in a few steps, so scrubbing seldom needs a new spectrum. Threads may
    share a wave.
    """

    def __init__(
        self, field: torch.Tensor, optics: Optics, surround: complex | None = None
    ) -> None:
        if surround is None:
            border = torch.cat([field[0], field[-1], field[:, 0], field[:, -1]])
            surround = border.mean().item()
        self.source, self.optics, self.surround = field, optics, surround
        self._spectra: dict[Kernel, torch.Tensor] = {}
        self._buffer: torch.Tensor | None = None
        self._lock = threading.Lock()

    def field(self, dz_um: float) -> torch.Tensor:
        """The complex field `dz_um` along the light."""
        field = new_image(self.source.shape, True, self.source.device)
        self._transform(dz_um, field.__setitem__)
        return field

    def amplitude(self, dz_um: float) -> torch.Tensor:
        """The modulus of `field(dz_um)`, without ever holding the whole field."""
        amplitude = new_image(self.source.shape, False, self.source.device)

        def store(rows: slice, strip: torch.Tensor) -> None:
            squares = torch.view_as_real(strip).square_()
            torch.add(squares[..., 0], squares[..., 1], out=amplitude[rows]).sqrt_()

        self._transform(dz_um, store)
        return amplitude

    def patch(self, dz_um: float, top: int, left: int, size: int) -> torch.Tensor:
        """A square of `field(dz_um)`, from only the pixels whose light can reach it.

        Beyond the image's edges it holds `surround`.
        """
        whole = self._kernel(checked_depth(dz_um))
        assert whole.reach_px is not None
        patch = self.source.new_full((size, size), self.surround, dtype=torch.complex64)
        spread = _SPREAD_ALLOWANCE * spread_px(dz_um, self.optics) + _TAIL_PX
        across, down = (
            _Span.around(start, size, side, min(math.ceil(spread), reach), period)
            for start, side, reach, period in zip(
                (left, top), self.source.shape[::-1], whole.reach_px, whole.shape, strict=True
            )
        )
        if across is None or down is None:
            return patch
        kernel = kernel_for((across.period, down.period), self.optics, whole.device, whole.reach_px)
        scattered = self.source[down.source, across.source] - self.surround
        parts = (scattered.real, scattered.imag) if scattered.is_complex() else (scattered,)
        for part, unit in zip(parts, (1, 1j), strict=False):
            moved = _moved_window(part, kernel, dz_um, down.wanted, across.wanted)
            patch[down.target, across.target] += unit * moved
        return patch

    def _transform(self, dz_um: float, store: Callable[[slice, torch.Tensor], None]) -> None:
        """The inverse FFT, one axis at a time, in strips that stay in a core's cache."""
        height, width = self.source.shape
        kernel = self._kernel(checked_depth(dz_um))
        padded_width, kernel_rows = kernel.shape[0], kernel.rows_at(dz_um)
        step = _STRIP_PIXELS // max(kernel.shape) if self.source.is_cpu else padded_width
        step, tiles_per_strip = max(1, step), max(1, step // _TILE_ROWS)

        def down_columns(first: int) -> None:
            for columns, transfer in kernel.mirrored(
                first, kernel_rows(slice(first, first + step))
            ):
                halfway = torch.fft.ifft(spectrum[columns] * transfer, norm="forward")
                if columns.start == 0:
                    halfway[0] += self.surround
                halfway = halfway[:, : len(tiles) * _TILE_ROWS].unflatten(1, (-1, _TILE_ROWS))
                tiles[:, columns] = halfway.transpose(0, 1)

        def along_rows(first: int) -> None:
            halfway = tiles[first : first + tiles_per_strip].transpose(1, 2)
            strip, top = torch.fft.ifft(halfway, norm="forward").flatten(0, 1), first * _TILE_ROWS
            store(slice(top, top + len(strip)), strip[: height - top, :width])

        with self._lock:
            spectrum, tiles = self._spectrum(kernel), self._tiles(padded_width)
            list(on_all_cores(down_columns, range(0, padded_width // 2 + 1, step)))
            list(on_all_cores(along_rows, range(0, len(tiles), tiles_per_strip)))

    def _kernel(self, dz_um: float) -> Kernel:
        """The kernel, transposed like the spectrum, whose padding holds the light's spread."""
        spread = _SPREAD_ALLOWANCE * spread_px(dz_um, self.optics)
        height, width = self.source.shape
        reach = _padding(width, spread), _padding(height, spread)
        shape = fft_size(width + reach[0]), fft_size(height + reach[1])
        return kernel_for(shape, self.optics, self.source.device, reach)

    def _spectrum(self, kernel: Kernel) -> torch.Tensor:
        """Transposed, so that the second pass of the inverse FFT gives the image's rows."""
        spectrum = self._spectra.pop(kernel, None)
        if spectrum is None:
            scattered = self.source.T - self.surround
            spectrum = torch.fft.fft2(scattered, kernel.shape, norm="forward").contiguous()
        self._spectra = dict([*self._spectra.items(), (kernel, spectrum)][-_SPECTRA_KEPT:])
        return spectrum

    def _tiles(self, columns: int) -> torch.Tensor:
        """The buffer between the two passes: `(tile, column, row in the tile)`."""
        if self._buffer is None or self._buffer.shape[1] <= columns:
            count = math.ceil(len(self.source) / _TILE_ROWS)
            # One spare column keeps the tiles from sharing cache sets.
            self._buffer = new_image((count, columns + 1, _TILE_ROWS), True, self.source.device)
        return self._buffer[:, :columns]


class _Span(NamedTuple):
    """One axis of a patch: the pixels that light it, its place among them, and in the result."""

    source: slice
    wanted: slice
    target: slice
    period: int

    @classmethod
    def around(cls, start: int, size: int, side: int, reach: int, longest: int) -> Self | None:
        first, stop = max(start, 0), min(start + size, side)
        if first >= stop:
            return None
        low, high = max(first - reach, 0), min(stop + reach, side)
        # Light may wrap round, as long as it cannot land on the patch.
        period = max(high - first, stop - low) + reach
        return cls(
            slice(low, high),
            slice(first - low, stop - low),
            slice(first - start, stop - start),
            min(4 * fft_size(math.ceil(period / 4)), longest),
        )


def _moved_window(
    image: torch.Tensor, kernel: Kernel, dz_um: float, rows: slice, columns: slice
) -> torch.Tensor:
    """Some rows and columns of a propagated real image, under a transposed kernel."""
    width, height = kernel.shape
    half = torch.fft.rfft(image, width).T
    forward, mirrored = half.new_empty(2, len(half), rows.stop - rows.start)
    step = max(1, _PATCH_STRIP_PIXELS // height) if image.is_cpu else width
    kernel_rows = kernel.rows_at(dz_um)
    for strip in (slice(first, first + step) for first in range(0, len(half), step)):
        spectrum, transfer = torch.fft.fft(half[strip], height), kernel_rows(strip)
        forward[strip] = torch.fft.ifft(spectrum * transfer)[:, rows]
        # A real image's other half spectrum is this one's conjugate, and the kernel is even.
        mirrored[strip] = torch.fft.fft(spectrum.conj_physical_().mul_(transfer))[:, rows] / height
    return torch.fft.ifft(torch.cat([forward, mirrored[1:-1].flip(0)]).T)[:, columns]


def _padding(side: int, spread: float) -> int:
    """An eighth of the side, doubled until it holds the spread or reaches its limit."""
    # Light that travels a whole side has left the image. Large images stop at half a side, which
    # still keeps every fringe of an object in the middle.
    limit = min(side, max(512, side // 2))
    padding = max(32, side // 8)
    while padding < min(spread, limit):
        padding *= 2
    return min(padding, max(32, limit))
