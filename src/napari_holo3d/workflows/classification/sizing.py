"""Outlines and sizes for crops that came with no frame."""

import numpy as np
from numpy.typing import NDArray

from napari_holo3d.data.store.project import Project
from napari_holo3d.objects.examination import converge
from napari_holo3d.objects.measurements import Outlined, measured
from napari_holo3d.objects.refinement import PRESENT, Body
from napari_holo3d.objects.scene import Scene
from napari_holo3d.optics.arrays.parallel import on_all_cores
from napari_holo3d.optics.reconstruction.refocuser import Refocuser
from napari_holo3d.optics.reconstruction.scattered_field import ScatteredField
from napari_holo3d.progress import Progress
from napari_holo3d.specs import DepthRange, Optics

Sizes = tuple[dict[str, float], list[NDArray[np.float32]]]

_STORED_AT_ONCE = 128
# An outline that is farther from the crop's middle is of something else.
_OFF_CENTRE_PX = 4


def size_imported_crops(project: Project, progress: Progress) -> int:
    """Measure those that have not been. Gives how many of them have no object that is clear."""
    ids, unclear = project.crops.unmeasured(), 0
    for first in range(0, len(ids), _STORED_AT_ONCE):
        progress(first, len(ids), "Measuring the crops")
        own = ids[first : first + _STORED_AT_ONCE]
        crops = [project.crops.of(each) for each in own]
        found = list(on_all_cores(lambda crop: _sizes(crop.image, crop.optics), crops))
        with project.transaction():
            for object_id, (measures, outline) in zip(own, found, strict=True):
                project.crops.set_measured(object_id, measures, outline)
        unclear += sum(not measures for measures, _ in found)
    return unclear


def _sizes(image: NDArray[np.floating], optics: Optics) -> Sizes:
    """Of the object in focus at a crop's middle, as detection would outline it."""
    field = (image[0] * np.exp(1j * image[1])).astype(np.complex64)
    side, light = len(field), ScatteredField.of(Refocuser(field, optics))
    scene, middle = Scene(light, DepthRange(0, 1)), np.full(2, float(side // 2))
    converge(scene, [body := Body.at(middle, 0, is_held=True)])
    outline = body.outline
    off_centre_px = np.hypot(*(outline.middle_px - middle))
    if body.presence < PRESENT or off_centre_px > outline.radius_px + _OFF_CENTRE_PX:
        return {}, []
    # The twin image is still in the crop, so its phase is not measured.
    outlined = Outlined(outline, None, optics.pixel_um, scene.resolution_px(0), field.shape, side)
    measures = measured(outlined)
    measures |= {"cut_by_crop": measures["cut_by_edge"], "cut_by_edge": False}
    return measures, [(line - middle).astype(np.float32) for line in outline.contours_px]
