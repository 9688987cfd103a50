"""Search, fit, subtract and search again, for as long as a frame still gives new objects.

Fringes, caustics and twin images belong to an object that is stronger than they are. So peaks are
taken in waves, the strongest of each neighbourhood first, and the rest must outlast its removal.
"""

from collections.abc import Collection
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from napari_holo3d.objects.overlaps import join_pieces, without_repeats
from napari_holo3d.objects.refinement import MOST_PASSES, PRESENT, Body, place, refine
from napari_holo3d.objects.scene import Scene
from napari_holo3d.objects.sweep import Peaks, Sweep
from napari_holo3d.progress import Progress
from napari_holo3d.specs import DepthRange

# Speckle energy is exponential, so 20 would keep out noise. Real backgrounds leave more behind.
_LEAST_SIGNAL_TO_NOISE = 30.0
# These bound the time. A plate of 2,000 dots uses every sweep.
_MOST_SWEEPS, _MOST_WAVES = 6, 20
# The network's probabilities at which a candidate is given up, and at which an object is reported.
_HOPELESS, _SURE = 0.05, 0.7
# A peak that keeps less of its strength than this once an object is out was that one's fringe.
_SURVIVING_SHARE = 0.35
# The model is not exact. It leaves peaks of about this share of an object's own strength within its
# outline, and of up to this many times the light that was round it.
_HIDDEN_SHARE, _GLOW_LEFT = 0.15, 2.0
# A frame is swept again if objects were found close to the threshold, and took some speckle away.
_NEAR_THRESHOLD, _CLEARER = 4.0, 0.9
# An object is fitted and looked at again if its neighbours have this share of its light.
_DISTURBED = 0.05
# Among this many objects some overlap. One whose depth is unsure by this many of the sweep's steps
# gets a close look, which counts if it is this much surer. At 120 a frame that gains 0.013 in F1.
_CROWD, _UNSURE_STEPS, _SURER = 12, 0.5, 0.6
# An object this little beyond the range is reported, to be flagged.
_BEYOND_SHARE = 0.1
# Objects farther out are found only to be taken out, or their fringes would pass for objects. The
# sweep grows towards them by this share of its depth, so many times at most.
_GROWTH, _MOST_GROWTHS = 0.6, 3
# In a crowd, this share of the depths may lie outside the range by mistake.
_STRAY_SHARE = 0.03
# A fainter one than this casts no fringes that are strong enough.
_MISLEADING_SIGNAL_TO_NOISE = 120.0


