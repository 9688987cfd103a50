import numpy as np

from napari_holo3d.learn.grouping import GROUP_SIZE, Pool


def pool_of(features, targets, sizes=np.nan):
    sizes = np.broadcast_to(sizes, (len(targets), 1))
    return Pool(features, sizes, targets, targets < 0, np.zeros(len(targets), int))


def test_each_group_is_of_one_kind_that_has_no_labels_yet():
    rng, kinds = np.random.default_rng(0), np.arange(200) % 4
    features = 3 * rng.normal(size=(4, 50))[kinds] + rng.normal(size=(200, 50))
    targets = np.full(200, -1)
    for _ in range(4):
        group = pool_of(features, targets).next_group()
        assert (len(group), len(set(kinds[group]))) == (GROUP_SIZE, 1)
        targets[group] = kinds[group]
    assert set(targets) == {-1, 0, 1, 2, 3}


def test_size_parts_objects_that_look_the_same_and_one_object_is_a_group():
    sizes = np.tile([[5.0], [50.0]], (40, 1))
    group = pool_of(np.ones((80, 9)), np.full(80, -1), sizes).next_group()
    assert len(set(sizes[group, 0])) == 1
    assert pool_of(np.ones((1, 9)), np.array([-1])).next_group().tolist() == [0]
