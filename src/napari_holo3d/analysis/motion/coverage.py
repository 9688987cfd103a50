"""The share of a pumped volume that the searched frames saw."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray


def searched_share(
    searched: Sequence[NDArray[np.integer]], holograms: float, runs: int, transit_frames: ArrayLike
) -> float:
    """The objects that were found, as a share of those that a search of every frame would find.

    An object is in view for several frames, and is lost only if none of them was searched. So a gap
    hides only the water that passes after the last object in view has left.

    Parameters
    ----------
    searched : for each run with any, the places of its searched holograms, in order.
    holograms, runs : how many there are in all, searched or not.
    transit_frames : for each object that was found, the frames that it takes to cross the view.
    """
    transits = np.asarray(transit_frames, float).clip(1, holograms)
    transits = transits if len(transits) else np.ones(1)
    gaps, counts = np.unique(np.concatenate(list(map(np.diff, searched))), return_counts=True)
    seen = np.minimum(transits[:, None], gaps) @ counts + len(searched) * transits
    chances = np.minimum(seen / (holograms + runs * (transits - 1)), 1)
    # Each object stands for 1 / chance like it (Horvitz and Thompson), since fast ones go first.
    return float(len(chances) / np.sum(1 / chances))
