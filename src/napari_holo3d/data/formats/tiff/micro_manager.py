"""Micro-Manager's NDTiff datasets, image stacks and separate image files."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import tifffile

from napari_holo3d.data.formats.base import file_version
from napari_holo3d.data.formats.clocks import clock_reading
from napari_holo3d.data.formats.tiff.layout import Layout, Plane

_TAG = "MicroManagerMetadata"
_POSITION_AXES = ("position", "row", "column")
# Each version has its own name for the time.
_TIMES = ("StartTime", "Time", "ReceivedTime", "TimeReceivedByCore")


def micro_manager_layout(tiff: tifffile.TiffFile) -> Layout | None:
    """The layout of the planes that are in this file itself, or None if it is another's."""
    if not tiff.is_micromanager and "NDTiff" not in tiff.filename:
        return None
    index = Path(tiff.filehandle.dirname, "NDTiff.index")
    entries = _entries(index, file_version(index)).get(tiff.filename) if index.is_file() else None
    if entries:
        layout = _layout([axes for axes, _ in entries])
        layout.offsets = [offset for _, offset in entries]
    elif any(places := _index_map(tiff) or [_axes_in(page.aspage()) for page in tiff.pages]):
        layout = _layout(places)
    else:
        return None
    summary = (tiff.micromanager_metadata or {}).get("Summary", {})
    layout.has_other_channels = summary.get("Channels") != 1
    facts = _tags(tiff.pages.first) | summary
    layout.time = next(filter(None, (clock_reading(facts.get(key)) for key in _TIMES)), None)
    if (pixel_um := float(_tags(tiff.pages.first).get("PixelSizeUm") or 0)) > 0:
        layout.optics = {"pixel_um": pixel_um}
    return layout


def _layout(places: list[dict[str, Any]]) -> Layout:
    positions: dict[tuple[Any, ...], int] = {}
    planes = []
    for number, axes in sorted(enumerate(places), key=lambda each: each[1].get("time") or 0):
        channel, position = axes.get("channel") or 0, axes.get("position")
        if not isinstance(position, int):
            where = tuple(axes[axis] for axis in _POSITION_AXES if axes.get(axis) is not None)
            position = positions.setdefault(where, len(positions)) if where else None
        name = channel if isinstance(channel, str) else f"channel {channel + 1}"
        planes.append(Plane(number, name, position))
    return Layout(planes)


@lru_cache(maxsize=4)
def _entries(index: Path, version: tuple[int, ...]) -> dict[str, list[tuple[dict[str, Any], int]]]:
    """The axes and the offset of each plane of an NDTiff dataset, by file."""
    files: dict[str, list[tuple[dict[str, Any], int]]] = {}
    for axes, name, offset, *_ in tifffile.tifffile.read_ndtiff_index(index):
        files.setdefault(name, []).append((axes, offset))
    return files


def _index_map(tiff: tifffile.TiffFile) -> list[dict[str, Any]]:
    header = tiff.micromanager_metadata or {}
    if "IndexMap" not in header:
        return []
    names = dict(enumerate(header.get("Summary", {}).get("ChNames") or []))
    rows = sorted((row for row in header["IndexMap"].tolist() if row[4]), key=lambda row: row[4])
    return [{"channel": names.get(c, c), "time": t, "position": p} for c, _, t, p, _ in rows]


def _axes_in(page: tifffile.TiffPage) -> dict[str, Any]:
    tags = _tags(page)
    if "ChannelIndex" not in tags:
        return tags.get("Axes", {})
    channel = tags.get("Channel") or int(tags["ChannelIndex"])
    return {"channel": channel, "position": int(tags.get("PositionIndex", 0))}


def _tags(page: tifffile.TiffPage) -> dict[str, Any]:
    return tags if isinstance(tags := page.tags.valueof(_TAG), dict) else {}
