"""The receptive fields of many edit sets, laid out as one graph.

At depth D, a node's output reads the incoming edges of the nodes within D - 1 hops, and the features of their
senders. Each set gets private copies of the former. The other senders receive nothing and no edit touches them,
so all sets share one copy. A pair of a set and a node is the integer key `set * N + node`.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from graphs.edits import PAD, Edits
from graphs.graph import Graph


class Fields(NamedTuple):
    nodes: np.ndarray  # the node that each row is a copy of
    edge_index: np.ndarray
    wanted: np.ndarray  # the rows of the keys asked for
    targets: np.ndarray  # the row of each set's target


class EditedGraphs:
    """One graph for each edit set, never formed."""

    def __init__(self, graph: Graph, edits: Edits) -> None:
        self.graph, self.size = graph, graph.num_nodes
        sets, places = (edits.partners != PAD).nonzero()
        targets, partners = edits.targets[sets], edits.partners[sets, places]
        self.targets = np.arange(len(edits)) * self.size + edits.targets
        self.ends = np.concatenate([sets * self.size + targets, sets * self.size + partners])
        self._other_ends = np.concatenate([partners, targets])

    def senders(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The edges into the ascending `keys`: the place of each one's receiver, and the key of its sender."""
        places, found = _locate(keys, self.ends)
        nodes = keys % self.size
        clean = self.graph.adjacency[nodes]
        flips = sp.csr_array((np.ones(found.sum(), np.float32), (places[found], self._other_ends[found])), clean.shape)
        edited = clean != flips
        receivers = np.arange(len(keys)).repeat(np.diff(edited.indptr))
        return receivers, (keys - nodes)[receivers] + edited.indices

    def within(self, keys: np.ndarray, hops: int) -> np.ndarray:
        for _ in range(hops):
            keys = union(keys, self.senders(keys)[1])
        return keys

    def fields(self, wanted: np.ndarray, depth: int) -> Fields:
        """What decides the outputs of the ascending keys `wanted`."""
        private = union(self.within(wanted, depth - 1), self.targets)
        receivers, senders = self.senders(private) if depth else (private[:0], private[:0])
        rows, found = _locate(private, senders)
        shared, places = np.unique(senders[~found] % self.size, return_inverse=True)
        rows[~found] = len(private) + places
        nodes = np.concatenate([private % self.size, shared])
        return Fields(nodes, np.stack([rows, receivers]), *map(private.searchsorted, (wanted, self.targets)))


def union(*parts: np.ndarray) -> np.ndarray:
    """The distinct keys, ascending. Sorting is several times as fast as the hashing in `np.union1d`."""
    keys = np.sort(np.concatenate(parts))
    return keys[np.diff(keys, prepend=-1) > 0]


def _locate(ascending: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    places = ascending.searchsorted(keys)
    return places, np.append(ascending, -1)[places] == keys
