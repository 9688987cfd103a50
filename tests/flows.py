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


def classified_events(rng, mixture, confusion, mean_count, sampled):
    """Objects with a class, a confused prediction and a number of views. Some are labelled."""
    labels = rng.choice(len(mixture), rng.poisson(mean_count), p=mixture)
    predictions = (rng.random((len(labels), 1)) > confusion.cumsum(1)[labels]).sum(1)
    views = rng.choice([1, 5, 6, 7, 9, 12], len(labels), p=[0.1, 0.35, 0.25, 0.15, 0.1, 0.05])
    return labels, predictions, views.astype(float), np.arange(len(labels)) < sampled
