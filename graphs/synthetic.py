"""Generated graphs that resemble citation networks."""

import numpy as np
import scipy.sparse as sp

from graphs.graph import Graph

DEGREE_TAIL = 2.0  # Pareto shape of the expected degrees
EDGES_IN_CLASS = 0.7  # the rest go anywhere, so some of those stay in the class too
WORDS_A_NODE = 12
WORDS_IN_CLASS = 0.25


def generate(nodes: int, mean_degree: float, *, classes: int, features: int, seed: int) -> Graph:
    """A homophilous graph with heavy-tailed degrees, no isolated node and sparse binary features.

    Repeated draws of an edge merge, so the mean degree comes out slightly below `mean_degree`.
    """
    if not 1 <= classes <= min(nodes // 2, features):
        raise ValueError("each class needs at least two nodes and one feature")
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(nodes) % classes)
    adjacency = _edges(rng, labels, classes, round(nodes * mean_degree / 2))
    return Graph(adjacency, _words(rng, labels, classes, features), labels)


def _edges(rng: np.random.Generator, labels: np.ndarray, classes: int, count: int) -> sp.csr_array:
    """A degree-corrected block model: ends are drawn in proportion to each node's popularity."""
    nodes = len(labels)
    popularity = 1 + rng.pareto(DEGREE_TAIL, nodes)

    def draw(among: np.ndarray, size: int) -> np.ndarray:
        counts = rng.multinomial(size, popularity[among] / popularity[among].sum())
        return rng.permutation(among.repeat(counts))

    everyone = np.arange(nodes, dtype=np.int32)
    starts = np.r_[everyone, draw(everyone, max(count - nodes, 0))]  # each node starts at least one edge
    ends = draw(everyone, len(starts))
    wanted = np.where(rng.random(len(starts)) < EDGES_IN_CLASS, labels[starts], -1)
    for label in range(classes):
        chosen = wanted == label
        ends[chosen] = draw(everyone[labels == label], chosen.sum())
    loops = starts == ends
    ends[loops] = (ends[loops] + 1) % nodes
    directed = sp.csr_array((np.ones(len(starts), bool), (starts, ends)), shape=(nodes, nodes))
    return directed + directed.T


def _words(rng: np.random.Generator, labels: np.ndarray, classes: int, features: int) -> sp.csr_array:
    """Bags of words, in which each class favours its own share of the vocabulary."""
    owners = np.arange(len(labels)).repeat(WORDS_A_NODE)
    words = rng.integers(features, size=len(owners))
    topical = rng.random(len(owners)) < WORDS_IN_CLASS
    share = features // classes
    words[topical] = labels[owners[topical]] * share + rng.integers(share, size=topical.sum())
    return sp.csr_array((np.ones(len(owners), bool), (owners, words)), shape=(len(labels), features))
