"""What the reader of every format gives."""

import math
from contextlib import ExitStack
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol

from numpy.typing import NDArray

from napari_holo3d.errors import InputError


class Images(Protocol):
    """Anything that gives a 2D array for each index."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Any: ...


class Circumstances(NamedTuple):
    """When a file was recorded, as ISO 8601, and how far below the surface."""

    time: str | None = None
    water_depth_m: float | None = None


class ImageFile:
    """An open file, as 2D frames that are read when indexed. Each format is a subclass.

    Parameters
    ----------
    path : the file.
    resources : takes whatever must be closed with it.

    Attributes
    ----------
    names, suffixes : how messages call the format, and how its files end.
    is_bare : whether every such file is one frame with no metadata, so listing needn't open it.
    is_lossy : whether a video's codec discards detail.
    channel : the name of the file's only channel, where other files hold the other channels.
    positions : the stage positions that its frames pass through, in order, where it names any.
    times_s : each frame's timestamp, where the file has them.
    circumstances : when and how deep it was recorded, as far as it says.
    """

    names: ClassVar[tuple[str, ...]]
    suffixes: ClassVar[tuple[str, ...]]
    is_bare: ClassVar[bool] = False
    is_lossy = False
    channel: str | None = None
    positions: tuple[int, ...] = ()
    times_s: tuple[float, ...] | None = None
    circumstances = Circumstances()

    def __init__(self, path: Path, resources: ExitStack) -> None:
        self.path = path

    def __len__(self) -> int:
        return 1

    def __getitem__(self, index: int) -> NDArray[Any]:
        raise NotImplementedError

    def optics(self) -> dict[str, float]:
        """Those of the names of `Optics` that the file gives. It may give none."""
        return {}


def file_version(path: Path) -> tuple[int, int, int]:
    """What changes when a file is replaced. Whatever is remembered of a file is keyed on it."""
    state = path.stat()
    return state.st_size, state.st_mtime_ns, state.st_ctime_ns


def check_square(width: float, height: float) -> None:
    """Refuse pixels with these sides, in any one unit, unless they are square."""
    if not math.isclose(width, height, rel_tol=0.005):
        raise InputError(
            f"Its pixels are not square, but {height / width:.3g} times as tall as they are wide: "
            "record with the same binning both ways, or resample the frames to square pixels."
        )
