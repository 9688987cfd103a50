"""Joining an object's pieces, and splitting objects that touch. Each is one step to undo."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_holo3d.data.store.crops import Crop
from napari_holo3d.data.store.placements import LEAST_RADIUS_PX, Placement
from napari_holo3d.data.store.regions import Lines, Region
from napari_holo3d.errors import InputError
from napari_holo3d.optics.reconstruction.depth_stacks import focal_step_um
from napari_holo3d.specs import DepthRange
from napari_holo3d.workflows.detection.editing import located
from napari_holo3d.workflows.detection.masks import bridged, lobes, parts_at
from napari_holo3d.workflows.recordings.cutting import cut, outline_of
from napari_holo3d.workflows.recordings.runs import Run

# Parts that were taken for one object lie within this share of its depth, or a focal step.
_DEPTH_SHARE = 0.25
_UNJUDGED = {"label": None, "cell_count": None, "rival_label": None, "unsure": False}


def join_objects(run: Run, object_ids: Iterable[str]) -> str:
    """Make one object of several in a frame, at the depth of the largest.

    Its outline holds all the pieces and bridges the gaps between them, and its sizes are measured
    from that. It takes the pieces' label.

    Parameters
    ----------
    run : Run
        The objects' run, from `open_run`.
    object_ids : iterable of str
        Two or more, from `Project.objects`.

    Returns
    -------
    str
        The joined object's id, which is that of the largest piece.

    Raises
    ------
    InputError
        If the objects are not in one frame of this run, or their labels or cells differ.

    Examples
    --------
    >>> from napari_holo3d.workflows import add_object, open_run
    >>> run = open_run(project, 1)
    >>> pieces = [add_object(run, 0, 30, x_px, z_um=250) for x_px in (40, 60)]
    >>> whole = join_objects(run, pieces)
    >>> project.select(pieces).object_id.tolist() == [whole]
    True
    """
    ids = [object_ids] if isinstance(object_ids, str) else list(dict.fromkeys(object_ids))
    if len(ids) < 2:
        raise InputError("Joining needs two or more objects: select all the pieces.")
    frame = _Frame(run, ids)
    verdict = _agreed(run, ids)
    ids.sort(key=lambda each: -(frame.places[each].radius_px or 0))
    region = Region.within(*map(frame.lines, ids))
    whole = _covering(frame.places[ids[0]], replace(region, mask=bridged(region.mask)))
    return run.project.placements.reshape("join", ids, frame.cut([whole]), verdict)[0]


def split_object(run: Run, object_id: str, points: ArrayLike | None = None) -> list[str]:
    """Make several objects of one, each with its part of the outline and its own focus.

    The parts have no label, since the whole's need not fit them. It stays in the history.

    Parameters
    ----------
    run : Run
        The object's run, from `open_run`.
    object_id : str
        From `Project.objects`.
    points : array of shape (N, 2), optional
        The `(y_px, x_px)` of a point in each part. The cut is at the neck between two points, or
        else halfway. Without points, the object is cut at every neck.

    Returns
    -------
    list of str
        The parts' ids, largest first. That one keeps `object_id`.

    Raises
    ------
    InputError
        If there are no points and no neck, or the points do not mark two or more parts of it.

    Examples
    --------
    >>> from napari_holo3d.workflows import open_run
    >>> whole = project.objects.nlargest(1, "area_um2").iloc[0]
    >>> points = [(whole.y_px, whole.x_px - 3), (whole.y_px, whole.x_px + 3)]
    >>> len(split_object(open_run(project, 1), whole.object_id, points))
    2
    """
    frame = _Frame(run, [object_id])
    whole, region = frame.places[object_id], Region.within(frame.lines(object_id))
    parts = lobes(region.mask) if points is None else _marked(region, points)
    sizes = np.bincount(parts[region.mask])
    numbers = [number for number in np.argsort(-sizes) if sizes[number]]
    if len(numbers) < 2:
        raise InputError("This object has no neck to split it at: mark a point in each part.")
    places = [_covering(whole, replace(region, mask=parts == number)) for number in numbers]
    step_um = focal_step_um(run.recording.settings.optics)
    reach_um = max(_DEPTH_SHARE * abs(whole.z_um), step_um)
    cuts = frame.cut(places, DepthRange(whole.z_um - reach_um, whole.z_um + reach_um))
    return run.project.placements.reshape("split", [object_id], cuts, _UNJUDGED)


class _Frame:
    """The frame of some objects that are about to be replaced."""

    def __init__(self, run: Run, object_ids: Sequence[str]) -> None:
        frame_id, *more = {located(run, each)[0] for each in object_ids}
        if more:
            raise InputError("These objects are in different frames: join pieces of one frame.")
        self._run, self._ids = run, set(object_ids)
        self.places = run.project.placements.in_frame(frame_id)
        if missing := self._ids - set(self.places):
            raise InputError(
                f"The project has no object {min(missing)!r}: take ids from its table."
            )
        self._view = run.recording.view(run.frame_ids.index(frame_id))

    def lines(self, object_id: str) -> Lines:
        place, crop = self.places[object_id], self._run.project.crops.of(object_id)
        if not crop.outline:  # Release 0.1 kept no outlines.
            ((place, crop),) = self.cut([place])
        return place.lines(crop)

    def cut(
        self, places: Sequence[Placement], z_range: DepthRange | None = None
    ) -> list[tuple[Placement, Crop]]:
        others = {key: place for key, place in self.places.items() if key not in self._ids}
        new = {str(number): place for number, place in enumerate(places)}
        settings, crop_px = self._run.recording.settings, self._run.project.crop_px
        return list(cut(self._view, new, others, settings, crop_px, z_range).values())


def _covering(old: Placement, region: Region) -> Placement:
    outline = outline_of(region)
    y_px, x_px = map(float, outline.middle_px)
    return replace(old, y_px=y_px, x_px=x_px, radius_px=outline.radius_px, region=region.encoded())


def _marked(region: Region, points: ArrayLike) -> NDArray[np.integer]:
    try:
        marks = np.array(points, float)
    except (TypeError, ValueError):
        marks = np.empty(0)
    if marks.shape[1:] != (2,) or len(marks) < 2:
        raise InputError("Splitting needs two or more points: mark one in each part.")
    if not (outline_of(region).distances_px(marks) <= LEAST_RADIUS_PX).all():
        raise InputError("A point is outside the object: mark each part within its outline.")
    parts = parts_at(region.mask, (marks - region.corner_px) / region.cell_px)
    if len(np.unique(parts[region.mask])) < len(marks):
        raise InputError("Two points mark the same part: put them farther apart.")
    return parts


def _agreed(run: Run, object_ids: Sequence[str]) -> dict[str, Any]:
    """What was said of the pieces, as the columns of the whole."""
    rows = run.project.select(object_ids)
    verdict: dict[str, Any] = {"unsure": bool(rows.unsure.any())}
    for name, noun in (
        ("label", "labels"),
        ("cell_count", "numbers of cells"),
        ("rival_label", "disputed labels"),
    ):
        values = sorted(set(rows[name].dropna().tolist()))
        if len(values) > 1:
            raise InputError(
                f"These pieces have different {noun} ({', '.join(map(str, values))}): "
                "clear their labels or give them the same one, then join them."
            )
        verdict[name] = values[0] if values else None
    return verdict
