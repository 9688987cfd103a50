"""Holding objects out of training, so that no near copy of one is trained on."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_holo3d.errors import InputError

_FRAME_BLOCKS = 10
_DRAWS = 40


@dataclass(frozen=True)
class Split:
    """Row numbers of the objects on each side, and the `unit` that was never divided."""

    training: NDArray[np.intp]
    held_out: NDArray[np.intp]
    unit: str
    groups: NDArray[np.intp]

    def __str__(self) -> str:
        if not len(self.held_out):
            return "There are too few new labels to hold any out, so the accuracy is not measured."
        return (
            f"Validation is split by {self.unit}: {len(self.training)} objects train the model, "
            f"and {len(self.held_out)} are held out."
        )


def hold_out(objects: pd.DataFrame, share: float, seed: int, least_groups: int = 2) -> Split:
    """Split by run, else by blocks of frames and groups, else by object, and never in a track.

    A unit serves if it can hold out between half of `share` and half of the tracks, while every
    class keeps a quarter of its examples. A held-out track gives one view, so that an accuracy
    counts independent objects. `objects` needs `label`, `run_id`, `frame`, `group` and `track`.
    """
    objects = objects.reset_index(drop=True)
    # A track with several labels stands for the rarest, so that every class is left to train on.
    rarity = objects.groupby("label").label.transform("size").sort_values(kind="stable")
    tracks = objects.loc[rarity.index].drop_duplicates("track").sort_index()
    split = _split_tracks(tracks, share, seed, least_groups)
    place = pd.Index(tracks.track).get_indexer(objects.track)
    training = np.flatnonzero(np.isin(place, split.training))
    return Split(training, tracks.index.to_numpy()[split.held_out], split.unit, split.groups[place])


def _split_tracks(objects: pd.DataFrame, share: float, seed: int, least_groups: int) -> Split:
    rng, targets = np.random.default_rng(seed), pd.factorize(objects.label)[0]
    rows = np.arange(len(objects))
    for unit, groups in _groupings(objects):
        if groups.max() + 1 >= least_groups:
            held = _whole_groups(groups, targets, share, rng)
            if held is not None:
                return Split(rows[~held], rows[held], unit, groups)
    held = np.zeros(len(objects), bool)
    for target in range(targets.max() + 1):
        members = rng.permutation(rows[targets == target])
        held[members[: min(round(share * len(members)), len(members) // 4)]] = True
    return Split(rows[~held], rows[held], "object", rows)


def folds_of(
    split: Split, targets: Sequence[int], count: int, seed: int
) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """The training side as `count` pairs of (training, validation) rows, with no group divided."""
    from sklearn.model_selection import StratifiedGroupKFold  # a second to import

    rows = split.training
    classes, groups = np.array(targets)[rows], split.groups[rows]
    if np.bincount(classes).max() < count or len(set(groups)) < count or not len(split.held_out):
        raise InputError(f"There are too few labels for a test set and {count} folds: label more.")
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of tiny classes
        folds = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
        return [(rows[kept], rows[held]) for kept, held in folds.split(rows, classes, groups)]


def _groupings(objects: pd.DataFrame) -> Iterator[tuple[str, NDArray[np.intp]]]:
    grouped, frames = (
        objects.group.notna().to_numpy(),
        objects.frame.to_numpy(float, na_value=np.nan),
    )
    # Two imports may hold crops of one group.
    if objects.groupby("group").run_id.nunique().le(1).all():
        yield "run", pd.factorize(objects.run_id)[0]
    framed = ~np.isnan(frames)
    blocks = np.arange(len(objects)) + _FRAME_BLOCKS  # Other imported crops stand alone.
    numbers, rank = np.unique(frames[framed], return_inverse=True)
    blocks[framed] = rank * _FRAME_BLOCKS // max(len(numbers), 1)
    blocks[grouped] = -1 - pd.factorize(objects.group[grouped])[0]
    units = {"blocks of consecutive frames": framed.any(), "imported group": grouped.any()}
    if any(units.values()):
        yield " and by ".join(name for name in units if units[name]), pd.factorize(blocks)[0]


def _whole_groups(
    groups: NDArray[np.intp], targets: NDArray[np.intp], share: float, rng: np.random.Generator
) -> NDArray[np.bool_] | None:
    """Of some random choices of groups, the one that holds out nearest `share` of each class."""
    sizes, totals = np.bincount(groups), np.bincount(targets)
    best, least_error = None, np.inf
    for _ in range(_DRAWS):
        order = rng.permutation(len(sizes))
        count = np.abs(sizes[order].cumsum() - share * len(groups)).argmin() + 1
        held = np.isin(groups, order[:count])
        taken = np.bincount(targets[held], minlength=len(totals))
        error = np.abs(taken - share * totals).sum()
        keeps_classes = (taken <= np.where(totals > 1, 0.75, 0) * totals).all()
        if share / 2 <= held.mean() <= 0.5 and keeps_classes and error < least_error:
            best, least_error = held, error
    return best
