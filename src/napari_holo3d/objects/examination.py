"""Objects that a person points at, focused and outlined as a search would do it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from napari_holo3d.errors import InputError
from napari_holo3d.objects.detections import Detections, described
from napari_holo3d.objects.outline import Outline
from napari_holo3d.objects.refinement import MOST_PASSES, PRESENT, Body, fitting_step, place, refine
from napari_holo3d.objects.scene import Scene
from napari_holo3d.objects.sweep import Sweep
from napari_holo3d.optics.arrays.boxes import bounds, overlap, square
from napari_holo3d.optics.arrays.device import to_tensor
from napari_holo3d.optics.reconstruction.refocuser import Refocuser
from napari_holo3d.optics.reconstruction.scattered_field import ScatteredField
from napari_holo3d.progress import silent
from napari_holo3d.specs import DEFAULT_CROP_PX, DepthRange

# Only this much of a large frame is reconstructed round an object, beside the object itself.
SURROUNDINGS_PX = 512
# Only the nearest neighbours are taken out, so that an edit in a crowd stays quick.
_NEIGHBOURS_EACH = 40
_SAME_POINT_PX = 2
# Outlines this many cells of the scene's grid apart could share each other's light.
_TOUCHING_CELLS = 6
# A click may miss a small object by this many periods of the search's band.
_AIM_PERIODS = 1.5


class Known(NamedTuple):
    """An object whose place is known. Without a radius, it is sought at its point.

    An `outline`, in the frame's pixels, is a person's and stays as it is.
    """

    y_px: float
    x_px: float
    z_um: float
    radius_px: float | None = None
    outline: Outline | None = None


def examine(
    view: Refocuser,
    targets: Sequence[Known],
    z_range_um: Iterable[float] | None = None,
    others: Sequence[Known] = (),
    crop_px: int = DEFAULT_CROP_PX,
) -> Detections:
    """A row and crops for each target, about its own point.

    With a range they are focused anew, and otherwise keep their depths. `others` are taken out.
    """
    if not np.isfinite(points := np.array([each[:2] for each in targets])).all():
        raise InputError("An object's position must be finite.")
    surroundings = (
        square(each[:2], 2 * (SURROUNDINGS_PX + round(each.radius_px or 0))) for each in targets
    )
    light, (box, _) = ScatteredField.of(view), overlap(view.shape, bounds(surroundings))
    light = replace(light, field=light.field[box])
    if z_range_um is None:
        depths_um = [each.z_um for each in targets]
        z_range = view.beam.equivalent_range(DepthRange(min(depths_um), max(depths_um)))
    else:
        z_range = light.searchable(view.beam.equivalent_range(DepthRange.of(z_range_um)))
    scene = Scene(light, z_range, np.array([axis.start for axis in box], float))
    given: dict[Body, Outline] = {}

    def body_of(known: Known) -> Body:
        point = np.array(known[:2]) - scene.corner_px
        body = Body.at(point, view.beam.equivalent_um(known.z_um), known.radius_px, is_held=True)
        if known.outline is not None:
            given[body] = known.outline.moved(-scene.corner_px)
        return body

    apart_px, _ = KDTree(points).query(np.reshape([each[:2] for each in others], (-1, 2)))
    nearest = np.argsort(apart_px)[: _NEIGHBOURS_EACH * len(targets)]
    # One at a target's own point is that object itself, as when a person adds it again.
    neighbours = [
        body_of(others[at]) for at in nearest if _SAME_POINT_PX < apart_px[at] < SURROUNDINGS_PX
    ]
    refine(scene, [each for each in neighbours if each not in given])
    bodies = list(map(body_of, targets))
    _restore(given)
    neighbours = [each for each in neighbours if each in given or each.presence > PRESENT]
    for each in neighbours:
        _place(scene, each, given)
    for body in bodies if z_range_um is not None else ():
        body.z_um, body.is_held = _strongest_depth(scene, body), False
    # The parts of a split touch, so each is focused with the others taken out.
    for body in filter(given.__contains__, bodies):
        _place(scene, body, given)
    converge(scene, bodies, given)
    for body in bodies:
        _place(scene, body, given)
    for body in [*neighbours, *bodies]:
        scene.fit(body.sources[0])
    return described(view, scene, bodies, list(points - scene.corner_px), crop_px)


def converge(
    scene: Scene, bodies: Sequence[Body], given: Mapping[Body, Outline] | None = None
) -> None:
    """The network's passes on some objects, until each has settled. `given` outlines stay."""
    for _ in range(MOST_PASSES):
        refine(scene, [body for body in bodies if not body.is_settled])
        _restore(given or {})


def _place(scene: Scene, body: Body, given: Mapping[Body, Outline]) -> None:
    """A part of a split scatters nothing nearer to another part, or it would take its light."""
    if body not in given:
        place(scene, body)
        return
    scene.remove(body.sources)
    source = scene.add(body.outline, body.z_um, body.signal_to_noise)
    first = [box.start + inner.start for box, inner in zip(source.box, source.inner, strict=True)]
    cells = (np.argwhere(np.ones(source.support.shape)) + first) * scene.shrinkage
    near = [
        each
        for each in given.values()
        if each is not body.outline
        and body.outline.gap_px(each) < _TOUCHING_CELLS * scene.shrinkage
    ]
    if near:
        distances_px = [each.distances_px(cells) for each in (body.outline, *near)]
        is_own = (np.argmin(distances_px, axis=0) == 0).reshape(source.support.shape)
        source.support *= to_tensor(is_own.astype(np.float32))
    body.sources = [source]
    scene.fit(source)


def _restore(given: Mapping[Body, Outline]) -> None:
    for body, outline in given.items():
        body.outline, body.step_px = outline, fitting_step(outline)


def _strongest_depth(scene: Scene, body: Body) -> float:
    band, coarse, outline = scene.band, scene.residual, body.outline
    far_um = max(map(abs, scene.z_range))
    aim_px = _AIM_PERIODS / (band.top(far_um) * coarse.optics.pixel_um)
    radius_px = max(aim_px, 0.7 * outline.radius_px / scene.shrinkage)
    reach_px = min(band.reach_um(far_um) / coarse.optics.pixel_um, max(coarse.shape))
    y_px, x_px = outline.middle_px / scene.shrinkage
    near, _ = coarse.around(y_px, x_px, radius_px + reach_px)
    sweep = Sweep.of(near, band, scene.z_range, silent)
    return sweep.depth_near_middle(radius_px)
