"""Where a run's background and reference files are, once its frames have moved."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from napari_holo3d.data.identity import lighting_digest
from napari_holo3d.specs import RunSettings


def following(settings: RunSettings, moves: Mapping[Path, Path], digest: str | None) -> RunSettings:
    """The settings, naming their files wherever the content with this digest is now."""
    for each in _possible_settings(settings, moves) if moves else ():
        if (found := lighting_digest(each)) and digest in (found, None):
            return each
    return settings


def _possible_settings(settings: RunSettings, moves: Mapping[Path, Path]) -> Iterator[RunSettings]:
    """With the files that they name left in place, moved along with the frames, or put in."""

    def with_paths(place: Callable[[Path], Path]) -> RunSettings:
        def moved(path: str) -> str:
            return str(place(Path(path)).resolve())

        geometry = settings.geometry.with_files(moved)
        background = tuple(map(moved, settings.background))
        return replace(settings, background=background, geometry=geometry)

    yield settings
    for old, new in moves.items():
        with suppress(ValueError):  # On Windows, no relative path leads to another drive.
            yield with_paths(lambda path: new / os.path.relpath(path, old))  # noqa: B023
        yield with_paths(lambda path: new / path.name)  # noqa: B023
