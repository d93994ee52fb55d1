import numpy as np

from graphs.graph import UNLABELLED
from graphs.splits import Split, stratified_split

CLASSES = np.random.default_rng(0).permutation(np.repeat([0, 1, 2, UNLABELLED], [100, 50, 1, 9]))


def test_each_class_is_split_by_the_shares_and_gets_a_training_node():
    split = stratified_split(CLASSES, 0.1, 0.2, seed=0)
    parts = (split.train, split.validation, split.test)
    assert [np.bincount(CLASSES[part], minlength=3).tolist() for part in parts] == [
        [10, 5, 1],
        [20, 10, 0],
        [70, 35, 0],
    ]
    assert np.array_equal(np.sort(np.concatenate(parts)), np.flatnonzero(CLASSES != UNLABELLED))
    assert all((np.diff(part) > 0).all() for part in parts)


def test_the_seed_alone_decides_the_split():
    first = stratified_split(CLASSES, 0.1, 0.1, seed=0)
    np.random.random()
    assert first.digest == stratified_split(CLASSES, 0.1, 0.1, seed=0).digest
    assert first.digest != stratified_split(CLASSES, 0.1, 0.1, seed=1).digest


def test_a_split_follows_its_nodes_into_a_subgraph():
    inner = Split(np.array([0, 5]), np.array([1]), np.array([2, 3, 4])).within(np.array([5, 2, 0]))
    assert [part.tolist() for part in (inner.train, inner.validation, inner.test)] == [[0, 2], [], [1]]
