"""A frame is its pixels. Their digest tells a moved frame, a copy and a changed one apart."""

import hashlib
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_holo3d.data.frames import Frames, FrameSource, open_frames
from napari_holo3d.errors import InputError, UnreadableFrameError
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import RunSettings

FILE_DIGEST_PREFIX = "file:"

# The coarsest file systems keep times to 2 s, so a newer file could change and keep its stamp.
_SETTLING_NS = 2_000_000_000
_FILE_DIGEST_BYTES = 2**16
_FRAMES_A_TASK = 200
_LIGHTING_FRAMES = 25
_READERS = 4


class Identity(NamedTuple):
    """A frame's digest, or None if it can't be read, and the stamp that its file then had."""

    digest: str | None
    stamp: str | None = None


class IdentifiedFrames(Frames):
    """Frames that give the pixels which were identified, or else raise `UnreadableFrameError`."""

    def __init__(self, identities: Mapping[FrameSource, Identity]) -> None:
        super().__init__(identities)
        self.identities = dict(identities)
        self.digests = tuple(each.digest for each in identities.values())

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self.only(self.sources[index])
        pixels, source, digest = (
            super().__getitem__(index),
            self.sources[index],
            self.digests[index],
        )
        is_of_file = digest is not None and digest.startswith(FILE_DIGEST_PREFIX)
        if digest != (file_digest(source) if is_of_file else pixel_digest(pixels)):
            raise UnreadableFrameError(
                f"{source.path} has changed since the project took it in: detect again to search "
                "what it holds now, or relink the frames that it held."
            )
        return pixels

    def unstamped(self) -> list[FrameSource]:
        """Those whose files were too new for a stamp to vouch for them."""
        return [
            source for source, each in self.identities.items() if each.digest and not each.stamp
        ]

    def only(self, sources: Iterable[FrameSource]) -> "IdentifiedFrames":
        return IdentifiedFrames({source: self.identities[source] for source in sources})


def identify(
    sources: Sequence[FrameSource],
    known: Mapping[FrameSource, Identity] | None = None,
    progress: Progress = silent,
) -> IdentifiedFrames:
    """Frames with their digests. A `known` one is not read while its file keeps its stamp."""
    stamps = {path: _settled_stamp(path) for path in {source.path for source in sources}}
    identities = {
        source: old
        for source in sources
        if (old := (known or {}).get(source)) and old.stamp and old.stamp == stamps[source.path]
    }
    unknown = [source for source in sources if source not in identities]
    tasks = [
        pages[first : first + _FRAMES_A_TASK]
        for pages in (list(group) for _, group in groupby(unknown, lambda source: source.path))
        for first in range(0, len(pages), _FRAMES_A_TASK)
    ]
    pool = ThreadPoolExecutor(_READERS)
    try:
        for task, digests in zip(tasks, pool.map(_digests, tasks), strict=True):
            progress(len(identities), len(sources), "Reading the frames")
            for source, digest in zip(task, digests, strict=True):
                identities[source] = Identity(digest, digest and stamps[source.path])
    finally:
        pool.shutdown(cancel_futures=True)
    return IdentifiedFrames({source: identities[source] for source in sources})


def pixel_digest(pixels: NDArray[Any]) -> str:
    """The same for the same values, in whatever file."""
    values = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("<"))
    digest = hashlib.sha256(f"{values.dtype.str}{values.shape}".encode())
    digest.update(values.view(np.uint8).data)
    return digest.hexdigest()[:32]


def lighting_digest(settings: RunSettings) -> str | None:
    """Of the background and reference files that settings name. None if one can't be opened."""
    named = [*settings.background, *settings.geometry.files.values()]
    try:
        sources = open_frames(named).sources if named else ()
    except InputError:
        return None
    digests = identify(sources[:: 1 + len(sources) // _LIGHTING_FRAMES]).digests
    return hashlib.sha256(repr((len(sources), digests)).encode()).hexdigest()[:32]


def file_digest(source: FrameSource) -> str | None:
    """What a project from format 1 knows a frame by: its file's size and middle, and its page."""
    with suppress(OSError), source.path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - _FILE_DIGEST_BYTES) // 2)
        digest = hashlib.sha256(b"%d" % size + file.read(_FILE_DIGEST_BYTES)).hexdigest()[:16]
        return f"{FILE_DIGEST_PREFIX}{digest}:{source.page}"
    return None


def stamp_of(path: Path) -> tuple[int, int, int] | None:
    """What changes whenever a file is written or replaced. None if it is missing."""
    with suppress(OSError):
        state = path.stat()
        return state.st_size, state.st_mtime_ns, state.st_ctime_ns
    return None


def _settled_stamp(path: Path) -> str | None:
    stamp = stamp_of(path)
    if stamp is None or abs(time.time_ns() - max(stamp[1:])) < _SETTLING_NS:
        return None
    return ":".join(map(str, stamp))


def _digests(sources: Sequence[FrameSource]) -> list[str | None]:
    return list(map(partial(_digest, Frames(sources)), range(len(sources))))


def _digest(frames: Frames, index: int) -> str | None:
    with suppress(UnreadableFrameError):
        return pixel_digest(frames[index])
    return None
