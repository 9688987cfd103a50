import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_holo3d.learn.splits import folds_of, hold_out


def objects(count, runs=1, frames=None, seed=0):
    order = np.arange(count)
    return pd.DataFrame(
        {
            "label": np.random.default_rng(seed).choice(list("abc"), count),
            "track": order,
            "group": None,
            "run_id": order * runs // count,
            "frame": order * frames // count if frames else np.nan,
        }
    )


@pytest.mark.parametrize(
    ("table", "unit", "column"),
    [
        (objects(300, runs=5, frames=60), "run", "run_id"),
        (objects(300, frames=60), "blocks of consecutive frames", "frame"),
        (objects(300, frames=1), "object", None),
        (objects(300), "object", None),
    ],
)
def test_the_largest_unit_that_serves_is_used_and_named(table, unit, column):
    split = hold_out(table, 0.15, seed=0)
    assert f"split by {unit}:" in str(split)
    assert 30 <= len(split.held_out) <= 60
    if column:
        assert not set(table[column][split.training]) & set(table[column][split.held_out])


@pytest.mark.parametrize("imports", [1, 6])
def test_a_group_of_imported_crops_is_never_divided_even_between_imports(imports):
    table = objects(300, runs=imports).assign(group=(np.arange(300) % 60).astype(str))
    split = hold_out(table, 0.15, seed=0)
    assert "split by imported group:" in str(split)
    for kept, held in [
        (split.training, split.held_out),
        *folds_of(split, pd.factorize(table.label)[0], 5, 0),
    ]:
        assert len(held)
        assert not set(table.group[kept]) & set(table.group[held])


def test_runs_that_each_hold_one_class_are_not_held_out_whole():
    table = objects(300, runs=3, frames=60)
    table["label"] = table.run_id
    assert hold_out(table, 0.15, seed=0).unit != "run"


@given(st.integers(2, 80), st.integers(1, 4), st.integers(0, 20), st.integers(0, 99))
def test_every_object_is_on_one_side_and_every_class_trains(count, runs, frames, seed):
    table = objects(count, runs, frames, seed)
    split = hold_out(table, 0.15, seed)
    assert sorted([*split.training, *split.held_out]) == list(range(count))
    assert set(table.label[split.training]) == set(table.label)


def test_folds_validate_each_training_object_once_and_keep_frames_whole():
    table = objects(400, frames=80)
    split = hold_out(table, 0.15, 0, least_groups=7)
    folds = folds_of(split, pd.factorize(table.label)[0], 5, 0)
    assert sorted(np.concatenate([held for _, held in folds])) == sorted(split.training)
    for kept, held in folds:
        assert not set(table.frame[kept]) & set(table.frame[held])


@pytest.mark.parametrize("frames", [1, 60])
def test_no_track_is_divided_and_each_is_held_out_once(frames):
    table = objects(300, frames=frames).assign(track=np.arange(300) // 7)
    table["label"] = table.track % 3
    split = hold_out(table, 0.15, 0, least_groups=7)
    assert len(split.held_out) >= 4
    assert table.track[split.held_out].is_unique
    assert not set(table.track[split.training]) & set(table.track[split.held_out])
    for kept, held in folds_of(split, table.label, 5, 0):
        assert not set(table.track[kept]) & set(table.track[held])
