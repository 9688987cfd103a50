"""Looking after a project: opening one to fill, relinking its frames, removing and restoring."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PureWindowsPath

from napari_holo3d.data.files import DATABASE_NAME
from napari_holo3d.data.formats import is_image_file
from napari_holo3d.data.frames import Frames, PathLike, natural_order, open_frames
from napari_holo3d.data.store.backups import BACKUP_FOLDER, backups_of
from napari_holo3d.data.store.project import LOCK_NAME, Project, database_path, is_project, locked
from napari_holo3d.data.store.restoring import restore
from napari_holo3d.errors import InputError, UnreadableFrameError
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import RunSettings
from napari_holo3d.wording import counted


@contextmanager
def filling_project(folder: PathLike, crop_px: int | None = None) -> Iterator[Project]:
    """Open or start a project. A new one is removed if the block fails while it is empty."""
    is_new = not is_project(folder)
    had_folder = Path(folder).expanduser().exists()
    with Project.open_or_create(folder, crop_px) as project:
        try:
            yield project
        except BaseException:
            if is_new and not any(project.labels.counts().values()):
                project.close()
                for path in (project.folder / DATABASE_NAME, project.folder / LOCK_NAME):
                    path.unlink(missing_ok=True)
                if backups_of(project.folder / DATABASE_NAME):
                    shutil.rmtree(project.folder / BACKUP_FOLDER)
                if not had_folder and not any(project.folder.iterdir()):
                    project.folder.rmdir()
            raise


def stored_settings(folder: PathLike, frames: Frames | None = None) -> list[RunSettings]:
    """The settings of a project's runs, or those that it has for `frames`. It need not exist."""
    if not is_project(folder):
        return []
    with Project.open(folder) as project:
        runs = project.runs
        if frames is None:
            return runs.settings_in_use()
        return runs.settings_of(runs.index.match(runs.index.identify(frames)))


def relink(project: Project, folder: PathLike, progress: Progress = silent) -> str:
    """Point a project at raw frames that have moved. It knows them by their content.

    Parameters
    ----------
    project : Project
        An open project.
    folder : path-like
        The frames are in or below it.
    progress : callable, optional
        Called with `(done, total, activity)`. It may raise `Cancelled` to stop the job.

    Returns
    -------
    str
        A sentence that says how many were found.

    Raises
    ------
    InputError
        If the folder holds none of the project's frames.

    Examples
    --------
    >>> print(relink(project, Path("run").rename("archive")))
    Found 8 frames of the project's 8.
    """
    if not (folder := Path(folder).expanduser().resolve()).is_dir():
        raise InputError(f"{folder} is not a folder: give the one that the frames have moved to.")
    with locked(project.folder, progress):
        stored = project.runs.index.present()
        names = {PureWindowsPath(row.source.path).name for row in stored}  # It takes either slash.
        files = natural_order(filter(is_image_file, folder.rglob("*")))
        namesakes = [path for path in files if path.name in names]
        count, wanted = 0, sum(row.status != "copy" for row in stored)
        # Files that have kept their names spare reading all the others.
        for candidates in (namesakes, files):
            with suppress(UnreadableFrameError):
                if candidates and count < wanted:
                    found = project.runs.index.identify(open_frames(candidates), progress)
                    count = project.runs.relink(found)
                    if not count and project.runs.index.with_content(found):
                        raise InputError(
                            f"The frames in {folder} have left the counts: detect that folder to "
                            "bring them back."
                        )
    if count:
        return f"Found {counted(count, 'frame')} of the project's {wanted}."
    cause = "have the same names, but their content differs" if namesakes else "are other frames"
    raise InputError(
        f"The files in {folder} {cause}: give the folder that this project's frames have moved to."
    )


def remove_run(project: Project, run_id: int, progress: Progress = silent) -> str:
    """Take a run and its objects out of a project, after a backup. Its files stay.

    Parameters
    ----------
    project : Project
        An open project.
    run_id : int
        A value of the `run_id` column of `Project.objects`.
    progress : callable, optional
        Called with `(done, total, activity)`. It may raise `Cancelled` to stop the job.

    Returns
    -------
    str
        A sentence that names the backup.

    Raises
    ------
    InputError
        If the project has no such run.

    Examples
    --------
    >>> print(remove_run(project, 1))
    Removed the run ...
    >>> len(project.objects)
    0
    """
    with locked(project.folder, progress):
        name, before = project.runs.get(run_id).name, project.labels.counts()
        project.runs.remove(run_id)
    backup = backups_of(project.folder / DATABASE_NAME)[-1].name
    removed = {key: before[key] - count for key, count in project.labels.counts().items()}
    total = sum(removed.values())
    return (
        f"Removed the run {name}, with {counted(total, 'object')}, {total - removed[None]} of them "
        f"labelled. Its files are untouched, and `holo3d restore` with the backup {backup} "
        "brings it back."
    )


def restore_project(folder: PathLike, backup: str | None = None) -> str:
    """Bring back a backup of a project. The project as it was is kept too.

    Parameters
    ----------
    folder : path-like
        The project's folder.
    backup : str, optional
        A backup's name. By default, the latest.

    Returns
    -------
    str
        A sentence that says what was restored.

    Raises
    ------
    InputError
        If there is no such project or backup.

    Examples
    --------
    >>> project.close()
    >>> print(restore_project("culture"))
    Restored ...
    """
    if not (database := database_path(folder)).parent.is_dir():
        raise InputError(f"{folder} is not a project's folder: check the path.")
    with locked(database.parent):
        restored = restore(database, backup)
    text = f"Restored {restored.backup.stem}."
    if restored.replaced:
        text += f" The project as it was is in {restored.replaced.parent}."
    if restored.frames_to_search:
        text += f" Detect again, to search {counted(restored.frames_to_search, 'frame')}."
    return text
