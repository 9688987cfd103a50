"""Files, stacks and folders as one lazy sequence of frames."""

import glob
import math
import os
import re
import threading
import weakref
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, overload

from numpy.typing import NDArray

from napari_holo3d.data import formats
from napari_holo3d.data.files import DATABASE_NAME
from napari_holo3d.data.formats.channels import demosaiced
from napari_holo3d.data.formats.companions import frame_files
from napari_holo3d.data.formats.names import natural_order
from napari_holo3d.errors import InputError, UnreadableFrameError

PathLike: TypeAlias = str | os.PathLike[str]

_QUANTITIES = {
    "wavelength_um": ("wavelength", " µm"),
    "pixel_um": ("pixel size", " µm"),
    "medium_index": ("medium index", ""),
    "numerical_aperture": ("numerical aperture", ""),
}
# Files round the same value differently, as a fraction or to a few digits.
_SAME_OPTICS = 1e-3
_MOST_LEVELS = 4
_BACKGROUND_NAME = re.compile("back|blank|bg", re.I)


class FrameSource(NamedTuple):
    """What identifies a frame: its file, and its place in that file."""

    path: Path
    page: int


class Frames(Sequence[NDArray[Any]]):
    """2D arrays, each read from its file when indexed. Threads may share one.

    A damaged frame raises `UnreadableFrameError` when it is read.
    """

    def __init__(self, sources: Iterable[FrameSource]) -> None:
        self.sources = tuple(sources)
        self._lock = threading.Lock()
        self._stack: tuple[tuple[Path, tuple[int, ...]], formats.Images] | None = None
        self._open_file = ExitStack()
        weakref.finalize(self, self._open_file.close)

    def __len__(self) -> int:
        return len(self.sources)

    @property
    def recorded_optics(self) -> dict[str, float]:
        """The optics that the files' own metadata gives, less any on which they disagree.

        Often only a recording's first file has them. It does not speak for another format's files.
        """
        given: dict[str, set[str]] = {}
        for path in self._paths:
            given.setdefault(path.suffix.lower(), set()).update(formats.optics_in(path))
        return {
            name: values[0][0]
            for name, values in self._recorded().items()
            if len(values) == 1 and all(name in names for names in given.values())
        }

    def check_optics(self, names: Iterable[str]) -> None:
        """Refuse files that disagree on the optics.

        Parameters
        ----------
        names : the names in `Optics` that must agree, such as `pixel_um`.

        Raises
        ------
        InputError : naming two files that differ, and the quantity.
        """
        names = list(names)
        recorded = self._recorded() if names else {}
        for name in names:
            if len(values := recorded.get(name, [])) > 1:
                (first, file), (second, other) = values
                quantity, unit = _QUANTITIES[name]
                raise InputError(
                    f"{file} records a {quantity} of {first:g}{unit}, but {other} one of "
                    f"{second:g}{unit}: put them in separate folders, or give the {quantity}."
                )

    @property
    def times_s(self) -> list[float] | None:
        """Each frame's time on its own file's clock. None unless all are frames of videos."""
        times = {}
        for path in self._paths:
            if (own := formats.contents_of(path).times_s) is None:
                return None
            times[path] = own
        return [times[path][page] for path, page in self.sources]

    @property
    def _paths(self) -> list[Path]:
        return list(dict.fromkeys(source.path for source in self.sources))

    def _recorded(self) -> dict[str, list[tuple[float, Path]]]:
        """For each name, the first value and its file, and then the first that differs."""
        found: dict[str, list[tuple[float, Path]]] = {}
        for path in self._paths:
            for name, value in formats.optics_in(path).items():
                values = found.setdefault(name, [(value, path)])
                if len(values) == 1 and not math.isclose(value, values[0][0], rel_tol=_SAME_OPTICS):
                    values.append((value, path))
        return found

    @overload
    def __getitem__(self, index: int) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, index: slice) -> "Frames": ...
    def __getitem__(self, index: int | slice) -> "NDArray[Any] | Frames":
        if isinstance(index, slice):
            return Frames(self.sources[index])
        path, page = self.sources[index]
        with self._lock, formats.reading(path):
            version = path, formats.file_version(path)
            if self._stack is not None and self._stack[0] == version:
                return demosaiced(self._stack[1][page])
            self._stack = None
            self._open_file.close()
            images = self._open_file.enter_context(formats.open_images(path))
            # A stack stays open, or each frame would list its pages again.
            self._stack = (version, images) if len(images) > 1 else None
            try:
                if page >= len(images):
                    raise InputError(f"It has no frame {page} now: put the whole file back.")
                return demosaiced(images[page])
            finally:
                if self._stack is None:
                    self._open_file.close()