class Search:
    """The objects of one scene."""

    def __init__(self, scene: Scene, sensitivity: float, progress: Progress) -> None:
        self._scene, self._progress = scene, progress
        self._threshold = _LEAST_SIGNAL_TO_NOISE / sensitivity
        self._found: list[Body] = []
        self._swept, self._growths = scene.z_range, 0
        self._sweep = self._new_sweep()
        self._is_crowd = self._sweep.has_objects

    def run(self) -> list[Body]:
        """Every object, each fitted in the scene."""
        scene = self._scene
        while self._grow_towards(self._strong_peaks().depths_um):
            self._sweep = self._sweep.widened(
                scene.residual, scene.band, self._swept, self._progress
            )
        first = self._sweep
        for left in reversed(range(_MOST_SWEEPS)):
            power, before = scene.residual_power, set(self._found)
            peaks = self._sweep.peaks(self._threshold, self._is_crowd)
            self._take_waves(peaks[peaks.strengths > _GLOW_LEFT * first.objects_glow(peaks.places)])
            for body in 2 * self._disturbed():
                scene.fit(body.sources[0], most_steps=2)
            new, (near, far) = [body for body in self._found if body not in before], self._swept
            beyond = [body for body in new if not near <= body.z_um <= far]
            is_cut_off = (self._over_floor(new) < _NEAR_THRESHOLD).any()
            if left and self._grow_towards(np.array([body.z_um for body in new])):
                self._drop(beyond)
            elif not (left and is_cut_off and scene.residual_power < _CLEARER * power):
                break
            self._sweep = self._new_sweep()
        for body in self._found:
            body.signal_to_noise = body.strength / self._sweep.speckle_at(body.z_um)
        self._look_again(self._disturbed())
        sure = [body for body in self._found if body.presence > _SURE]
        return list(filter(self._is_in_range, compress(sure, self._over_floor(sure) >= 1)))

    def _new_sweep(self) -> Sweep:
        return Sweep.of(self._scene.residual, self._scene.band, self._swept, self._progress)

    def _strong_peaks(self) -> Peaks:
        peaks = self._sweep.peaks(_MISLEADING_SIGNAL_TO_NOISE, self._is_crowd)
        return peaks[peaks.are_dominant(self._scene.band, self._scene.coarse.optics.pixel_um)]

    def _grow_towards(self, depths_um: NDArray[np.float64]) -> bool:
        """Widen the swept range at each end that some of these lie beyond. True if it grew."""
        near, far = self._swept
        counts = np.array([(depths_um < near).sum(), (depths_um > far).sum()])
        sides = (counts > _STRAY_SHARE * len(depths_um)) * [-1, 1]
        if self._growths == _MOST_GROWTHS or not sides.any():
            return False
        wider = np.add(self._swept, sides * _GROWTH * max(far - near, abs(near), abs(far)))
        if self._scene.band.has_twin:
            # Beyond the sensor lie only twin images.
            wider = wider.clip(min(near / 2, 2 * near), max(far / 2, 2 * far))
        self._swept, self._growths = DepthRange(*wider.tolist()), self._growths + 1
        return True

    def _take_waves(self, peaks: Peaks) -> None:
        for _ in range(_MOST_WAVES):
            if not len(peaks := peaks[~self._is_hidden(peaks)]):
                return
            is_first = peaks.are_dominant(self._scene.band, self._scene.coarse.optics.pixel_um)
            wave, peaks = peaks[is_first], peaks[~is_first]
            passed_over = self._unexplained(wave[~self._take(wave, is_close=False)])
            # A strong peak that nothing explains may be objects that overlap.
            self._take(passed_over[passed_over.strengths > self._faint_strength()], is_close=True)
            peaks = self._unexplained(peaks)

    def _take(self, peaks: Peaks, is_close: bool) -> NDArray[np.bool_]:
        """Put the objects at some peaks into the scene, and say which peaks gave one."""
        scene, bodies = self._scene, self._looked_at(peaks, is_close)
        if not is_close and len(bodies) + len(self._found) >= _CROWD:
            unsure = [
                at
                for at, body in bodies.items()
                if body.uncertainty_um > _UNSURE_STEPS * scene.band.step_um(body.z_um)
            ]
            for at, body in self._looked_at(peaks[np.array(unsure, np.intp)], True).items():
                if body.spread_um < _SURER * bodies[unsure[at]].spread_um:
                    bodies[unsure[at]] = body
        is_taken = np.zeros(len(peaks), bool)
        for at, body in bodies.items():
            if not is_taken.any() or self._survives(peaks[at : at + 1]).all():
                place(scene, body)
                is_taken[at] = True
        if new := [body for at, body in bodies.items() if is_taken[at]]:
            wholes = join_pieces(scene, self._found + new, set(new))
            self._found = [body for body in self._found + new if body not in wholes]
            self._look_again(
                [body for body in dict.fromkeys(wholes.values()) if body not in wholes]
            )
        return is_taken

    def _looked_at(self, peaks: Peaks, is_close: bool) -> dict[int, Body]:
        """By the index of its peak, each distinct object that the network sees."""
        bodies, faint = [], self._faint_strength()
        for point, z_um, strength in zip(
            peaks.places, peaks.depths_um.tolist(), peaks.strengths.tolist(), strict=True
        ):
            bodies.append(body := Body.at(point * self._scene.shrinkage, z_um))
            body.strength, body.signal_to_noise = strength, strength / self._sweep.speckle_at(z_um)
            body.starts_close = is_close or strength < faint
        settled = set(self._settled(bodies, MOST_PASSES))
        return {at: body for at, body in enumerate(bodies) if body in settled}

    def _settled(self, bodies: list[Body], passes: int) -> list[Body]:
        """Those that are objects, once each, after as many of the network's passes as they need."""
        for body in bodies:
            body.is_settled = False
        for done in range(passes):
            if moving := [body for body in bodies if not body.is_settled]:
                self._progress(done, passes, "Focusing")
                refine(self._scene, moving)
                bodies = without_repeats(
                    self._scene, [body for body in bodies if body.presence > _HOPELESS]
                )
        farthest_um = (1 + _GROWTH) * max(map(abs, self._swept))
        return [body for body in bodies if body.presence > PRESENT and abs(body.z_um) < farthest_um]

    def _look_again(self, bodies: list[Body]) -> None:
        """At objects of the scene, now that their neighbours are taken out."""
        kept = self._settled(bodies, MOST_PASSES // 2)
        self._drop(set(bodies).difference(kept))
        for body in kept:
            place(self._scene, body)

    def _drop(self, bodies: Collection[Body]) -> None:
        """From the scene. They go in the order found, so that rounding is the same each time."""
        self._scene.remove(each for body in self._found if body in bodies for each in body.sources)
        self._found = [body for body in self._found if body not in bodies]

    def _unexplained(self, peaks: Peaks) -> Peaks:
        peaks = peaks[~self._is_hidden(peaks)]
        return peaks[self._survives(peaks)]

    def _survives(self, peaks: Peaks) -> NDArray[np.bool_]:
        return (
            peaks.strengths_in(self._scene.residual, self._scene.band)
            > _SURVIVING_SHARE * peaks.strengths
        )

    def _is_hidden(self, peaks: Peaks) -> NDArray[np.bool_]:
        """Whether each is a faint peak within an outline, or a period of the band from it."""
        is_hidden, places = np.zeros(len(peaks), bool), peaks.places * self._scene.shrinkage
        tree, period_px = KDTree(places), 2 * self._scene.shrinkage
        for body in self._found if len(peaks) else ():
            near = np.array(
                tree.query_ball_point(body.outline.middle_px, body.outline.radius_px + period_px),
                int,
            )
            if len(near := near[peaks.strengths[near] < _HIDDEN_SHARE * body.strength]):
                is_hidden[near] |= body.outline.distances_px(places[near]) < period_px
        return is_hidden

    def _is_in_range(self, body: Body) -> bool:
        end_um = float(np.clip(body.z_um, *self._scene.z_range))
        return abs(body.z_um - end_um) < max(
            self._scene.band.step_um(end_um) / 2, _BEYOND_SHARE * abs(end_um)
        )

    def _disturbed(self) -> list[Body]:
        return [
            body
            for body in self._found
            if self._scene.neighbours_share(body.sources[0]) > _DISTURBED
        ]

    def _over_floor(self, bodies: list[Body]) -> NDArray[np.float64]:
        """Each one's strength, in units of the threshold at its depth."""
        floors = self._sweep.floors(self._threshold, self._is_crowd)
        at_depths = np.interp([body.z_um for body in bodies], self._sweep.depths_um, floors)
        return np.array([body.strength for body in bodies]) / at_depths

    def _faint_strength(self) -> float:
        """A peak this faint would be lost in a wide first look."""
        return _LEAST_SIGNAL_TO_NOISE * float(self._sweep.speckles.mean())
