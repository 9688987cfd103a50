"""Crops and outlines as bytes.

An exact crop is its amplitude and phase as little-endian float16. A compact one is its complex
field's cosine transform, rounded to a step near its own noise, and deflated.
"""

import hashlib
import math
import struct
import zlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft

STORED_TYPE = np.dtype("<f2")

# No exact crop or outline starts so, since these bytes are not a number.
_COMPACT = b"\xff\xff\xff\xff"
_HEADER = struct.Struct("<4sHf")
# Over the whole crop, the step is this many times the noise.
_STEP_IN_NOISE = 0.85
# As shares of the light. With no noise the first still keeps it small, and the second bounds the
# loss where fine texture is taken for noise.
_LEAST_STEP, _MOST_STEP = 0.004, 0.075
# The middle, within this share of the side, is kept this many times as finely as the edges. For the
# same room, a classifier's probabilities then move a third less.
_MIDDLE_SHARE, _MIDDLE_GAIN = 0.25, 3
_BAND_SHARE = 0.5
_POINT_TYPE, _STEPS_A_PIXEL = np.dtype("<f4"), 32


def exact(image: NDArray[np.floating]) -> bytes:
    return image.astype(STORED_TYPE).tobytes()


def compact(image: NDArray[np.floating]) -> bytes:
    """A square crop whose phase is wrapped."""
    amplitude, phase = image.astype(np.float32)
    side, light = len(phase), float(np.mean(amplitude)) or 1.0
    terms = fft.dctn(
        _gain(side) * amplitude * [np.cos(phase), np.sin(phase)], axes=(1, 2), norm="ortho"
    )
    terms = terms.reshape(2, -1)[:, _low_to_high(side)]
    # An object's own detail is in few terms, so the median of the others is the noise.
    noise = 1.48 * np.median(np.abs(terms[:, : math.ceil(_BAND_SHARE * side**2) : 3]))
    step = np.float32(np.clip(_STEP_IN_NOISE * noise, _LEAST_STEP * light, _MOST_STEP * light))
    return _HEADER.pack(_COMPACT, side, step) + _deflated(np.rint(terms.T / step))


def decoded(stored: bytes) -> NDArray[np.float16]:
    """`(2, side, side)`, from either form."""
    if not stored.startswith(_COMPACT):
        values = np.frombuffer(stored, STORED_TYPE)
        return values.reshape(2, math.isqrt(len(values) // 2), -1)
    _, side, step = _HEADER.unpack_from(stored)
    terms = np.empty((2, side**2), np.float32)
    terms[:, _low_to_high(side)] = _inflated(stored[_HEADER.size :]).reshape(-1, 2).T
    real, imaginary = fft.idctn(step * terms.reshape(2, side, side), axes=(1, 2), norm="ortho")
    return np.stack(
        [np.sqrt(real**2 + imaginary**2) / _gain(side), np.arctan2(imaginary, real)],
        dtype=STORED_TYPE,
    )


def digest_of(content: bytes) -> int:
    """64 bits of an exact crop, or of an id."""
    return int.from_bytes(hashlib.sha256(content).digest()[:8], signed=True)


def is_intact(stored: bytes, digest: int) -> bool:
    """Whether a crop's bytes are undamaged. Deflating has a checksum of its own."""
    if not stored.startswith(_COMPACT):
        return digest_of(stored) == digest
    try:
        return bool(zlib.decompress(stored[_HEADER.size :]))
    except zlib.error:
        return False


def encoded_lines(lines: Sequence[NDArray[np.float32]]) -> bytes:
    """The lines' lengths, and then the step to each point."""
    points = np.rint(np.vstack([np.zeros((1, 2)), *lines]) * _STEPS_A_PIXEL)
    lengths = [len(lines), *map(len, lines)]
    return _COMPACT + _deflated(np.r_[lengths, np.diff(points, axis=0).ravel()])


def decoded_lines(stored: bytes) -> list[NDArray[np.float32]]:
    """From `encoded_lines`, or from exact points with a row of NaN after each line."""
    if not stored.startswith(_COMPACT):
        points = np.frombuffer(stored, _POINT_TYPE).reshape(-1, 2)
        return [
            line[:-1] for line in np.split(points, np.flatnonzero(np.isnan(points[:, 0])) + 1)[:-1]
        ]
    numbers = _inflated(stored[len(_COMPACT) :])
    lengths, steps = np.split(numbers[1:], numbers[:1])
    places = (steps.reshape(-1, 2).cumsum(0) / _STEPS_A_PIXEL).astype(np.float32)
    return np.split(places, lengths.cumsum())[:-1]


@lru_cache(maxsize=64)
def _low_to_high(side: int) -> NDArray[np.intp]:
    """Terms of like frequency are of like size, so together they deflate best."""
    squares = np.arange(side) ** 2
    return np.argsort(squares[:, None] + squares, axis=None, kind="stable")


@lru_cache(maxsize=64)
def _gain(side: int) -> NDArray[np.float32]:
    radii = np.hypot(*np.indices((side, side)) - side // 2) / (_MIDDLE_SHARE * side)
    return (1 + (_MIDDLE_GAIN - 1) * np.exp(-(radii**4))).astype(np.float32)


def _deflated(whole_numbers: NDArray[np.floating]) -> bytes:
    """A byte each, and after those the few that are too large for one."""
    numbers = whole_numbers.astype("<i4").ravel()
    is_large = np.abs(numbers) > 127
    small = np.where(is_large, -128, numbers).astype(np.int8)
    # Short blocks each get a code of their own, which follows the fall of the spectrum.
    deflater = zlib.compressobj(memLevel=6, strategy=zlib.Z_RLE)
    content = struct.pack("<I", len(small)) + small.tobytes() + numbers[is_large].tobytes()
    return deflater.compress(content) + deflater.flush()


def _inflated(stored: bytes) -> NDArray[np.int32]:
    content = zlib.decompress(stored)
    (count,) = struct.unpack_from("<I", content)
    numbers = np.frombuffer(content, np.int8, count, 4).astype(np.int32)
    numbers[numbers == -128] = np.frombuffer(content, "<i4", offset=4 + count)
    return numbers