def open_frames(paths: PathLike | Iterable[PathLike]) -> Frames:
    """Open files, stacks and folders of images, or videos.

    A folder's files come in natural order (`frame_10` after `frame_9`). Its subfolders, hidden
    files, thumbnails and other files are left out. A folder with no frames of its own stands for
    the folders in it. Several paths keep the order that they are given in, and a path may have the
    wildcards `*` and `?`.

    Parameters
    ----------
    paths : path-like or iterable of path-like
        Files, folders, or names with wildcards.

    Returns
    -------
    Frames
        A lazy sequence of 2D arrays, each read when it is indexed. A slice is lazy too.

    Raises
    ------
    InputError
        If a path does not exist or holds no images, or no file can be read.

    Examples
    --------
    >>> frames = open_frames("run/")
    >>> len(frames), frames[0].shape
    (8, (256, 256))
    """
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    files = dict.fromkeys(file for path in given for file in image_paths(Path(path)))
    if not files:
        raise InputError("No holograms were given: name a file or a folder.")
    folders: dict[Path, dict[Path, formats.Contents]] = {}
    errors = []
    for file in files:
        try:
            contents = formats.contents_of(file)
        except UnreadableFrameError as error:
            # It keeps its place, so that a batch can name it and skip it.
            contents = formats.Contents()
            errors.append(error)
        folders.setdefault(file.parent, {})[file] = contents
    if len(errors) == len(files):
        raise errors[0]
    counts = {
        file: each[file].frame_count for each in folders.values() for file in frame_files(each)
    }
    return Frames(FrameSource(file, page) for file in files for page in range(counts.get(file, 0)))


def image_paths(path: Path) -> list[Path]:
    """The image files that a file, a folder or a name with wildcards stands for."""
    path = path.expanduser()
    if path.is_dir():
        if not (files := _images_in(path.resolve(), _MOST_LEVELS)):
            raise InputError(
                f"{path} holds no {formats.FORMAT_NAMES} images: "
                "give the folder that the frames themselves are in."
            )
        return files
    if not path.exists():
        # A Windows shell leaves wildcards to the program. Brackets are part of a name there.
        matches = map(Path, glob.glob(str(path).replace("[", "[[]")))  # noqa: PTH207
        found = natural_order(matches)
        found = list(filter(formats.is_image_file, found)) or list(filter(Path.is_dir, found))
        if found:
            return [file for each in found for file in image_paths(each)]
        raise InputError(f"{path} does not exist: check the path.")
    if path.suffix.lower() not in formats.SUFFIXES:
        raise InputError(f"{path} is not a {formats.FORMAT_NAMES} file: save it as one of those.")
    return [path.parent.resolve() / path.name]


def _images_in(folder: Path, levels: int) -> list[Path]:
    """A folder's own images, or its subfolders' if its own only lie beside a set of recordings."""
    own, below = [], []
    for path in folder.iterdir():
        if formats.is_image_file(path):
            own.append(path)
        elif levels and path.is_dir() and not path.name.startswith("."):
            below += [] if (path / DATABASE_NAME).exists() else [path]
    loose = [path for path in own if not _BACKGROUND_NAME.search(path.stem)]
    if len(loose) < len(below):
        found: list[list[Path]] = []
        for each in natural_order(below):
            with suppress(PermissionError):
                found += filter(None, [_images_in(each.resolve(), levels - 1)])
        with suppress(UnreadableFrameError):
            if sum(formats.contents_of(path).frame_count for path in loose) < len(found):
                return [file for files in found for file in files]
    return natural_order(own)
