"""OME-TIFF, whose XML may describe several stage positions and several files."""

import math
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
import tifffile

from napari_holo3d.data.formats.base import check_square
from napari_holo3d.data.formats.channels import MAX_CHANNELS
from napari_holo3d.data.formats.clocks import clock_reading
from napari_holo3d.data.formats.names import position_of
from napari_holo3d.data.formats.tiff.layout import Layout, Plane, channel_names, um_in
from napari_holo3d.errors import InputError


def ome_layout(tiff: tifffile.TiffFile) -> Layout | None:
    """The layout of the planes that are in this file itself, or None if it is no OME-TIFF."""
    if not tiff.is_ome or not tiff.ome_metadata:
        return None
    root = ElementTree.fromstring(tiff.ome_metadata)
    uuid = root.get("UUID")
    if (link := root.find("{*}BinaryOnly")) is not None:
        root = _metadata_in(Path(tiff.filehandle.dirname, Path(link.attrib["MetadataFile"]).name))
    images = root.findall("{*}Image/{*}Pixels")
    layout, are_positions = Layout([]), _are_positions(root, images)
    for position, pixels in enumerate(images):
        channels = pixels.findall("{*}Channel")
        samples = int(channels[0].get("SamplesPerPixel", 1)) if channels else 1
        sizes = {axis: int(pixels.get(f"Size{axis}", 1)) for axis in "TZC"}
        sizes["C"] = max(sizes["C"] // samples, 1)
        if not (own := sorted(_own_planes(tiff, uuid, pixels, sizes))):
            continue
        channels = [*channels, *[Element("")] * sizes["C"]][: sizes["C"]]
        lights = [
            _length_um(each, "ExcitationWavelength", "nm")
            or _length_um(each, "EmissionWavelength", "nm")
            for each in channels
        ]
        given = [
            each.get("Name") or (f"{light * 1e3:g} nm" if light else None)
            for each, light in zip(channels, lights, strict=True)
        ]
        names = channel_names(given)
        if sizes["T"] * sizes["Z"] == 1 and not any(given) and sizes["C"] > MAX_CHANNELS:
            names = [""] * sizes["C"]
        if not layout.planes:
            layout.channels_may_be_frames = (
                sizes["T"] * sizes["Z"] == 1 and not any(given) and sizes["C"] > 2
            )
            layout.has_other_channels = len({channel for *_, channel in own}) < len(set(names))
            layout.optics = _pixel_size(pixels)
            image = root.findall("{*}Image[{*}Pixels]")[position]
            layout.time = clock_reading(image.findtext("{*}AcquisitionDate"))
            layout.wavelengths_um = {n: um for n, um in zip(names, lights, strict=True) if um}
        place = position if are_positions else None
        layout.planes += [Plane(page, names[channel], place) for _, page, channel in own]
    return layout if layout.planes else None


def _are_positions(root: Element, images: list[Element]) -> bool:
    """Whether the images are stage positions. Some writers give each time an image instead."""
    planes = (each.find("{*}Plane[@PositionX]") for each in images)
    stages = {(p.get("PositionX"), p.get("PositionY")) for p in planes if p is not None}
    named = {position_of(image.get("Name", "")) for image in root.findall("{*}Image")}
    are_series = all(int(each.get("SizeT", 1)) > 1 for each in images)
    return len(images) > 1 and (are_series or len(stages) > 1 or len(named) > 1)


def _own_planes(
    tiff: tifffile.TiffFile, uuid: str | None, pixels: Element, sizes: dict[str, int]
) -> Iterator[tuple[int, int, int]]:
    """Each plane's place in its image, its page and its channel."""
    axes = pixels.get("DimensionOrder", "XYCZT")[:1:-1]
    shape = [sizes[axis] for axis in axes]
    stride = math.prod(shape[axes.index("C") + 1 :])
    for data in pixels.findall("{*}TiffData"):
        file = data.find("{*}UUID")
        if file is not None and file.text != uuid and file.get("FileName") != tiff.filename:
            continue
        corner = [int(data.get(f"First{axis}", 0)) for axis in axes]
        first, page = int(np.ravel_multi_index(corner, shape, "clip")), int(data.get("IFD", 0))
        count = int(data.get("PlaneCount", 1 if "IFD" in data.attrib else len(tiff.pages)))
        # Each channel's first missing plane keeps its place, so that the loss is reported.
        count = min(count, math.prod(shape) - first, len(tiff.pages) - page + sizes["C"])
        for step in range(count):
            yield first + step, page + step, (first + step) // stride % sizes["C"]


def _metadata_in(path: Path) -> Element:
    if not path.is_file():
        raise InputError(f"Its channels are described in {path.name}: put that file beside it.")
    if path.suffix.lower() not in (".tif", ".tiff"):
        return ElementTree.parse(path).getroot()
    with tifffile.TiffFile(path) as tiff:
        return ElementTree.fromstring(tiff.ome_metadata or "")


def _pixel_size(pixels: Element) -> dict[str, float]:
    """OME's refractive index is the objective's immersion, so the medium's is not given."""
    width, height = (_length_um(pixels, f"PhysicalSize{axis}", "µm") for axis in "XY")
    if width and height:
        check_square(width, height)
    return {"pixel_um": width} if width else {}


def _length_um(element: Element, key: str, default_unit: str) -> float:
    return float(element.get(key, 0)) * (um_in(element.get(f"{key}Unit", default_unit)) or 0)
