"""Which of many frames are one recording, and what it is called."""

import os
import re
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from napari_holo3d.data.formats import contents_of, is_image_file
from napari_holo3d.data.frames import Frames, FrameSource, natural_order
from napari_holo3d.errors import UnreadableFrameError
from napari_holo3d.specs import MIN_MEDIAN_FRAMES, RunSettings, geometry_class
from napari_holo3d.workflows.recordings.given_settings import GivenSettings
from napari_holo3d.workflows.recordings.recording import background_files

# Micro-Manager goes on from `name.ome.tif` in `name_1.ome.tif` when a file is full.
_CONTINUED = re.compile(r"_\d+(?=(\.ome)?\.tiff?$)", re.I)


def split_into_runs(frames: Frames, settings: RunSettings | GivenSettings) -> dict[str, Frames]:
    """By name, a run for each stack, video or folder of single frames, less the background's.

    The steps of phase shifting stay together. So does a flow with a folder for every frame.
    """
    given = GivenSettings.of(settings).values
    if geometry_class(given.get("kind")).has_steps:
        return {run_name(frames): frames}
    pages = Counter(source.path for source in frames.sources)
    background = background_files(given.get("background", ()))
    groups = defaultdict[Path, list[FrameSource]](list)
    for source in frames.sources:
        path = source.path
        first = path.with_name(_CONTINUED.sub("", path.name))
        stack = first if pages[first] > 1 else path
        groups[stack if pages[stack] > 1 else path.parent].append(source)
    needs_median = not background and given.get("sample") != "still"
    if needs_median and MIN_MEDIAN_FRAMES <= len(groups) == len(frames):
        return {run_name(frames): frames}
    runs = [
        Frames(groups[place])
        for place in natural_order(groups)
        if {source.path for source in groups[place]} - background
    ]
    if len(groups) == 1 or not runs:
        return {run_name(frames): frames}
    return dict(zip(_distinct_names(list(map(_place_of, runs))), runs, strict=True))


def run_name(frames: Frames) -> str:
    """What one recording is called."""
    return _place_of(frames).name or "frames"


def _place_of(frames: Frames) -> Path:
    """A recording's folder, or its first file where other stacks share that folder."""
    files = {source.path for source in frames.sources}
    if len(folders := {file.parent for file in files}) > 1:
        with suppress(ValueError):  # On Windows, two drives have no folder in common.
            return Path(os.path.commonpath(folders))
    first = frames.sources[0].path
    if len(files) < len(frames):
        for other in filter(is_image_file, first.parent.iterdir()):
            with suppress(UnreadableFrameError):
                if other not in files and contents_of(other).frame_count > 1:
                    return first.with_name(first.stem.removesuffix(".ome"))
    return first.parent


def _shared_start(paths: list[tuple[str, ...]]) -> int:
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))))


def _distinct_names(places: list[Path]) -> list[str]:
    """The last part of each path, or where those repeat, all the parts that differ."""
    names = [place.name for place in places]
    if len(set(names)) < len(names):
        paths = [place.parts for place in places]
        start, end = _shared_start(paths), _shared_start([path[::-1] for path in paths])
        names = ["/".join(path[start : len(path) - end]) or path[-1] for path in paths]
    seen = Counter[str]()
    for at, name in enumerate(names):
        seen[name] += 1
        names[at] = name if seen[name] == 1 else f"{name} ({seen[name]})"
    return names
