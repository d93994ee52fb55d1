"""Graphs and edits that reach the corners, and references that share no code with the fast paths."""

import numpy as np
import scipy.sparse as sp
import torch

from graphs.edits import PAD, Edits
from graphs.graph import Graph
from graphs.splits import stratified_split
from graphs.synthetic import generate
from victims.recipe import Lesson

LONER = 7


def awkward_graph(nodes=90, seed=0):
    """Hubs, leaves, triangles and the isolated node `LONER`."""
    graph = generate(nodes, 4, classes=3, features=30, seed=seed)
    return graph.edited(Edits.at(LONER, graph.neighbours(LONER)))


def graph_of(adjacency, seed=0):
    """A graph with this dense adjacency, random binary features and two classes."""
    size = len(adjacency)
    features = np.random.default_rng(seed).random((size, 8)) < 0.4
    return Graph(sp.csr_array(adjacency), sp.csr_array(features), np.arange(size) % 2)


def ring(size):
    step = np.roll(np.eye(size), 1, axis=1)
    return step + step.T


def lesson_on(graph, device, seed=0):
    return Lesson(graph, stratified_split(graph.labels, 0.3, 0.2, seed=0), seed, device)


def awkward_edits(graph, features=True, drawn=12, seed=0):
    """One batch of mixed targets, with padding anywhere in a row."""
    rng, dense = np.random.default_rng(seed), graph.adjacency.toarray()
    hub, loner, last = graph.degrees.argmax(), graph.degrees.argmin(), graph.num_nodes - 1
    leaf = np.argmax(graph.degrees == 1)
    triangles = np.argwhere(dense * (dense @ dense))
    sets = [
        Edits.at(hub),
        Edits.at(loner, [PAD, PAD]),
        Edits.at(hub, graph.neighbours(hub)),
        Edits.at(leaf, graph.neighbours(leaf)),
        Edits.at(loner, np.setdiff1d([hub, 0, last], loner)),
        Edits.at(hub, np.setdiff1d([loner, last], hub)),
    ]
    for first, second in triangles[:1]:  # flips between mutual neighbours, from inside the triangle and outside it
        third = np.argmax(dense[first] * dense[second])
        sets += [Edits.at(first, [second]), Edits.at(first, [second, PAD, third])]
        sets += [Edits.at(loner, np.setdiff1d([first, second, third], loner))]
    for target in rng.integers(graph.num_nodes, size=drawn):
        near = np.flatnonzero((dense @ dense)[target] + dense[target])
        partners = np.setdiff1d(np.r_[rng.permutation(near)[:3], rng.integers(graph.num_nodes, size=2)], target)
        own = graph.inputs[[target]].indices[:1]
        flipped = np.union1d(own, rng.integers(graph.inputs.shape[1], size=2)) if features and target % 2 else []
        sets.append(Edits.at(target, rng.permutation(np.r_[partners, PAD]), [PAD, *flipped] if len(flipped) else []))
    if features:
        sets += [Edits.at(hub, features=[0, 1]), Edits.at(loner, features=[2])]
    return Edits.stack(sets)


def dense_edited(graph, edit):
    """The adjacency and the features after one edit set."""
    adjacency, x = graph.adjacency.toarray(), graph.inputs.toarray()
    target, partners, features = edit.single()
    adjacency[target, partners] = adjacency[partners, target] = 1 - adjacency[target, partners]
    x[target, features] = 1 - x[target, features]
    return adjacency, x


def through(module):
    """A PyG module on the CPU as a function of a dense adjacency and features."""

    @torch.no_grad()
    def forward(adjacency, x):
        return module(torch.tensor(x), torch.tensor(np.stack(adjacency.nonzero()))).numpy()

    return forward


def dense_gcn(layers, adjacency, x):
    """A ReLU classifier in double precision. Rows whose sum is not positive send and receive nothing."""
    w1, b1, w2, b2 = (part.cpu().double().numpy() for part in (layers.w1, layers.b1, layers.w2, layers.b2))
    looped = adjacency + np.eye(len(adjacency))
    sums = looped.sum(1)
    scale = np.where(sums > 0, abs(sums).clip(min=1e-300) ** -0.5, 0)
    normalised = scale[:, None] * looped * scale
    return normalised @ np.maximum(normalised @ x @ w1 + b1, 0) @ w2 + b2


def assert_exact(network, reference, edits, changes=True, tolerance=1e-4):
    """`network` gives what `reference(adjacency, x)` does on each edited graph."""

    def same(ours, theirs):
        np.testing.assert_allclose(ours.cpu().numpy(), theirs, rtol=tolerance, atol=tolerance, equal_nan=False)

    graph = network.graph
    expected = np.stack([reference(*dense_edited(graph, edit)) for edit in edits])
    at_targets = expected[np.arange(len(edits)), edits.targets]
    same(network.clean, reference(*dense_edited(graph, Edits.at(0))))
    same(network.plain(graph.edited(edits[len(edits) - 1])), expected[-1])
    same(network.at_target(edits), at_targets)
    for row in (0, 2, len(edits) - 1):  # alone, and with no padding
        same(network.at_target(Edits.at(*edits[row].single()))[0], at_targets[row])
    if changes:
        found = network.clean.repeat(len(edits), 1, 1)
        for span, sets, nodes, outputs in network.changes(edits):
            found[span][sets, nodes] = outputs
        same(found, expected)


def in_small_spans(monkeypatch):
    """Make every batch go through in pieces, as a large one does."""

    def spans(self, costs):
        return (slice(start, min(start + 4, len(costs))) for start in range(0, len(costs), 4))

    monkeypatch.setattr("victims.networks.network.Network.spans", spans)
