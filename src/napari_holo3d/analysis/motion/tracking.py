"""Following each object through a run, so that it counts once."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from napari_holo3d.analysis.motion.flow import POINT, Array, Chamber, Flow
from napari_holo3d.analysis.motion.linking import MOST_MISSED, Links, link, refitted
from napari_holo3d.progress import Progress, silent

# An object stays put if it keeps within these, from frame to frame and in all, in so many frames.
_STILL_PX, _STILL_EXTENT_PX, _LEAST_STILL_FRAMES = 2.0, 6.0, 3
_STILL_SLIDE_SHARE = 0.8
# Even in still water, a free cell strays further than this in so many of a run's frames.
_FIXED_PX, _FIXED_SHARE, _LEAST_FIXED_FRAMES = 0.7, 0.8, 8
_BORDER_PX = 32
# The flow is fitted to about this many objects, in stretches of frames from all through the run.
_FITTED_OBJECTS, _STRETCHES, _LEAST_STRETCH = 900, 4, 4
_REFITS = 2
# Objects are not followed if over this share of tracks break off in view, or if so many others are
# as near to where each is expected.
_MOST_BROKEN, _LEAST_BROKEN, _MOST_RIVALS = 0.12, 4, 0.2


class Tracks(NamedTuple):
    """One run's tracks.

    Attributes
    ----------
    table : a row for each detection. `track` is -1 for a `stuck` object, and for a lone detection
        that should have been seen again. `place` is shared by detections that stay put.
        `transit_frames` is the time that the flow takes to carry the object across the view, or 1
        where there is none. `carried_y_px` and `carried_x_px` are how far the water took it since
        its last view.
    are_distinct : whether each link is clear, and not a guess among several objects.
    are_whole : whether few tracks break off in view.
    """

    table: pd.DataFrame
    are_distinct: bool = True
    are_whole: bool = True

    @property
    def are_reliable(self) -> bool:
        """Whether each object is one track, so that the tracks may be counted."""
        return self.are_distinct and self.are_whole


def track(
    objects: pd.DataFrame,
    chamber: Chamber,
    still: bool = False,
    searched: ArrayLike | None = None,
    times: ArrayLike | None = None,
    progress: Progress = silent,
) -> Tracks:
    """Link one run's detections.

    Parameters
    ----------
    objects : `frame, y_px, x_px, z_um`, with frames counted one by one.
    still : whether what stays put is part of the sample, and so not stuck.
    searched : the frames that were searched, in order, unless all were.
    times : of those frames, in usual intervals, if they are uneven.
    """
    ordered = objects.sort_values("frame", kind="stable")
    frames = (
        np.arange(ordered.frame.max() + 1 if len(ordered) else 0) if searched is None else searched
    )
    clock = np.asarray(frames if times is None else times, float)
    # An object can be missed only in a frame that was searched.
    turns = np.searchsorted(frames, ordered.frame)
    seen = ordered[POINT].reset_index(drop=True).assign(turn=turns, time=clock[turns])
    chamber = chamber.holding(seen.z_um.to_numpy(float))
    places = _still_places(seen, chamber)
    is_still = _stay_put(seen, places)
    seen["stays"] = (
        seen.index.to_series().groupby(places).shift().where(is_still).fillna(-1).astype(int)
    )
    table = pd.DataFrame({"track": places, "stuck": False, "place": places, "transit_frames": 1.0})
    table[["carried_y_px", "carried_x_px"]], verdicts = 0.0, (True, True)
    flow = Flow.guess(_some_stretches(seen[~is_still]), chamber)
    if (
        not (flow and flow.flows)
        and is_still.any()
        and (flow or is_still.mean() > _STILL_SLIDE_SHARE)
    ):
        # In still water, what stays put is part of the sample.
        flow, is_still = Flow.guess(_some_stretches(seen), chamber), np.zeros_like(is_still)
    if flow:
        for some in [_some_stretches(seen)] * _REFITS:
            flow = refitted(some, link(some, flow, chamber), flow, chamber)
        links = link(seen, flow, chamber, progress)
        table, verdicts = _followed(table, seen, links, flow, chamber, clock)
        carried_px = np.hypot(table.carried_y_px, table.carried_x_px)
        has_moved = (seen.stays < 0) & (carried_px > 3 * flow.scatter[0]) & flow.flows
    else:
        table["track"] = np.where(is_still, places, len(places) + np.arange(len(places)))
        has_moved = ~is_still
    if not still:
        table["stuck"] = is_still & _others_passed(seen, places, np.asarray(has_moved))
        table["stuck"] |= _never_stir(seen, places)
    numbers = table.track.mask(table.stuck, -1)
    table["track"] = pd.factorize(numbers.where(numbers >= 0))[0]
    return Tracks(table.set_axis(ordered.index).loc[objects.index], *verdicts)


def _followed(
    table: pd.DataFrame,
    seen: pd.DataFrame,
    links: Links,
    flow: Flow,
    chamber: Chamber,
    clock: Array,
) -> tuple[pd.DataFrame, tuple[bool, bool]]:
    points, rows = seen[POINT].to_numpy(float), np.flatnonzero(links.earlier >= 0)
    tracks = linked_groups(links.earlier[rows], rows, len(seen))
    steps, carried = flow.step_px(points[:, 2]), np.zeros((len(seen), 2))
    before = links.earlier[rows]
    advances = links.advance[rows] - links.advance[before]
    carried[rows] = advances[:, None] * (steps[rows] + steps[before]) / 2
    table[["carried_y_px", "carried_x_px"]] = carried
    if flow.flows:
        table["transit_frames"] = flow.transit_frames(points, chamber)
        # In a flow, two objects may pass through one place by chance.
        table["place"] = tracks

    # In how many of the two frames before, and of the two after, each should have been in view.
    known = seen.assign(advance=links.advance).groupby("time").advance.first()
    advance, chances = (
        np.interp(clock, known.index, known - known.index) + clock,
        np.zeros((2, len(seen))),
    )
    border_px = min(_BORDER_PX + 2 * flow.scatter[1], min(chamber[:2]) / 3)
    for gap in (-2, -1, 1, 2):
        turns = (seen.turn.to_numpy() + gap).clip(0, len(clock) - 1)
        places = points[:, :2] + (advance[turns] - links.advance)[:, None] * steps
        is_near = np.abs(clock[turns] - seen.time) < 3 * abs(gap) * np.median(np.diff(clock))
        chances[int(gap > 0)] += (
            chamber.holds(places, border_px) & (turns == seen.turn + gap) & is_near
        )
    # Two false detections some frames apart may be linked by chance.
    is_step = seen.turn.to_numpy()[rows] - seen.turn.to_numpy()[before] == 1
    is_lone = (np.bincount(tracks)[tracks] <= 2) & ~np.isin(tracks, tracks[rows[is_step]])
    is_stray = is_lone & (chances.sum(0) >= 2) & chamber.holds(points[:, :2], _BORDER_PX / 2)
    is_stray = np.isin(tracks, tracks[is_stray])
    is_last = ~np.isin(np.arange(len(seen)), before)
    broken, count = np.sum(is_last & ~is_lone & (chances[1] == 2)), len(set(tracks[~is_stray]))
    crowd = len(seen) / seen.turn.nunique() - 1
    rivals = (
        crowd
        * np.prod(4 * flow.known_scatter[:2])
        * min(4 * flow.known_scatter[2], chamber.spread_um)
        / chamber.volume
    )
    is_broken = broken >= max(_LEAST_BROKEN, _MOST_BROKEN * count) or is_stray.sum() > max(count, 8)
    verdicts = bool(rivals < _MOST_RIVALS), not is_broken
    return table.assign(track=np.where(is_stray, -1, tracks)), verdicts


def _some_stretches(seen: pd.DataFrame) -> pd.DataFrame:
    if len(seen) > _FITTED_OBJECTS:
        rank = seen.turn.rank(method="dense").astype(int) - 1
        frames = rank.max() + 1
        length = max(_LEAST_STRETCH, frames * _FITTED_OBJECTS // len(seen) // _STRETCHES)
        stretches = np.clip(frames * _FITTED_OBJECTS // len(seen) // length, 1, _STRETCHES)
        period = -(-frames // stretches)
        seen = seen[(rank - max(0, period - length) // 2) % period < length]
    return seen.assign(stays=seen.index.get_indexer(seen.stays)).reset_index(drop=True)


def _still_places(seen: pd.DataFrame, chamber: Chamber) -> NDArray[np.intp]:
    """A number that is shared by detections at one place in nearby frames."""
    scales = _STILL_PX, _STILL_PX, 2 * chamber.depth_error_um, MOST_MISSED + 1.5
    points = seen[[*POINT, "turn"]].to_numpy(float) / scales
    first, second = KDTree(points).query_pairs(1, np.inf, output_type="ndarray").T
    return linked_groups(first, second, len(points))


def _stay_put(seen: pd.DataFrame, places: NDArray[np.intp]) -> NDArray[np.bool_]:
    by_place = seen.groupby(places)
    extent = by_place[POINT[:2]].transform("max") - by_place[POINT[:2]].transform("min")
    frames = by_place.turn.transform("nunique")
    is_single = ~seen.assign(place=places).duplicated(["place", "turn"])
    return (
        (frames >= _LEAST_STILL_FRAMES) & (extent.max(axis=1) < _STILL_EXTENT_PX) & is_single
    ).to_numpy()


def _never_stir(seen: pd.DataFrame, places: NDArray[np.intp]) -> NDArray[np.bool_]:
    """What lies quite still through a run, among objects that mostly move, is on the glass."""
    by_place, frames = seen.groupby(places), seen.turn.nunique()
    is_fixed = by_place[POINT[:2]].transform("std").max(axis=1) < _FIXED_PX
    is_fixed &= by_place.turn.transform("nunique") >= max(
        _LEAST_FIXED_FRAMES, _FIXED_SHARE * frames
    )
    return is_fixed.to_numpy() & bool(is_fixed.mean() < 0.5)


def _others_passed(
    seen: pd.DataFrame, places: NDArray[np.intp], has_moved: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Whether the water went on while each detection's place was held. In a stall it does not."""
    moving = np.unique(seen.turn[has_moved])
    first, last = (seen.turn.groupby(places).transform(end) for end in ("min", "max"))
    return np.searchsorted(moving, last, "right") - np.searchsorted(moving, first, "right") >= 2


def linked_groups(first: NDArray, second: NDArray, count: int) -> NDArray[np.intp]:
    """For each of `count` rows, a number shared by all that a chain of these pairs connects."""
    links = coo_array((np.ones(len(first)), (first, second)), (count + 1,) * 2)
    return connected_components(links, directed=False)[1][:-1].astype(np.intp)
