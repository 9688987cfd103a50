"""Simulated runs at the level of counts: objects that drift through a chamber, with no images."""

import numpy as np
import pandas as pd

SHAPE = (768, 1024)


def drifting_objects(rng, frames=60, arrivals=1.7, top_speed=200, direction=(0, 1)):
    """`object, frame, y_px, x_px, z_um`, in a flow that is fastest at mid depth."""
    lead = round(3 * 1024 / top_speed)
    count = rng.poisson(arrivals * (frames + lead))
    z_um, start = rng.uniform(100, 400, count), rng.uniform(-lead, frames, count)
    along = top_speed * (1 - ((z_um - 250) / 195) ** 2) * (np.arange(frames)[:, None] - start)
    frame, number = np.nonzero((along >= 0) & (along < 1024))
    places = np.c_[rng.uniform(0, 768, count)[number], along[frame, number]]
    places = places if direction == (0, 1) else np.subtract(SHAPE, places)
    places += rng.normal(0, 1.5, places.shape)
    columns = number, frame, *places.T, z_um[number] + rng.normal(0, 3, len(number))
    return pd.DataFrame(
        dict(zip(["object", "frame", "y_px", "x_px", "z_um"], columns, strict=True))
    )


def swimmers(rng, travels_px, speed_px, each=10, turning=0.25, climbing=0.5):
    """As `drifting_objects`, for cells on 0.5 µm pixels that swim at one speed in 3D.

    The water at mid depth has gone `travels_px` by each frame.
    """
    length = 1024 + max(travels_px) + 400
    count = round(each * length / 1024 * 1.5)
    place = rng.uniform((-192, -max(travels_px) - 200, 100), (960, 1224, 400), (count, 3))
    heading, rows = rng.normal(0, (1, 1, climbing), (count, 3)), []
    for frame, step in enumerate(np.diff(travels_px, prepend=0)):
        heading = heading / np.linalg.norm(heading, axis=1, keepdims=True)
        place += speed_px * heading * (1, 1, 0.5)
        place[:, 1] += step * (1 - ((place[:, 2] - 250) / 260) ** 2)
        heading[:, 2] *= np.where((place[:, 2] - 250) * np.sign(heading[:, 2]) > 150, -1, 1)
        heading += rng.normal(0, turning, (count, 3)) * (1, 1, climbing)
        seen = place + rng.normal(0, (0.15, 0.15, 1), place.shape)
        (inside,) = np.nonzero(((place[:, :2] >= 0) & (place[:, :2] < SHAPE)).all(1))
        rows += [(number, frame, *seen[number]) for number in inside]
    seen = pd.DataFrame(rows, columns=["object", "frame", "y_px", "x_px", "z_um"])
    # One that has been out of view for some frames can't be known again.
    visit = seen.groupby("object").frame.diff().gt(4).groupby(seen.object).cumsum()
    return seen.assign(object=seen.object + count * visit)


def classified_events(rng, mixture, confusion, mean_count, sampled):
    """Objects with a class, a confused prediction and a number of views. Some are labelled."""
    labels = rng.choice(len(mixture), rng.poisson(mean_count), p=mixture)
    predictions = (rng.random((len(labels), 1)) > confusion.cumsum(1)[labels]).sum(1)
    views = rng.choice([1, 5, 6, 7, 9, 12], len(labels), p=[0.1, 0.35, 0.25, 0.15, 0.1, 0.05])
    return labels, predictions, views.astype(float), np.arange(len(labels)) < sampled
