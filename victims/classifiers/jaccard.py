"""GCN-Jaccard (Wu et al., 2019): drop the edges between nodes that share too few features."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from graphs.edits import PAD, Edits
from graphs.graph import Graph
from victims.classifiers.gcn import DefendedGCN
from victims.classifiers.stack import Propagation
from victims.networks.layers import Layers
from victims.networks.local_gcn import LocalGCN, feature_signs
from victims.networks.network import Network
from victims.options import Rate

_PAIRS_AT_ONCE = 2**15


class GCNJaccard(DefendedGCN):
    threshold: Rate = 0.01

    def declines(self, graph: Graph, scenario: str) -> str | None:
        if graph.features is None:
            return "the Jaccard defence compares features, and this graph has none"
        return super().declines(graph, scenario)

    def propagation(self, graphs: Sequence[Graph], groups: Sequence[np.ndarray], device: torch.device) -> Propagation:
        return super().propagation([pruned(graph, self.threshold) for graph in graphs], groups, device)

    def defended(self, layers: Layers, graph: Graph) -> Network:
        return JaccardNetwork(layers, graph, self.threshold)


class JaccardNetwork(Network):
    """Turns edits of the graph into the edits that they cause in the pruned graph."""

    def __init__(self, layers: Layers, graph: Graph, threshold: float) -> None:
        self.graph, self.threshold, self.device = graph, threshold, layers.w1.device
        self.inner = LocalGCN(layers, pruned(graph, threshold))
        self.clean = self.inner.clean
        self._present = graph.inputs != 0

    def plain(self, graph: Graph) -> Tensor:
        return self.inner.plain(pruned(graph, self.threshold))

    def at_target(self, edits: Edits) -> Tensor:
        if not edits.features.shape[1]:
            sets, places = (edits.partners != PAD).nonzero()
            partners = edits.partners.copy()
            dropped = _jaccard(self._present, edits.targets[sets], self._present, partners[sets, places])
            partners[sets[dropped < self.threshold], places[dropped < self.threshold]] = PAD
            return self.inner.at_target(replace(edits, partners=partners))

        # New features change the target's similarity to every neighbour, so prune its whole row again.
        size, width = self.graph.inputs.shape
        features = self.graph.inputs[edits.targets] + _rows(edits.features, feature_signs(self.graph, edits), width)
        flipped = _rows(edits.partners, edits.partners != PAD, size)
        row = (self.graph.adjacency[edits.targets] != flipped).tocoo()
        row.data = _jaccard(features != 0, row.row, self._present, row.col) >= self.threshold
        changed = row.tocsr() != self.inner.graph.adjacency[edits.targets]
        counts = np.diff(changed.indptr)
        partners = np.full((len(edits), counts.max()), PAD)
        partners[np.arange(counts.max()) < counts[:, None]] = changed.indices
        return self.inner.at_target(replace(edits, partners=partners))


def pruned(graph: Graph, threshold: float) -> Graph:
    """`graph` without the edges whose ends have a Jaccard similarity below `threshold`."""
    present, edges = graph.inputs != 0, sp.triu(graph.adjacency, format="coo")
    edges.data = (_jaccard(present, edges.row, present, edges.col) >= threshold).astype(np.float32)
    return replace(graph, adjacency=edges + edges.T)


def _jaccard(left: sp.csr_array, left_rows: np.ndarray, right: sp.csr_array, right_rows: np.ndarray) -> np.ndarray:
    """The similarity of each pair of rows as sets; 0 for two empty ones."""
    similarity = np.zeros(len(left_rows))
    for start in range(0, len(left_rows), _PAIRS_AT_ONCE):
        span = slice(start, start + _PAIRS_AT_ONCE)
        first, second = left[left_rows[span]], right[right_rows[span]]
        shared = np.diff(first.multiply(second).indptr)
        similarity[span] = shared / (np.diff(first.indptr) + np.diff(second.indptr) - shared).clip(min=1)
    return similarity


def _rows(ids: np.ndarray, values: np.ndarray, width: int) -> sp.csr_array:
    used = ids != PAD
    return sp.csr_array((values[used], (used.nonzero()[0], ids[used])), shape=(len(ids), width))
