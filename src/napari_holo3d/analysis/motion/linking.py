"""Linking detections from frame to frame, while finding how far the water moved between them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from napari_holo3d.analysis.motion.flow import POINT, Array, Chamber, Flow
from napari_holo3d.progress import Progress, silent

MOST_MISSED = 3

# The chance that an object in view is found, and the share of a frame's objects that are new to it.
_SEEN, _NEW = 0.85, 0.25
# The logarithms of how unlikely it is that the water has stopped, or has surged.
_STALL_COST, _SURGE_COST = 2.0, 5.0
_MOST_SURGES, _SURGE_LIMITS = 24, (-0.3, 5.0)
# An object's centre wavers by this much, or more where the frame's edge cuts it.
_LEAST_SCATTER_PX, _EDGE_PX, _EDGE_SCATTER_PX = 1.5, 20, 5.0
# A depth can be far out, behind another object or at the edge, so these shares of them say nothing.
_WILD_DEPTHS, _WILD_EDGE_DEPTHS = 0.05, 0.4


class Links(NamedTuple):
    """For each detection: the row of its object's last view or -1, and the water's `advance`.

    That is how many of its usual steps the water has taken since the first frame.
    """

    earlier: NDArray[np.intp]
    advance: Array


def link(objects: pd.DataFrame, flow: Flow, chamber: Chamber, progress: Progress = silent) -> Links:
    """Link `turn, time, y_px, x_px, z_um`, which are in order of turn.

    `stays` is the row of an earlier view at the very same place or -1, and those links are kept.
    """
    linker = _Linker(objects, flow, chamber)
    for done, rows in enumerate((turns := objects.groupby("turn").indices).values()):
        progress(done, len(turns), "Tracking")
        linker.take(rows)
    return Links(linker.earlier, linker.advance)


def refitted(objects: pd.DataFrame, links: Links, flow: Flow, chamber: Chamber) -> Flow:
    """The flow that fits some links best, with the scatter that they show."""
    points, turns, times = objects[POINT].to_numpy(float), objects.turn.values, objects.time.values
    before = links.earlier
    is_step = (before >= 0) & (turns - turns[before] == 1)
    is_step &= ~(flow.flows & (objects.stays.to_numpy() >= 0))
    if len(rows := np.flatnonzero(is_step)) < 6:
        return flow
    steps, depths = (
        points[rows] - points[before[rows]],
        (points[rows] + points[before[rows]])[:, 2] / 2,
    )
    advances, gaps = (each[rows] - each[before[rows]] for each in (links.advance, times))
    weights, previous = np.ones(len(rows)), pd.Index(rows).get_indexer(before[rows])
    for _ in range(3):  # Wrong links lose their say.
        flow = flow.fitted(
            depths, steps[:, :2] * weights[:, None], advances * weights, np.sum(previous < 0)
        )
        carried = flow.step_px(depths)
        own = steps - np.c_[advances[:, None] * carried, np.zeros(len(rows))]
        misses = np.hypot(*own[:, :2].T)
        weights = 1 / np.hypot(1, misses / (2 * np.median(misses) + 1))
    own, least = (
        own @ flow.axes / np.sqrt(gaps)[:, None],
        [*[_LEAST_SCATTER_PX] * 2, chamber.depth_error_um / 4],
    )

    def scatter_of(errors: Array) -> Array:
        return np.maximum(np.quantile(np.abs(errors), 0.75, axis=0) / 1.15, least)

    flow = replace(flow, scatter=scatter_of(own), known_scatter=scatter_of(own))
    if len(later := np.flatnonzero(previous >= 0)) >= 6:
        last, now = own[previous[later], :2], own[later, :2]
        weights = (weights[later] * weights[previous[later]])[:, None] ** 2
        share = float(
            np.clip((weights * last * now).sum() / ((weights * last**2).sum() + 1e-9), -0.5, 1)
        )
        known = scatter_of(np.c_[now - share * last, own[later, 2]])
        flow = replace(flow, persistence=share, known_scatter=known)
    if flow.flows:
        # What the objects of one frame have in common is the pump's doing.
        surges = ((steps[:, :2] * carried).sum(1) / (np.square(carried).sum(1) + 1) - gaps).clip(
            -0.5, 0.5
        )
        counts, sums = np.bincount(turns[rows]), np.bincount(turns[rows], surges)
        shared = (np.square(sums).sum() - np.square(surges).sum()) / max(counts @ (counts - 1), 1)
        flow = replace(flow, unsteadiness=float(np.sqrt(max(shared, 0))))
    return flow


class _Linker:
    """Each detection holds the state of its track, and `open` are the rows that end one."""

    def __init__(self, objects: pd.DataFrame, flow: Flow, chamber: Chamber) -> None:
        self.flow, self.chamber, self.axes, self.flows = flow, chamber, flow.axes, flow.flows
        self.points = objects[POINT].to_numpy(float)
        self.turns, self.times, self.stays = (
            objects[c].to_numpy() for c in ("turn", "time", "stays")
        )
        self.is_left = ~np.isin(np.arange(len(objects)), self.stays)
        self.is_cut = ~chamber.holds(self.points[:, :2], _EDGE_PX)
        self.earlier, self.advance = np.full(len(objects), -1), np.zeros(len(objects))
        self.depths, self.own_steps = self.points[:, 2].copy(), np.zeros((len(objects), 2))
        self.has_moved = np.zeros(len(objects), bool)
        self.open = np.empty(0, np.intp)
        self.time, self.advanced, self.rate = 0.0, 0.0, 1.0

    def take(self, rows: NDArray[np.intp]) -> None:
        """Link the detections of the next frame."""
        ends = self.open[self.turns[rows[0]] - self.turns[self.open] <= MOST_MISSED + 1]
        gap, self.time = self.times[rows[0]] - self.time, self.times[rows[0]]
        step = gap * self.rate
        if self.flows and len(voters := ends[self.is_left[ends] | self.has_moved[ends]]):
            step = self._likeliest_step(voters, rows, gap)
        self.earlier[rows] = self.stays[rows]
        free, new = ends[self.is_left[ends]], rows[self.stays[rows] < 0]
        odds, unseen = self._odds(free, new, np.array([step]))
        gains = np.log(odds[0] / unseen[0, :, None] + 1e-9).clip(min=0)
        first, second = linear_sum_assignment(gains, maximize=True)
        first, second = (each[gains[first, second] > 0] for each in (first, second))
        self.earlier[new[second]] = free[first]
        if self.flow.unsteadiness and len(first):
            step += self._correction(free[first], new[second], step)
        self.advanced += step
        # After a stall, the pump goes on as it did before.
        self.rate = step / gap if len(first) > 1 and step > 0.1 * gap else self.rate
        self._follow(rows)
        self.open = np.r_[ends[~np.isin(ends, self.earlier[rows])], rows]

    def _expected(self, ends: NDArray[np.intp], step: float) -> tuple[Array, Array, Array]:
        """For each track: where it is expected, the water's usual step there, and the scatter."""
        flow, elapsed = self.flow, (self.time - self.times[ends])[:, None]
        carried = np.c_[flow.step_px(self.depths[ends]), np.zeros(len(ends))]
        own = flow.persistence * self.own_steps[ends] * (elapsed if flow.persistence > 0 else 1)
        expected = np.c_[self.points[ends, :2] + own, self.depths[ends]]
        expected += (self.advanced + step - self.advance[ends])[:, None] * carried
        scatter = np.where((self.earlier[ends] >= 0)[:, None], flow.known_scatter, flow.scatter)
        scatter = scatter * elapsed ** np.array([0.75, 0.75, 0.25])
        scatter[:, :2] = np.hypot(scatter[:, :2], _EDGE_SCATTER_PX * self.is_cut[ends, None])
        return expected, carried, scatter

    def _odds(
        self, ends: NDArray[np.intp], rows: NDArray[np.intp], steps: Array
    ) -> tuple[Array, Array]:
        """For each step of the water: the odds that a track is a detection, or is unseen."""
        expected, carried, scatter = self._expected(ends, 0)
        moves = steps[:, None, None] * carried
        offsets = ((self.points[rows] - expected[:, None]) @ self.axes).astype(np.float32)
        lateral = np.hypot(scatter[:, None, :2], _EDGE_SCATTER_PX * self.is_cut[rows, None])
        aside = (offsets[..., :2] - (moves @ self.axes)[:, :, None, :2]) / lateral
        # These are Student's distributions, since objects sometimes dart.
        in_plane = (1 + (aside[..., 0] ** 2 + aside[..., 1] ** 2) / 5) ** -3.5
        in_depth = 0.37 * (1 + (offsets[..., 2] / scatter[:, 2:]) ** 2 / 3) ** -2 / scatter[:, 2:]
        wild = np.where(
            self.is_cut[ends, None] | self.is_cut[rows], _WILD_EDGE_DEPTHS, _WILD_DEPTHS
        )
        in_depth = (1 - wild) * in_depth * self.chamber.spread_um + wild
        area = self.chamber.height_px * self.chamber.width_px / max(1, _NEW * len(rows))
        odds = in_plane * (_SEEN * area * in_depth / (2 * np.pi * lateral.prod(-1)))
        # A track that was missed before may have ended.
        odds *= (
            (1 - _SEEN) ** (self.turns[rows[:1]] - self.turns[ends] - 1).reshape(-1, 1)
            if len(rows)
            else 1
        )
        return odds, 1 - _SEEN * self.chamber.holds((expected + moves)[..., :2])

    def _likeliest_step(self, ends: NDArray[np.intp], rows: NDArray[np.intp], gap: float) -> float:
        """As usual, as before, none, or whatever brings some track onto a detection."""
        expected, carried, scatter = self._expected(ends, 0)
        offsets = self.points[rows] - expected[:, None]
        surges = (offsets * carried[:, None]).sum(2) / (np.square(carried).sum(1)[:, None] + 1e-9)
        left = (offsets - surges[..., None] * carried[:, None]) @ self.axes
        misfits = np.square(left / scatter[:, None]).sum(2)
        possible = (misfits < 9) & (_SURGE_LIMITS[0] < surges) & (surges < _SURGE_LIMITS[1] * gap)
        surges = surges[possible][np.argsort(misfits[possible])[:_MOST_SURGES]]
        steps = np.r_[gap, gap * self.rate, 0, surges]
        costs = np.r_[0, 0, _STALL_COST, np.full(len(surges), _SURGE_COST)]
        odds, unseen = self._odds(ends, rows, steps)
        return float(steps[(np.log(odds.sum(2) + unseen).sum(1) - costs).argmax()])

    def _correction(self, ends: NDArray[np.intp], rows: NDArray[np.intp], step: float) -> float:
        """What the links add to the water's step, as far as it is known to vary."""
        expected, carried, scatter = self._expected(ends, step)
        along, speeds = (
            each @ self.axes[:, 0] / scatter[:, 0]
            for each in (self.points[rows] - expected, carried)
        )
        return float(along.clip(-3, 3) @ speeds / (speeds @ speeds + self.flow.unsteadiness**-2))

    def _follow(self, rows: NDArray[np.intp]) -> None:
        self.advance[rows] = self.advanced
        before = self.earlier[rows := rows[self.earlier[rows] >= 0]]
        deeper = self.points[rows, 2] - self.depths[before]
        limit = 3 * self.flow.scatter[2]
        self.depths[rows] = self.depths[before] + 0.7 * deeper.clip(-limit, limit)
        carried = (self.advanced - self.advance[before])[:, None] * self.flow.step_px(
            self.depths[rows]
        )
        own = (self.points[rows] - self.points[before])[:, :2] - carried
        is_held = self.flows & (self.stays[rows] >= 0)
        self.own_steps[rows] = own / (self.time - self.times[before])[:, None] * ~is_held[:, None]
        # One that stays while the water goes on has stuck, and no longer shows the flow.
        self.has_moved[rows] = ~is_held | (self.has_moved[before] & (np.hypot(*carried.T) < 2))
