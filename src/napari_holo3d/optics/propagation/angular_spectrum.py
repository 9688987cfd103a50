"""Band-limited angular-spectrum propagation of whole images."""

import math
import threading
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from napari_holo3d.errors import InputError
from napari_holo3d.optics.arrays.boxes import Box, shape_of
from napari_holo3d.optics.arrays.device import new_image, to_tensor
from napari_holo3d.optics.arrays.fast_math import modulus
from napari_holo3d.optics.propagation.kernel import Kernel, kernel_for, spread_px
from napari_holo3d.optics.propagation.tiled_fft import TiledSpectrum, fft_size
from napari_holo3d.specs import Optics, check_frame_shape, checked_depth

_SPECTRA_KEPT = 2
_LEAST_PADDING_PX, _PADDING_STEP = 32, 2**0.5
_SPREAD_ALLOWANCE = 1.15  # room for the kernel's fade-out
_TAIL_PX = 16  # and for the tails of its impulse response


def propagate(field: ArrayLike, dz_um: float, optics: Optics) -> NDArray[np.complex64]:
    """Move a complex field `dz_um` along the light, with the carrier removed.

    Reconstruction at depth `z` is propagation by `-z`. Beyond its edges the field is taken to go
    on at the mean of its border, so nothing wraps round from the opposite side.

    Parameters
    ----------
    field : array_like
        Real or complex, shaped `(..., height, width)`.
    dz_um : float
        The distance in the medium, in µm, of either sign.
    optics : Optics
        The instrument's.

    Returns
    -------
    ndarray of complex64
        The moved field, in the same shape.

    Raises
    ------
    InputError
        If the field is not an image, or it or the distance is not finite.

    References
    ----------
    K. Matsushima and T. Shimobaba, Opt. Express 17, 19662–19673 (2009): the band-limited angular
    spectrum method.

    Examples
    --------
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


def reach_px(dz_um: float, optics: Optics) -> int:
    """How far round a pixel lies all the light that reaches it over `dz_um`."""
    return math.ceil(_SPREAD_ALLOWANCE * spread_px(dz_um, optics) + _TAIL_PX)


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
        self._spectra: dict[Kernel, TiledSpectrum] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        """A worker process gets the field without its spectra."""
        return type(self), (self.source, self.optics, self.surround)

    def field(self, dz_um: float) -> torch.Tensor:
        """The complex field `dz_um` along the light."""
        field = new_image(self.source.shape, True, self.source.device)
        self._spectrum(dz_um).move(dz_um, field.__setitem__)
        return field

    def amplitude(self, dz_um: float) -> torch.Tensor:
        """The modulus of `field(dz_um)`, without ever holding the whole field."""
        amplitude = new_image(self.source.shape, False, self.source.device)
        self._spectrum(dz_um).move(dz_um, lambda rows, strip: modulus(strip, amplitude[rows]))
        return amplitude

    def region(self, dz_um: float, box: Box) -> torch.Tensor:
        """A part of `field(dz_um)`, from only the pixels whose light can reach it.

        The box must overlap the image, and may go beyond its edges.
        """
        down, across = self._spans(dz_um, box)
        scattered = self.source[down.source, across.source] - self.surround
        if down.lead or across.lead:
            scattered = torch.nn.functional.pad(scattered, (across.lead, 0, down.lead, 0))
        limits = None if self.holds_all_light(dz_um) else self._padding(dz_um)[::-1]
        kernel = kernel_for((across.period, down.period), self.optics, scattered.device, limits)
        field = new_image(shape_of(box), True, scattered.device)
        spectrum = TiledSpectrum(scattered, 0, kernel, (down.wanted, across.wanted))
        spectrum.move(dz_um, field.__setitem__)
        return field.add_(self.surround)

    def holds_all_light(self, dz_um: float) -> bool:
        """False where light spreads further than the image is padded, and the rest is dropped."""
        return reach_px(dz_um, self.optics) <= min(self._padding(dz_um))

    def _padding(self, dz_um: float) -> tuple[int, int]:
        """Of the rows and the columns: the first step that holds the light's spread, or a limit."""
        spread = reach_px(checked_depth(dz_um), self.optics)
        padding = max(_LEAST_PADDING_PX, min(self.source.shape) // 8)
        while padding < min(spread, max(self.source.shape)):
            padding = math.ceil(padding * _PADDING_STEP)
        # Light that travels a whole side has left the image. Large images stop at half a side,
        # which still keeps every fringe of an object in the middle.
        down, across = (
            max(_LEAST_PADDING_PX, min(padding, side, max(512, side // 2)))
            for side in self.source.shape
        )
        return down, across

    def _spans(self, dz_um: float, box: Box) -> list["_Span"]:
        axes = zip(box, self.source.shape, self._padding(dz_um), strict=True)
        reach = reach_px(dz_um, self.optics)
        return [_Span.of(wanted, side, min(reach, limit)) for wanted, side, limit in axes]

    def _spectrum(self, dz_um: float) -> TiledSpectrum:
        (height, width), (down, across) = self.source.shape, self._padding(dz_um)
        shape = fft_size(width + across), fft_size(height + down)
        kernel = kernel_for(shape, self.optics, self.source.device, (across, down))
        with self._lock:
            spectrum = self._spectra.pop(kernel, None) or TiledSpectrum(
                self.source, self.surround, kernel, (slice(0, height), slice(0, width))
            )
            self._spectra = dict([*self._spectra.items(), (kernel, spectrum)][-_SPECTRA_KEPT:])
        return spectrum


class _Span(NamedTuple):
    """One axis of a region: the pixels that light it, the zeros before them, and its place."""

    source: slice
    lead: int
    wanted: slice
    period: int

    @classmethod
    def of(cls, wanted: slice, side: int, reach: int) -> Self:
        low, high = max(wanted.start - reach, 0), min(wanted.stop + reach, side)
        origin = min(wanted.start, low)
        # Light may wrap round, as long as it cannot land on the region.
        period = max(high - wanted.start, wanted.stop - low) + reach
        period = max(period, wanted.stop - origin + _TAIL_PX)
        place = slice(wanted.start - origin, wanted.stop - origin)
        return cls(slice(low, high), low - origin, place, fft_size(period))
