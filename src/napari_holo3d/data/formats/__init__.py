"""The formats that holograms are read from. A new one is an `ImageFile` and a line in `FORMATS`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from napari_holo3d.data.formats.base import Circumstances, ImageFile, Images, file_version
from napari_holo3d.data.formats.hdf5 import Hdf5
from napari_holo3d.data.formats.npy import NumPy
from napari_holo3d.data.formats.pgm import Pgm
from napari_holo3d.data.formats.picture import Picture
from napari_holo3d.data.formats.stack import Stack
from napari_holo3d.data.formats.tiff import Tiff
from napari_holo3d.data.formats.video import Video
from napari_holo3d.errors import InputError, UnreadableFrameError

__all__ = [
    "FORMATS",
    "FORMAT_NAMES",
    "SUFFIXES",
    "Contents",
    "Images",
    "Stack",
    "circumstances_of",
    "contents_of",
    "file_version",
    "is_image_file",
    "is_lossy_video",
    "open_images",
    "optics_in",
    "reading",
]

FORMATS: tuple[type[ImageFile], ...] = (
    Tiff,
    Picture,
    Pgm,
    NumPy,
    Hdf5,
    Video,
)

_BY_SUFFIX = {suffix: each for each in FORMATS for suffix in each.suffixes}
_NAMES = [name for each in FORMATS for name in each.names]
SUFFIXES = tuple(_BY_SUFFIX)
FORMAT_NAMES = f"{', '.join(_NAMES[:-1])} or {_NAMES[-1]}"


class Contents(NamedTuple):
    """What is known of a file without keeping it open. The names are those of `ImageFile`."""

    frame_count: int = 1
    channel: str | None = None
    positions: tuple[int, ...] = ()
    times_s: tuple[float, ...] | None = None
    is_lossy: bool = False
    circumstances: Circumstances = Circumstances()


def is_image_file(path: Path) -> bool:
    """Whether a file in a folder is an image, and not a hidden file or a file of another kind."""
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and path.is_file()


@contextmanager
def open_images(path: Path) -> Iterator[ImageFile]:
    """The frames in a file, which stays open for the block."""
    with ExitStack() as resources:
        yield _BY_SUFFIX[path.suffix.lower()](path, resources)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a decoder raises on a damaged file into one sentence that names the file."""
    try:
        yield
    except FileNotFoundError as error:
        raise UnreadableFrameError(f"{path} is missing: put it back, or check the path.") from error
    except InputError as error:
        raise UnreadableFrameError(f"{path}: {error}") from error
    except MemoryError:
        raise
    except Exception as error:
        cause = str(error).splitlines()[0].rstrip(".") if str(error) else type(error).__name__
        raise UnreadableFrameError(
            f"{path} can't be read as a {FORMAT_NAMES} image ({cause}): check that it is whole."
        ) from error


def contents_of(path: Path) -> Contents:
    """What a file holds. Raises `UnreadableFrameError` if it can't be opened."""
    with reading(path):
        if _BY_SUFFIX[path.suffix.lower()].is_bare:
            return Contents()
        return _contents(path, file_version(path))


def optics_in(path: Path) -> dict[str, float]:
    """Those of the names of `Optics` that a file gives. A damaged file gives none."""
    with suppress(UnreadableFrameError), reading(path):
        if not _BY_SUFFIX[path.suffix.lower()].is_bare:
            return dict(_optics(path, file_version(path)))
    return {}


def circumstances_of(path: Path) -> Circumstances:
    """When and how deep a file was recorded. A damaged file does not say."""
    with suppress(UnreadableFrameError):
        return contents_of(path).circumstances
    return Circumstances()


def is_lossy_video(path: Path) -> bool:
    """Whether a file is a video whose codec usually discards detail."""
    return contents_of(path).is_lossy


# A watched folder is listed again and again, so these two remember each version of a file.
@lru_cache(maxsize=200_000)
def _contents(path: Path, version: tuple[int, ...]) -> Contents:
    with open_images(path) as file:
        if not len(file):
            raise InputError("The file holds no image: choose another.")
        return Contents(
            len(file), file.channel, file.positions, file.times_s, file.is_lossy, file.circumstances
        )


@lru_cache(maxsize=200_000)
def _optics(path: Path, version: tuple[int, ...]) -> dict[str, float]:
    with open_images(path) as file:
        return {name: float(f"{value:.7g}") for name, value in file.optics().items()}
