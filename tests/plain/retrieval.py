"""The retrieval protocol in dense NumPy and networkx, and a small bench to hold attacks against it."""

from functools import cache

import networkx as nx
import numpy as np

from attacks.contract.testing import Bench
from graphs.edits import Edits
from graphs.synthetic import generate
from victims.encoders.retrievers import GRACE
from victims.tasks.retrieval import Retrieval


@cache
def small_bench():
    return Bench(generate(150, 6, classes=3, features=40, seed=1), Retrieval(), GRACE(epochs=10, hidden=32, width=16))


def busy_nodes(graph, count=12):
    return np.argsort(-graph.degrees, kind="stable")[:count].tolist()


def deletions(bench, attack, targets, budget, models=None):
    """Each target's deleted neighbours, in order."""
    return [edit.single()[1].tolist() for edit in bench.run(attack, targets, budget, models).edits]


def as_networkx(graph):
    return nx.from_scipy_sparse_array(graph.adjacency)


def two_hop_query(network, target):
    ball = nx.single_source_shortest_path_length(as_networkx(network.graph), target, cutoff=2)
    return network.clean[sorted(set(ball) - {target})].mean(0)


def cosines_without(network, target, neighbours, query):
    """Every node's cosine to `query` once the target has lost these neighbours."""
    embedded = network.plain(network.graph.edited(Edits.at(target, neighbours))).double()
    return (embedded @ query.double() / embedded.norm(dim=1) / query.norm()).numpy()


def plain_fill(graph, target, deleted, budget):
    features = graph.inputs.toarray().astype(float)
    own, nodes = features[target], range(graph.num_nodes)
    cosines = (features @ own / np.linalg.norm(features, axis=1) / np.linalg.norm(own)).round(9)
    nearest = set(sorted(nodes, key=lambda node: np.linalg.norm(features[node] - own))[:50]) - {target}
    aligned = set(sorted(nodes, key=lambda node: -cosines[node])[:50]) - {target}
    alike = nearest & aligned or nearest | aligned
    left = [node for node in graph.neighbours(target).tolist() if node not in deleted]
    return (deleted + sorted(left, key=lambda node: (node not in alike, -cosines[node])))[:budget]
