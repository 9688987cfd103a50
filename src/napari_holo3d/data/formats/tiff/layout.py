"""What a TIFF's metadata says of its planes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

UM_IN = {"nm": 1e-3, "µm": 1.0, "mm": 1e3, "cm": 1e4, "m": 1e6}
_SPELLINGS = {
    "\\u00b5": "µ",
    "μ": "µ",
    "micron": "µm",
    "micro": "µ",
    "nano": "n",
    "milli": "m",
    "centi": "c",
    "meter": "m",
    "metre": "m",
    "um": "µm",
}


class Plane(NamedTuple):
    """One picture. `number` is its page, or its place among the layout's `offsets`."""

    number: int
    channel: str = ""
    position: int | None = None


@dataclass
class Layout:
    """A TIFF's planes, in the order of time.

    Attributes
    ----------
    offsets : where each plane's pixels start, if planes have no pages of their own.
    channels_may_be_frames : many writers call a stack's only axis channels.
    has_other_channels : whether other files may hold channels that this one lacks.
    wavelengths_um : by channel.
    time : when the acquisition began, as ISO 8601.
    """

    planes: list[Plane]
    offsets: Sequence[int] | None = None
    channels_may_be_frames: bool = False
    has_other_channels: bool = False
    optics: dict[str, float] = field(default_factory=dict)
    wavelengths_um: dict[str, float] = field(default_factory=dict)
    time: str | None = None


def um_in(unit: str) -> float | None:
    """The micrometres in a metric unit of length, however it is spelt. None for any other."""
    unit = unit.strip().lower().removesuffix("s")
    for spelling, symbol in _SPELLINGS.items():
        unit = unit.replace(spelling, symbol)
    return UM_IN.get(unit)


def channel_names(given: Sequence[str | None]) -> list[str]:
    """A name of its own for each channel."""
    return [
        name if name and given.count(name) == 1 else f"{name or 'channel'} {number + 1}"
        for number, name in enumerate(given)
    ]


def planes_along(axes: str, shape: Sequence[int], names: Sequence[str], count: int) -> list[Plane]:
    """The first `count` planes of a stack, whose axis C is channels and R stage positions."""
    places = dict(zip(axes, np.unravel_index(np.arange(count), shape), strict=True))
    return [
        Plane(
            number,
            names[places["C"][number]] if "C" in places else "",
            int(places["R"][number]) if "R" in places else None,
        )
        for number in range(count)
    ]
