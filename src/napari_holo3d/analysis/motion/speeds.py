"""How fast each track moves, in all and through the water."""

import numpy as np
import pandas as pd

# A depth is less sure than a place, so it is compared over enough views to keep its noise this
# small beside the swimming.
_DEPTH_NOISE_SHARE, _MOST_VIEWS = 0.2, 12


def track_speeds(views: pd.DataFrame) -> pd.DataFrame:
    """By track: the mean `speed` along its path in 3D, and its `swimming` less the flow.

    `views` has `track`, `time` and the place `y, x, z`, in order of time. `carried_y` and
    `carried_x` are how far the water took the object since its last view. A step from or to a view
    that `is_unsure` is left out. Speeds are in the units of these.
    """
    by_track = views.groupby("track")
    steps = by_track[["time", "y", "x", "z"]].diff()
    is_whole = steps.time.gt(0) & ~views.is_unsure & ~by_track.is_unsure.shift(fill_value=True)
    lateral = np.hypot(steps.y, steps.x)
    own = np.hypot(steps.y - views.carried_y, steps.x - views.carried_x)
    # The change of a step in depth is noise, where a swimmer goes straight for some frames.
    noise = steps.z.groupby(views.track).diff().abs().median() / 1.17
    reach = np.nan_to_num(noise / (2 * _DEPTH_NOISE_SHARE * own[is_whole].median() + 1e-9))
    reach = int(np.clip(np.ceil(reach), 1, _MOST_VIEWS))
    whole = views[~views.is_unsure].sort_values("track", kind="stable")
    rows, place = np.arange(len(whole)), whole.groupby("track").cumcount()
    first = rows - np.minimum(reach, place.to_numpy())
    last = rows + np.minimum(reach - 1, whole.groupby("track").cumcount(ascending=False).to_numpy())
    z, time = whole.z.to_numpy(), whole.time.to_numpy()
    climb = pd.Series(
        (z[last] - z[first]) / (time[last] - time[first]).clip(min=1e-12), whole.index
    )
    speeds = {"speed": lateral / steps.time, "swimming": own / steps.time}
    table = pd.DataFrame(
        {name: np.hypot(each, climb.reindex(views.index)) for name, each in speeds.items()}
    )
    return table.where(is_whole, axis=0).groupby(views.track).mean()
