"""How objects look in the viewer: a ring each, thick for a label and thin for a prediction."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from napari.utils.colormaps.standardize_color import transform_color
from numpy.typing import NDArray

from napari_holo3d.specs import ObjectClass

UNLABELLED_COLOUR = "#ffffff"

_LABEL_WIDTH_IN_CROPS, _OTHER_WIDTH_IN_CROPS = 0.03, 0.013
# The least ring can still be clicked. Any shape fits a circle of 1.16 times its length.
LEAST_DIAMETER_IN_CROPS, _GAP_IN_CROPS, _DIAMETER_IN_LENGTHS = 0.18, 0.08, 1.16
# More captions than this would hide the frame. The colours still tell the classes apart.
_MOST_CAPTIONS = 40
_SELECTED_OPACITY = 0.25


class Rings(NamedTuple):
    colours: NDArray[np.floating]
    widths_in_crops: NDArray[np.floating]
    captions: list[str]

    @classmethod
    def of(cls, objects: pd.DataFrame, classes: Sequence[ObjectClass]) -> "Rings":
        labelled = objects.label.notna().to_numpy()
        names = objects.label.where(labelled, objects.prediction).fillna("").tolist()
        palette = transform_color([*(each.colour for each in classes), UNLABELLED_COLOUR])
        position = {each.name: index for index, each in enumerate(classes)}
        captions = [
            name + "?" * (not sure) if name and len(names) <= _MOST_CAPTIONS else ""
            for name, sure in zip(names, labelled, strict=True)
        ]
        colours = palette[[position.get(name, -1) for name in names]]
        widths = np.where(labelled, _LABEL_WIDTH_IN_CROPS, _OTHER_WIDTH_IN_CROPS)
        return cls(colours, widths, captions)

    def fills(self, selected: set[int]) -> NDArray[np.floating]:
        """Selected rings are tinted, since napari's own thin outline is lost among the others."""
        fills = np.ones_like(self.colours)
        fills[:, 3] = [_SELECTED_OPACITY * (index in selected) for index in range(len(fills))]
        return fills


def diameters_px(objects: pd.DataFrame, crop_px: int) -> NDArray[np.floating]:
    """Each ring goes round its object, and leaves a gap."""
    lengths_px = (objects.length_um.fillna(objects.diameter_um) / objects.pixel_um).to_numpy(float)
    fitted = _DIAMETER_IN_LENGTHS * lengths_px + _GAP_IN_CROPS * crop_px
    return np.fmax(fitted, LEAST_DIAMETER_IN_CROPS * crop_px)
