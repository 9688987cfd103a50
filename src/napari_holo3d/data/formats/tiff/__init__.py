"""TIFF, with the layouts that ImageJ, OME, Micro-Manager and tifffile give it."""

import struct
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from napari_holo3d.data.formats import holopy
from napari_holo3d.data.formats.base import Circumstances, ImageFile
from napari_holo3d.data.formats.channels import (
    as_grey,
    brightest_colour,
    hologram_channel,
    lit_channel,
    sample_of,
)
from napari_holo3d.data.formats.stack import Stack, time_is_last
from napari_holo3d.data.formats.thumbnails import is_thumbnail
from napari_holo3d.data.formats.tiff.hyperstack import imagej_layout, shaped_layout
from napari_holo3d.data.formats.tiff.layout import Layout, Plane
from napari_holo3d.data.formats.tiff.micro_manager import micro_manager_layout
from napari_holo3d.data.formats.tiff.ome import ome_layout
from napari_holo3d.data.formats.tiff.photometry import brightness
from napari_holo3d.errors import InputError
from napari_holo3d.specs import check_frame_shape

# A file may have several. The first gives the planes, and any of them may give the optics.
_LAYOUTS = (micro_manager_layout, ome_layout, imagej_layout, shaped_layout)
_CUT_SHORT = "The file is cut short, so its last frames are lost: copy it again, whole."


