"""Opening the project that a job is to fill."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from napari_holo3d.data.files import DATABASE_NAME
from napari_holo3d.data.frames import Frames, PathLike
from napari_holo3d.data.project import Project, is_project
from napari_holo3d.specs import RunSettings


@contextmanager
def filling_project(folder: PathLike, crop_px: int | None = None) -> Iterator[Project]:
    """Open or start a project. A new one is removed if the block fails while it is empty."""
    is_new, had_folder = not is_project(folder), Path(folder).expanduser().exists()
    with Project.open_or_create(folder, crop_px) as project:
        try:
            yield project
        except BaseException:
            if is_new and not any(project.labels.counts().values()):
                project.close()
                (project.folder / DATABASE_NAME).unlink()
                if not had_folder and not any(project.folder.iterdir()):
                    project.folder.rmdir()
            raise


def stored_settings(folder: PathLike, frames: Frames | None = None) -> list[RunSettings]:
    """The settings of a project's runs, or of those that hold `frames`. It need not exist yet."""
    if not is_project(folder):
        return []
    with Project.open(folder) as project:
        if frames is not None:
            project.runs.follow_moves(frames.sources)
        runs = project.runs.all() if frames is None else project.runs.holding(frames.sources)
    return [run.settings for run in runs]
