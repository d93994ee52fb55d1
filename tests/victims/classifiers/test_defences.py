from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

from graphs import load_dataset
from tests.plain.defences import dense_jaccard, dense_svd
from tests.victims.cases import assert_exact, awkward_edits, dense_gcn, graph_of, lesson_on, ring
from victims.classifiers.jaccard import GCNJaccard, pruned
from victims.classifiers.svd import GCNSVD


def fitted(victim, graph, device):
    weights = victim.train(lesson_on(graph, device))
    return victim.load(weights, graph, device), victim.layers(weights, device)


@pytest.mark.parametrize("features", [False, True])
@pytest.mark.parametrize("threshold", [0.01, 0.21])
def test_jaccard_prunes_the_edited_graph(threshold, features, graph, device):
    network, layers = fitted(GCNJaccard(epochs=5, threshold=threshold), graph, device)

    def reference(adjacency, x):
        return dense_gcn(layers, dense_jaccard(adjacency, x, threshold), x)

    assert_exact(network, reference, awkward_edits(graph, features), changes=False)


@pytest.mark.parametrize(("name", "dropped"), [("cora_lcc", 548), ("citeseer_lcc", 96)])
def test_jaccard_prunes_the_known_number_of_edges(name, dropped, real_data):
    graph = load_dataset(name)
    assert graph.num_edges - pruned(graph, 0.01).num_edges == dropped


def test_jaccard_declines_a_graph_without_features(graph):
    assert "has none" in GCNJaccard().declines(replace(graph, features=None), "evasion")


@pytest.mark.parametrize("rank", [3, 15])
def test_svd_equals_the_dense_decomposition(rank, graph, device):
    network, layers = fitted(GCNSVD(epochs=5, rank=rank), graph, device)

    def reference(adjacency, x):
        return dense_gcn(layers, dense_svd(adjacency, rank), x)

    assert_exact(network, reference, awkward_edits(graph), changes=False, tolerance=1e-3)


STAR = np.zeros((40, 40))
STAR[0, 1:] = STAR[1:, 0] = 1
DEGENERATE = {
    "tiny": ring(4),
    "ring": ring(60),
    "complete": 1 - np.eye(40),
    "star": STAR,
    "triangles": sp.block_diag([ring(3)] * 15).toarray(),
    "one edge": sp.block_diag([1 - np.eye(2), np.zeros((40, 40))]).toarray(),
    "no edges": np.zeros((40, 40)),
}


@pytest.mark.parametrize("shape", DEGENERATE)
@pytest.mark.parametrize("victim", [GCNSVD(epochs=2, rank=3), GCNJaccard(epochs=2, threshold=0.9)], ids=["svd", "jac"])
def test_degenerate_graphs_give_finite_outputs(victim, shape, device):
    graph = graph_of(DEGENERATE[shape])
    network, edits = fitted(victim, graph, device)[0], awkward_edits(graph, drawn=3)
    assert network.clean.isfinite().all()
    assert network.at_target(edits).isfinite().all()
    assert victim.poisoned(lesson_on(graph, device), edits[:4]).isfinite().all()


@pytest.mark.parametrize("shape", DEGENERATE)
def test_svd_makes_no_arbitrary_choice_among_tied_eigenvalues(shape, device):
    graph = graph_of(DEGENERATE[shape])
    network, layers = fitted(GCNSVD(epochs=2, rank=3), graph, device)

    def reference(adjacency, x):
        return dense_gcn(layers, dense_svd(adjacency, 3), x)

    assert_exact(network, reference, awkward_edits(graph, drawn=3), changes=False, tolerance=1e-3)


@pytest.mark.parametrize("kind", [GCNJaccard, GCNSVD])
def test_without_clean_queries_only_training_is_defended(kind, graph, device):
    victim = kind(epochs=5, clean_queries=False)
    network, layers = fitted(victim, graph, device)
    np.testing.assert_allclose(layers.w1.cpu(), fitted(kind(epochs=5), graph, device)[1].w1.cpu(), atol=1e-5)
    assert_exact(network, lambda adjacency, x: dense_gcn(layers, adjacency, x), awkward_edits(graph))
    assert "is for evasion" in victim.declines(graph, "poisoning")