class Tiff(ImageFile):
    """The planes of the hologram's channel: all of one stage position, and then of the next."""

    names = ("TIFF",)
    suffixes = (".tif", ".tiff")

    def __init__(self, path: Path, resources: ExitStack) -> None:
        super().__init__(path, resources)
        self._tiff = resources.enter_context(tifffile.TiffFile(path))
        self._first = self._tiff.pages.first
        self._layouts = [layout for read in _LAYOUTS if (layout := read(self._tiff))]
        self._layout = self._layouts[0] if self._layouts else self._pages()
        self.circumstances = Circumstances(next((e.time for e in self._layouts if e.time), None))
        self._holopy = holopy.attributes_in(self._first.description)
        self._optics = (
            holopy.optics_of(self._holopy, self._holopy.get("spacing")) if self._holopy else {}
        )
        planes = self._layout.planes
        self._stack = self._as_one_array()
        if len(planes) > 1 and self._layout.offsets is None:
            planes = self._without_thumbnails(planes)
        planes = sorted(planes, key=lambda plane: plane.position or 0)
        self._channels: dict[str, list[Plane]] = {}
        for plane in planes:
            self._channels.setdefault(plane.channel, []).append(plane)
        may_be_frames = len(self._channels) > 1 and self._layout.channels_may_be_frames
        if may_be_frames and (self._is_lost(planes[-1]) or lit_channel(self._samples()) is None):
            self._channels = {"": planes}
        if len(self._channels) == 1 and self._layout.has_other_channels:
            self.channel = planes[0].channel
        self.positions = tuple(dict.fromkeys(p.position for p in planes if p.position is not None))

    def __len__(self) -> int:
        if self._stack is not None:
            return len(self._stack)
        # A folder with a file for each time is listed without decoding any.
        if all(len(planes) == 1 for planes in self._channels.values()):
            return 1
        return len(self._channels[self._chosen])

    def __getitem__(self, index: int) -> NDArray[Any]:
        if self._stack is not None:
            return self._stack[index]
        image = self._image(self._channels[self._chosen][index])
        is_colour = image.ndim == 3 and image.shape[-1] >= 3
        frame = as_grey(image, self._colour if is_colour and len(self) > 1 else None)
        return holopy.unstretched(frame, self._holopy) if self._holopy else frame

    def optics(self) -> dict[str, float]:
        optics = dict(self._optics)
        for layout in self._layouts:
            optics = layout.optics | optics
            if lights := layout.wavelengths_um:
                name = self._chosen or self._layout.planes[0].channel
                optics |= {"wavelength_um": lights[name]} if name in lights else {}
        return optics

    @cached_property
    def _chosen(self) -> str:
        names = list(self._channels)
        return names[hologram_channel(names, self._samples) if len(names) > 1 else 0]

    @cached_property
    def _colour(self) -> int:
        return brightest_colour(self._sample(self._channels[self._chosen]))

    def _samples(self) -> list[list[NDArray[Any]]]:
        return [list(map(as_grey, self._sample(planes))) for planes in self._channels.values()]

    def _sample(self, planes: list[Plane]) -> list[NDArray[Any]]:
        chosen = [planes[index] for index in sample_of(len(planes))]
        return [self._image(p) for p in [p for p in chosen if not self._is_lost(p)] or chosen]

    def _image(self, plane: Plane) -> NDArray[Any]:
        if self._is_lost(plane):
            raise InputError(_CUT_SHORT)
        offsets = self._layout.offsets
        page = self._first if offsets is not None else self._page(plane.number)
        key = page.keyframe
        check_frame_shape((key.imagelength, key.imagewidth))
        if offsets is None:
            return brightness(page.asarray(), key)
        self._tiff.filehandle.seek(offsets[plane.number])
        dtype = np.dtype(key.dtype).newbyteorder(self._tiff.byteorder)
        pixels = self._tiff.filehandle.read_array(dtype, key.size)
        return brightness(pixels.reshape(key.shape), key)

    def _page(self, number: int) -> Any:
        return self._tiff.pages[number] if number else self._first

    def _is_lost(self, plane: Plane) -> bool:
        offsets, size = self._layout.offsets, self._tiff.filehandle.size
        if plane.number >= len(self._tiff.pages if offsets is None else offsets):
            return True
        if offsets is not None:
            return offsets[plane.number] + self._first.nbytes > size
        page = self._page(plane.number)
        # Some cameras overstate the last strip's length, so an uncompressed page's own is used.
        if page.keyframe.is_final:
            return page.dataoffsets[0] + page.keyframe.nbytes > size
        return page.dataoffsets[-1] + page.databytecounts[-1] > size

    def _pages(self) -> Layout:
        """Each page is a frame. If the list of pages breaks off, one more stands for the rest."""
        tiff, count = self._tiff, len(self._tiff.pages)
        tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
        link = tiff.filehandle.read(tiff.tiff.offsetsize).ljust(tiff.tiff.offsetsize, b"\xff")
        if struct.unpack(tiff.tiff.offsetformat, link)[0] >= tiff.filehandle.size:
            if count == 1 and tiff.filehandle.size > 2 * self._first.nbytes:
                raise InputError(
                    "The stack is cut short, and lost its index: copy it again, whole."
                )
            count += count > 1
        return Layout([Plane(number) for number in range(count)])

    def _without_thumbnails(self, planes: list[Plane]) -> list[Plane]:
        by_size: dict[tuple[int, int], list[Plane]] = {}
        left_out = set()
        for plane in planes:
            if plane.number < len(self._tiff.pages):
                page = self._page(plane.number).keyframe
                if page.is_reduced:
                    left_out.add(plane)
                else:
                    by_size.setdefault((page.imagelength, page.imagewidth), []).append(plane)
        for size, group in by_size.items():
            if size != max(by_size) and not self._is_lost(group[0]):
                small, large = (self._image(each[0]) for each in (group, by_size[max(by_size)]))
                if is_thumbnail(as_grey(small), as_grey(large)):
                    left_out.update(group)
        return [plane for plane in planes if plane not in left_out] or planes[:1]

    def _as_one_array(self) -> Stack | None:
        """An array that tifffile saved, where its pages are not its frames."""
        first, planes = self._first, self._layout.planes
        if not first.shaped_description or (first.axes == "YX" and len(planes) == 1):
            return None
        if first.axes == "SYX" and len(planes) == 1:  # This is how it saves 3 or 4 frames.
            check_frame_shape(first.shape[1:])
            axes = self._tiff.series[0].axes
            return Stack(first.asarray(), "CYX" if axes == "CYX" else "TYX")
        if first.ndim != 2 or first.shape[1] >= len(planes) or self._is_lost(planes[-1]):
            return None
        series = self._tiff.series[0]
        is_unnamed = series.axes == "QYX" and len(self._tiff.series) == 1
        if series.axes == "YXT" or (is_unnamed and time_is_last(self._tiff.asarray, series.shape)):
            return Stack(series.asarray(out="memmap"), "YXT")
        return None
