"""DeepRobust as a peer: its GCN with our weights, and its attacks on one target."""

import sys
from functools import cache
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import scipy.sparse as sp
import torch

from graphs.edits import Edits


@cache
def targeted_attacks():
    """DeepRobust's `targeted_attack` package. It imports torch_scatter for attacks that are not used here."""
    import_module("deeprobust.graph.defense")  # first, so that PyG does not take the stand-in for the real thing
    sys.modules["torch_scatter"] = SimpleNamespace(scatter_add=None)
    try:
        return import_module("deeprobust.graph.targeted_attack")
    finally:
        del sys.modules["torch_scatter"]


def matrices(graph):
    """The features and the adjacency, as DeepRobust takes them."""
    return sp.csr_matrix(graph.inputs, copy=True), sp.csr_matrix(graph.adjacency, copy=True)


def gcn(network):
    """DeepRobust's GCN with the weights and the graph of a `LocalGCN`, in the state that `fit` leaves it in."""
    from deeprobust.graph import utils
    from deeprobust.graph.defense import GCN

    layers = network.layers
    model = GCN(*layers.w1.shape, layers.w2.shape[1], with_relu=layers.slope == 0, device="cpu")
    _with_weights(model, layers)
    model.features, adjacency = utils.to_tensor(*matrices(network.graph))
    model.adj_norm = utils.normalize_adj_tensor(adjacency, sparse=True)
    return model.eval()


def nettack(model, graph, target, budget, perturb="structure"):
    """The net flips of DeepRobust's Nettack. `graph` has its labels."""
    attack = targeted_attacks().Nettack(model, graph.num_nodes, perturb != "features", perturb != "structure")
    attack.attack(*matrices(graph), graph.labels, target, budget, verbose=False)
    features = _changed(graph.inputs, attack.modified_features, target)
    return Edits.at(target, _changed(graph.adjacency, attack.modified_adj, target), features)


def fga(model, graph, train, target, budget):
    """The net flips of DeepRobust's FGA, which reads the true labels of the nodes in `train`."""
    attack = targeted_attacks().FGA(model, graph.num_nodes)
    attack.attack(*matrices(graph), graph.labels.copy(), torch.tensor(train), target, budget)
    return Edits.at(target, _changed(graph.adjacency, attack.modified_adj, target))


def _changed(before, after, row):
    return np.flatnonzero(before[[row]].toarray() != after[[row]].toarray())


def defence(name, network):
    """DeepRobust's GCNJaccard or GCNSVD, with the weights and settings of our defended network."""
    layers = network.inner.layers if name == "Jaccard" else network.layers
    cls = getattr(import_module("deeprobust.graph.defense"), f"GCN{name}")
    model = _with_weights(cls(*layers.w1.shape, layers.w2.shape[1], device="cpu"), layers)
    model.threshold, model.k = getattr(network, "threshold", None), getattr(network, "rank", None)
    return model.eval()


def _with_weights(model, layers):
    model.load_state_dict(
        {"gc1.weight": layers.w1, "gc1.bias": layers.b1, "gc2.weight": layers.w2, "gc2.bias": layers.b2}
    )
    return model
