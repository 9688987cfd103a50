"""Which of a folder's images are frames, and which only lie beside them."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from napari_holo3d.data.formats import Contents, contents_of, open_images, reading
from napari_holo3d.data.formats.channels import hologram_channel, lit_channel, sample_of
from napari_holo3d.data.formats.names import channel_of, series_of
from napari_holo3d.data.formats.thumbnails import is_smaller, is_thumbnail
from napari_holo3d.errors import InputError, UnreadableFrameError

_THUMBNAIL_NAME = re.compile("thumb|preview", re.I)
# One frame of each is decoded, so only the longest series are compared.
_MOST_SERIES = 12


def frame_files(files: Mapping[Path, Contents]) -> list[Path]:
    """One folder's files, less those that are thumbnails or hold another channel.

    Raises
    ------
    InputError : if the hologram's channel is not clear, or the stage positions take turns.
    """
    first_frame = cache(_first_frame)
    kept = _of_hologram_channel(_without_thumbnails(list(files), first_frame), files)
    visits = [
        position for position, _ in groupby(p for file in kept for p in files[file].positions)
    ]
    if len(visits) > len(set(visits)):
        raise InputError(
            f"The files in {kept[0].parent} take turns among {len(set(visits))} stage positions: "
            "save each position in a file or a folder of its own."
        )
    return kept


def kind_of(path: Path) -> tuple[object, ...]:
    """All that `frame_files` tells a folder's files apart by, so those of a kind fare alike."""
    contents = contents_of(path)
    return series_of(path.name), channel_of(path.stem), contents.channel, contents.positions


def _without_thumbnails(files: list[Path], first_frame: Callable[[Path], Any]) -> list[Path]:
    """A series goes if it is smaller than another, and is named as or looks like its copy."""
    series = _grouped(files, lambda file: series_of(file.name))
    firsts = {name: series[name][0] for name in sorted(series, key=lambda name: -len(series[name]))}
    named = set(filter(_THUMBNAIL_NAME.search, series))
    originals = [name for name in firsts if name not in named][:_MOST_SERIES]

    def is_copy(name: str, original: str) -> bool:
        small, large = first_frame(firsts[name]), first_frame(firsts[original])
        if small is None or large is None or not is_smaller(small, large):
            return False
        return name in named or is_thumbnail(small, large)

    left_out = {
        file
        for name in [*named, *originals]
        if any(is_copy(name, other) for other in originals if other != name)
        for file in series[name]
    }
    return [file for file in files if file not in left_out]


def _of_hologram_channel(files: list[Path], contents: Mapping[Path, Contents]) -> list[Path]:
    declared = _grouped(files, lambda file: contents[file].channel or "")
    declared.pop("", None)
    # A name is only a hint, so such channels must also pair up, and differ as no frames do.
    channels = declared or _grouped(files, lambda file: channel_of(file.stem))
    groups = list(channels.values())

    def samples() -> list[list[NDArray[Any]]]:
        frames = ([_first_frame(each[n]) for n in sample_of(len(each))] for each in groups)
        return [[frame for frame in each if frame is not None] for each in frames]

    chosen = None
    if len(declared) > 1:
        chosen = hologram_channel(list(declared), lambda: _whole(samples(), files[0].parent))
    elif 1 < len(groups) <= _MOST_SERIES and "" not in channels and _pair_up(channels):
        chosen = lit_channel(frames) if all(frames := samples()) else None
    if chosen is None:
        return files
    others = {file for group in groups for file in group} - set(groups[chosen])
    return [file for file in files if file not in others]


def _pair_up(channels: Mapping[str, list[Path]]) -> bool:
    return len({files[0].name.replace(name, "") for name, files in channels.items()}) == 1


def _whole(samples: list[list[NDArray[Any]]], folder: Path) -> list[list[NDArray[Any]]]:
    if not all(samples):
        raise UnreadableFrameError(f"A channel in {folder} can't be read: check that it is whole.")
    return samples


def _grouped(files: Iterable[Path], key: Callable[[Path], str]) -> dict[str, list[Path]]:
    groups: dict[str, list[Path]] = {}
    for file in files:
        groups.setdefault(key(file), []).append(file)
    return groups


def _first_frame(path: Path) -> NDArray[Any] | None:
    with suppress(UnreadableFrameError), reading(path), open_images(path) as file:
        return file[0]
    return None
