"""The flow through a chamber, and how far objects stray from it, found from the detections."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree

POINT = ["y_px", "x_px", "z_um"]

Array = NDArray[np.float64]

_TRIALS = 150
# From a steady flow to wild swimmers.
_SCATTERS_PX = (1.5, 4.0, 10.0, 25.0, 60.0, 150.0)
# Objects keep their depths, or else swim this many depth errors up or down in a frame.
_DEPTH_STEPS = (1, 6)
_RECURRING = 0.6
# The logarithm of how much likelier the steps must be under a flow than by chance.
_LEAST_EVIDENCE = 12.0
_LEAST_FLOW_PX = 2.5
# As chi squared, which chance seldom exceeds with two degrees of freedom.
_LEAST_SIGNIFICANCE = 14.0


class Chamber(NamedTuple):
    """The view in pixels, and the depth that was searched.

    `spread_um` is the depth that its objects fill. In a thin layer, a like depth tells little.
    """

    height_px: int
    width_px: int
    depth_um: float
    spread_um: float = np.nan

    def holding(self, z_um: Array) -> Self:
        """With the spread of these depths, from how often two of them nearly agree."""
        depths, near_um = np.sort(z_um), self.depth_error_um / 4
        alike = np.searchsorted(depths, depths + near_um, "right") - np.searchsorted(
            depths, depths - near_um
        )
        spread_um = 2 * near_um * len(depths) ** 2 / max(alike.sum(), 1)
        return self._replace(spread_um=min(spread_um, self.depth_um))

    @property
    def volume(self) -> float:
        """That the objects fill, in square pixels times µm."""
        return self.height_px * self.width_px * self.spread_um

    @property
    def depth_error_um(self) -> float:
        """Few depths are further out than this."""
        return self.depth_um / 40

    def holds(self, places: Array, border_px: float = 0) -> NDArray[np.bool_]:
        return np.asarray(
            ((places > border_px) & (places < np.subtract(self[:2], border_px))).all(-1)
        )


@dataclass(frozen=True)
class Flow:
    """The usual step from one frame to the next. It is quadratic in depth, as between two plates.

    Attributes
    ----------
    scatter : how far a new object's next step is from the flow's: along it and across it in pixels,
        and in depth in µm.
    persistence, known_scatter : the share of an object's own last step that it takes again, and the
        scatter that is left once that is allowed for.
    unsteadiness : the share by which the whole flow varies from frame to frame.
    """

    coefficients: Array
    near_um: float
    far_um: float
    scatter: Array
    known_scatter: Array
    persistence: float = 0.0
    unsteadiness: float = 0.0

    @classmethod
    def guess(cls, objects: pd.DataFrame, chamber: Chamber) -> Self | None:
        """From `turn, time, y_px, x_px, z_um`. None if objects do not recur."""
        guesses = (cls._guess(objects, chamber, n * chamber.depth_error_um) for n in _DEPTH_STEPS)
        return next(filter(None, guesses), None)

    @classmethod
    def _guess(cls, objects: pd.DataFrame, chamber: Chamber, step_um: float) -> Self | None:
        sources, gaps, steps, depths, odds = _pairs(objects, chamber, step_um)
        if len(steps) < 2:
            return None
        near_um, far_um = (
            objects.z_um.quantile([0.02, 0.98]) + np.array([-1, 1]) * chamber.depth_error_um
        )
        still = cls(np.zeros((3, 2)), near_um, far_um, np.ones(3), np.ones(3))
        # True pairs crowd along one curve, so trials drawn from crowded places soon hit it.
        points = np.c_[steps / gaps[:, None] / _SCATTERS_PX[2], depths / chamber.depth_error_um]
        crowding = KDTree(points).query_ball_point(points, 1.5, return_length=True) ** 2.0 * odds
        trials = np.random.default_rng(0).choice(
            len(steps), (_TRIALS, 3), p=crowding / crowding.sum()
        )
        drawn = (rows[: 1 + 2 * (n % 3 > 0)] for n, rows in enumerate(trials))
        flows = [(0, still), *((len(r), still.fitted(depths[r], steps[r], gaps[r])) for r in drawn)]
        followed = objects.turn.add(1).isin(objects.turn).sum()
        starts = np.flatnonzero(np.diff(sources, prepend=-1))
        variances = np.square(_SCATTERS_PX, dtype=np.float32)[:, None]
        best, most = None, _LEAST_EVIDENCE
        for fitted_to, flow in flows:
            misses = np.square(steps - gaps[:, None] * flow.step_px(depths)).sum(1, np.float32)
            likelihoods = odds / (2 * np.pi * variances) / (1 + misses / (4 * variances)) ** 3
            gains = np.log1p(
                np.add.reduceat(likelihoods, starts, 1) * _RECURRING / (1 - _RECURRING)
            )
            # The pairs that a flow was fitted to are no evidence for it.
            evidence = np.sort(gains)[:, : len(starts) - fitted_to].sum(1)
            if (top := evidence.max() + followed * np.log(1 - _RECURRING)) > most:
                scatter = np.array([*[_SCATTERS_PX[evidence.argmax()]] * 2, step_um / 2])
                best, most = replace(flow, scatter=scatter, known_scatter=scatter), top
        return best

    @property
    def usual_step_px(self) -> Array:
        """Down and across, over the depths that hold objects."""
        return self.step_px(np.linspace(self.near_um, self.far_um, 9)[1:-1]).mean(0)

    @property
    def flows(self) -> bool:
        """Whether the water clearly moves, beside what its objects do by themselves."""
        return bool(np.hypot(*self.usual_step_px) > max(_LEAST_FLOW_PX, 1.5 * self.scatter[1]))

    @property
    def axes(self) -> Array:
        """What turns steps down, across and in depth into those along and across the flow."""
        angle = np.arctan2(*self.usual_step_px[::-1])
        return np.array(
            [[np.cos(angle), -np.sin(angle), 0], [np.sin(angle), np.cos(angle), 0], [0, 0, 1]]
        )

    def step_px(self, z_um: Array) -> Array:
        """`(N, 2)`: down and across."""
        return self._powers(z_um) @ self.coefficients

    def fitted(self, z_um: Array, steps: Array, advances: Array, tracks: float = np.inf) -> Self:
        """To steps that took so many usual steps of the water. It all flows one way.

        Among few `tracks`, swimming could pass for a flow or for its change with depth, so each of
        those must stand out of the scatter.
        """
        mean = advances @ steps / (advances @ advances + 1e-9)
        even_scatter = np.square(steps - advances[:, None] * mean).mean()
        if mean @ mean * advances.mean() ** 2 / _LEAST_SIGNIFICANCE <= even_scatter / tracks:
            return replace(self, coefficients=np.zeros((3, 2)))
        # The small ridge keeps the curve flat where all the objects are at one depth.
        powers, direction = self._powers(z_um) * advances[:, None], mean / (np.hypot(*mean) + 1e-9)
        along = steps @ direction
        curve = np.linalg.solve(powers.T @ powers + np.diag([3e-3, 3e-3, 1e-9]), powers.T @ along)
        misfit = np.square(along - powers @ curve).mean()
        explained = np.square(along - advances * np.hypot(*mean)).mean() - misfit
        if explained / _LEAST_SIGNIFICANCE <= misfit / tracks:
            curve = np.array([0, 0, np.hypot(*mean)])
        return replace(self, coefficients=np.outer(curve, direction))

    def transit_frames(self, points: Array, chamber: Chamber) -> Array:
        """How many frames each object takes to cross the view, along its own line."""
        step, place = self.step_px(points[:, 2]), points[:, :2]
        edges = np.stack([-place, np.subtract(chamber[:2], place)]) / np.where(
            step == 0, 1e-9, step
        )
        return edges.max(0).min(1) - edges.min(0).max(1)

    def _powers(self, z_um: Array) -> Array:
        heights = 2 * (z_um - self.near_um) / (self.far_um - self.near_um) - 1
        return np.vander(heights.clip(-1.1, 1.1), 3)


def _pairs(objects: pd.DataFrame, chamber: Chamber, step_um: float) -> tuple[NDArray, ...]:
    """Objects at about one depth in frames that follow each other, which may be the same.

    For each pair: the first's row, the time between them, the step, the depth, and the odds that
    their depths and the next frame's emptiness give it, in square pixels.
    """
    objects = objects[["turn", "time", *POINT]].assign(row=np.arange(len(objects)))
    crowd = objects.groupby("turn").turn.transform("size")
    pairs = objects.assign(turn=objects.turn + 1).merge(
        objects.assign(crowd=crowd), on="turn", suffixes=("", "2")
    )
    deeper = (pairs.z_um - pairs.z_um2).abs() / step_um
    odds = 0.6 * np.exp(-3 * deeper) * 3 + 0.4 * np.exp(-deeper)
    odds *= chamber.volume / (2 * step_um * pairs.crowd)
    pairs = pairs.assign(odds=odds)[deeper < 3].sort_values("row", kind="stable")
    return (
        pairs.row.to_numpy(),
        (pairs.time2 - pairs.time).to_numpy(float),
        pairs[["y_px2", "x_px2"]].to_numpy(float) - pairs[POINT[:2]].to_numpy(float),
        (pairs.z_um + pairs.z_um2).to_numpy(float) / 2,
        pairs.odds.to_numpy(np.float32),
    )
