"""What the names of files and datasets say: their order, their series and their channel."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from natsort import natsorted, ns

Name = TypeVar("Name", str, Path)

# Three numbers with points between them are a date or a time of day.
_DECIMAL = re.compile(r"(?<!\d)(?<!\d\.)(\d+)\.(\d+)(?!\.?\d)")
_CHANNEL = re.compile(r"(?<![a-z])(?:channel|ch|c|w)[ _-]?\d+", re.I)
_POSITION = re.compile(r"(?<![a-z])(?:position|pos|stage)[ _-]?(\d+)", re.I)
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


def natural_order(paths: Iterable[Name]) -> list[Name]:
    """Sorted as people count: `f_10` after `f_9`, and `t_0.5` after `t_0.25`."""
    paths = list(paths)
    # Where 1.10 is written beside 1.9, the digits after the point are a counter.
    counters = {
        series_of(text)
        for text in map(str, paths)
        if any(len(after) > 1 and after.endswith("0") for _, after in _DECIMAL.findall(text))
    }

    def key(path: Name) -> str:
        text = str(path)
        if counters and series_of(text) in counters:
            return text
        return _DECIMAL.sub(lambda number: f"{number[1]}.{number[2]:0<20}", text)

    return natsorted(paths, key=key, alg=ns.PATH | ns.IGNORECASE)


def series_of(name: str) -> str:
    """A name less its numbers, which the frames of one recording share."""
    return _NUMBER.sub("#", name)


def counter_in(names: list[str]) -> list[float] | None:
    """The one number that differs between the names of a series, which counts or times them."""
    if len(set(map(series_of, names))) != 1:
        return None
    columns = zip(*(map(float, _NUMBER.findall(name)) for name in names), strict=True)
    changing = [list(column) for column in columns if len(set(column)) > 1]
    return changing[0] if len(changing) == 1 else None


def channel_of(name: str) -> str:
    """The part of a name that numbers a channel, such as `ch01`. It may be empty."""
    return " ".join(_CHANNEL.findall(name))


def position_of(name: str) -> int:
    """The number of the stage position in a name such as `t3/pos1`, or else 0."""
    return int(found[1]) if (found := _POSITION.search(name)) else 0
