"""A person's corrections to objects. Each cuts the crop again, and is one step to undo."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from napari_holo3d.data.store.crops import Crop
from napari_holo3d.data.store.placements import LEAST_RADIUS_PX, Placement
from napari_holo3d.data.store.regions import Region
from napari_holo3d.errors import InputError
from napari_holo3d.optics.reconstruction.refocuser import Refocuser
from napari_holo3d.specs import DepthRange, checked_depth
from napari_holo3d.workflows.recordings.cutting import cut, outline_of
from napari_holo3d.workflows.recordings.runs import Run


def add_object(run: Run, index: int, y_px: float, x_px: float, z_um: float) -> str:
    """Add an object that detection missed, at a depth that a person chose.

    Parameters
    ----------
    run : Run
        The objects' run, from `open_run`.
    index : int
        The frame's place in the run, from 0.
    y_px, x_px : float
        The row and the column of the centre, in pixels.
    z_um : float
        The depth: the distance from the sensor, in the medium, in µm.

    Returns
    -------
    str
        The new object's id.

    Raises
    ------
    InputError
        If the point is outside the frame, or the depth is not finite.

    Examples
    --------
    >>> from napari_holo3d.workflows import open_run
    >>> new = add_object(open_run(project, 1), 0, y_px=30, x_px=40, z_um=250)
    >>> project.select([new]).origin.item()
    'added'
    """
    view = run.recording.view(index)
    placement = _inside(view, Placement(float(y_px), float(x_px), manual_z_um=checked_depth(z_um)))
    project, frame_id = run.project, run.frame_ids[index]
    present = project.placements.in_frame(frame_id)
    cuts = cut(view, {"": placement}, present, run.recording.settings, project.crop_px)
    return project.placements.add(frame_id, *cuts[""])


def move_objects(run: Run, positions: Mapping[str, tuple[float, float]]) -> None:
    """Move objects within their frames. They keep their depths.

    A joined or split object keeps its outline too, so it can move only within that.

    Parameters
    ----------
    run : Run
        The objects' run, from `open_run`.
    positions : mapping of str to (float, float)
        The new `(y_px, x_px)` for each object id.

    Raises
    ------
    InputError
        If a point is outside the frame, or an object has no frame in this run.

    Examples
    --------
    >>> from napari_holo3d.workflows import open_run
    >>> first = project.object_ids()[0]
    >>> move_objects(open_run(project, 1), {first: (60, 100)})
    >>> project.select([first]).y_px.item()
    60.0
    """

    def moved(object_id: str, view: Refocuser, placement: Placement) -> Placement:
        y_px, x_px = map(float, positions[object_id])
        if (y_px, x_px) == (placement.y_px, placement.x_px):
            return placement
        if placement.region:
            outline = outline_of(Region.decoded(placement.region))
            if math.dist((y_px, x_px), outline.middle_px) > max(outline.radius_px, LEAST_RADIUS_PX):
                raise InputError(
                    "A joined or split object can't leave its outline: add an object there instead."
                )
            return _inside(view, replace(placement, y_px=y_px, x_px=x_px))
        # Something else may lie at the new place, so the old radius is no guide.
        return _inside(view, replace(placement, y_px=y_px, x_px=x_px, radius_px=None))

    _place(run, "move", positions, moved)


def set_depth(run: Run, object_id: str, z_um: float) -> None:
    """Give an object a manual focus. Its automatic focus is kept beside it.

    Parameters
    ----------
    run : Run
        The objects' run, from `open_run`.
    object_id : str
        From `Project.objects`.
    z_um : float
        The depth: the distance from the sensor, in the medium, in µm.

    Raises
    ------
    InputError
        If the depth is not finite, or the object has no frame in this run.

    Examples
    --------
    >>> from napari_holo3d.workflows import open_run
    >>> first = project.object_ids()[0]
    >>> set_depth(open_run(project, 1), first, 280)
    >>> project.select([first]).z_um.item()
    280.0
    """
    depth = checked_depth(z_um)
    _place(run, "refocus", [object_id], lambda _id, _view, old: replace(old, manual_z_um=depth))


def autofocus_objects(run: Run, object_ids: Iterable[str], z_range_um: Iterable[float]) -> None:
    """Focus objects again within a range, in place of any manual focus.

    Parameters
    ----------
    run : Run
        The objects' run, from `open_run`.
    object_ids : iterable of str
        From `Project.objects`.
    z_range_um : (float, float)
        The nearest and the farthest depth to search, in µm.

    Raises
    ------
    InputError
        If the range is not valid, or an object has no frame in this run.

    Examples
    --------
    >>> from napari_holo3d.workflows import open_run
    >>> ids = project.object_ids()[:1]
    >>> autofocus_objects(open_run(project, 1), ids, z_range_um=(250, 350))
    >>> 250 <= project.select(ids).z_um.item() <= 350
    True
    """
    _place(run, "autofocus", object_ids, lambda _id, _view, old: old, DepthRange.of(z_range_um))


def located(run: Run, object_id: str) -> tuple[int, Placement]:
    """The frame id and the place of an object, which must be in one of this run's frames."""
    frame_id, placement = run.project.placements.of(object_id)
    if frame_id is None:
        raise InputError(
            "An imported crop has no frame, so it can't be moved, refocused, joined or split."
        )
    if frame_id not in run.frame_ids:
        raise InputError("This object is from another run: choose that run under Load first.")
    return frame_id, placement


def _place(
    run: Run,
    action: str,
    object_ids: Iterable[str],
    change: Callable[[str, Refocuser, Placement], Placement],
    z_range: DepthRange | None = None,
) -> None:
    frames = defaultdict[int, dict[str, Placement]](dict)
    for object_id in object_ids:
        frame_id, old = located(run, object_id)
        view = run.recording.view(run.frame_ids.index(frame_id))
        new = change(object_id, view, old)
        if new != old or z_range:
            frames[frame_id][object_id] = new
    moves: dict[str, tuple[Placement, Crop]] = {}
    settings = run.recording.settings
    for frame_id, places in frames.items():
        view = run.recording.view(run.frame_ids.index(frame_id))
        present = run.project.placements.in_frame(frame_id)
        moves |= cut(view, places, present, settings, run.project.crop_px, z_range)
    run.project.placements.move(action, moves)


def _inside(view: Refocuser, placement: Placement) -> Placement:
    height, width = view.shape
    if not (-0.5 <= placement.y_px <= height - 0.5 and -0.5 <= placement.x_px <= width - 0.5):
        raise InputError("That point is outside the frame: place objects inside it.")
    return placement
