import numpy as np

from graphs.datasets import load_dataset
from graphs.synthetic import generate


def test_demo_resembles_a_citation_network():
    graph = load_dataset("demo")
    starts, ends = graph.adjacency.nonzero()
    assert (graph.features.shape, graph.num_classes) == ((600, 200), 4)
    assert graph.has_binary_features
    assert (graph.adjacency != graph.adjacency.T).nnz == 0
    assert (starts != ends).all() and (graph.adjacency.data == 1).all()
    assert 0.7 < (graph.labels[starts] == graph.labels[ends]).mean() < 0.85
    assert graph.degrees.min() >= 1 and graph.degrees.max() > 10 * np.median(graph.degrees)


def test_the_seed_decides_the_graph():
    first, again, other = (generate(20_000, 12, classes=7, features=50, seed=seed) for seed in (1, 1, 2))
    assert first.digest == again.digest != other.digest
    assert 11.5 < first.degrees.mean() <= 12
