"""Holograms that the user has chosen, and the guesses that are safe to make about them."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs
from numpy.typing import NDArray

from napari_holo3d.data.formats import Images
from napari_holo3d.data.frames import Frames
from napari_holo3d.data.store.project import Project
from napari_holo3d.errors import UnreadableFrameError
from napari_holo3d.specs import RunSettings
from napari_holo3d.wording import counted
from napari_holo3d.workflows.recordings import projects
from napari_holo3d.workflows.recordings.recording import Recording


@dataclass(frozen=True)
class Source:
    """Frames that wait for their optics. `layer` is the Image layer that they came from."""

    name: str
    frames: Images
    preview: NDArray[Any]
    layer: Any = None

    def __str__(self) -> str:
        height, width = self.preview.shape
        return f"{self.name}: {counted(len(self.frames), 'frame')} of {width} × {height} pixels"


def first_readable(frames: Images) -> NDArray[Any]:
    """The first frame that is not damaged."""
    for index in range(len(frames) - 1):
        try:
            return frames[index]
        except UnreadableFrameError:
            continue
    return frames[len(frames) - 1]


def suggested_folder(name: str, beside: Path | None = None) -> Path:
    """Beside the holograms, where choosing them again finds it; else among the user's documents."""
    safe_name = "".join(each if each.isalnum() or each in " ._" else "-" for each in name)
    if beside is not None and os.access(beside.parent, os.W_OK):
        return beside.parent / f"{safe_name}-holo3d"
    return platformdirs.user_documents_path() / "Holo3D" / safe_name


def own_project(frames: Frames, path: Path, current: Project | None) -> Path:
    """The project that holds the frames at `path` already, or else a folder with no other runs."""
    if current is not None and stored_settings(current.folder, frames):
        return current.folder
    folder = first = suggested_folder(path.stem, path)
    number = 1
    while projects.stored_settings(folder) and not stored_settings(folder, frames):
        number += 1
        folder = first.with_name(f"{first.name}-{number}")
    return folder


def stored_settings(folder: Path, frames: Images) -> RunSettings | None:
    """The settings with which a project already holds these frames."""
    held = projects.stored_settings(folder, frames) if isinstance(frames, Frames) else []
    return held[0] if held else None


def guessed_range(recording: Recording) -> tuple[float, float]:
    """Until the objects are found: around the depth at which fringes spread over 1,000 pixels."""
    optics = recording.settings.optics
    if distance_um := recording.settings.beam.source_distance_um:
        return 0.5 * distance_um, 0.99 * distance_um
    spread_um = 1000 * optics.pixel_um**2 / optics.medium_wavelength_um
    near_um, far_um = float(f"{spread_um / 10:.1g}"), float(f"{2 * spread_um:.1g}")
    return (-far_um / 2, far_um / 2) if recording.has_fields else (near_um, far_um)
