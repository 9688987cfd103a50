"""Joining the work of several people."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass

from napari_holo3d.analysis.agreement import Agreement, agreements
from napari_holo3d.data.frames import PathLike
from napari_holo3d.data.store.project import Project, locked
from napari_holo3d.errors import InputError
from napari_holo3d.progress import Progress, silent
from napari_holo3d.wording import counted
from napari_holo3d.workflows.counting.tracks import track_project


@dataclass(frozen=True)
class MergeSummary:
    """What a merge brought. It prints as a sentence.

    Attributes
    ----------
    frames, objects, labels, corrections : int
        How many of each were new to the project.
    disputes : int
        The project's objects that now wait for someone to decide between two labels.
    notes : list of str
        Sentences that the user must see.
    """

    frames: int
    objects: int
    labels: int
    corrections: int
    disputes: int
    notes: list[str]

    def __str__(self) -> str:
        counts = {
            name: getattr(self, f"{name}s") for name in ("frame", "object", "label", "correction")
        }
        brought = ", ".join(counted(count, name) for name, count in counts.items() if count)
        text = f"Brought in {brought}." if brought else "No frame, object or label was new."
        return text + f" Disputed, and unsure until decided: {self.disputes}." * bool(self.disputes)


def merge_projects(
    project: Project, others: Iterable[PathLike], progress: Progress = silent
) -> MergeSummary:
    """Bring other projects' samples, labels and corrections into one, as one step to undo.

    Objects are matched by their frame's content and their place in it. Where two labels differ, the
    object keeps this project's, has the other as its `rival_label`, and is unsure.

    Parameters
    ----------
    project : Project
        An open project. It is backed up first.
    others : iterable of path-like
        The other projects' folders, which are left as they are.
    progress : callable, optional
        Called with `(done, total, activity)`. It may raise `Cancelled` to stop the job.

    Returns
    -------
    MergeSummary

    Raises
    ------
    InputError
        If one is no project, is this one, or has other optics for the same frames.

    Examples
    --------
    >>> with Project.open_or_create("together") as together:
    ...     print(merge_projects(together, ["culture"]))
    Brought in 8 frames, 2... objects, ... labels.
    """
    with ExitStack() as stack:
        opened = [stack.enter_context(Project.open(each, upgrade=False)) for each in others]
        if any(each.folder == project.folder for each in opened):
            raise InputError(f"{project.folder} can't be merged with itself: give another project.")
        with locked(project.folder, progress):
            tally, notes = project.merges.bring([each.merges for each in opened], progress)
    if project.is_tracked and tally["objects"]:
        track_project(project, progress)
    counts = {name: tally[name] for name in ("frames", "objects", "labels", "corrections")}
    return MergeSummary(**counts, disputes=project.merges.dispute_count(), notes=notes)


def agreement_of(project: Project) -> list[Agreement]:
    """How far each merged project's labels agreed with this one's.

    Only objects that both had judged apart, and surely, are compared. Deciding a dispute afterwards
    does not change it.

    Parameters
    ----------
    project : Project
        An open project.

    Returns
    -------
    list of Agreement
        One for each merged project that had such objects.

    Examples
    --------
    >>> agreement_of(project)
    []
    """
    return agreements(project.merges.comparisons(), [each.name for each in project.classes])
