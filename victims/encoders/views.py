"""The random views of a graph that contrastive training compares."""

from collections.abc import Sequence
from math import ceil

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from graphs.graph import Graph
from victims.sparse import SparseMatrix


class Views:
    """Draws both views at once, as one block-diagonal graph on a fixed pattern of entries.

    `entries[k][v, u]` is the probability that view k has the entry u → v, and `columns[k][j]` that it has
    feature j.
    """

    def __init__(self, entries: Sequence[sp.csr_array], columns: np.ndarray, device: torch.device) -> None:
        looped = [chances + sp.eye_array(chances.shape[0]) for chances in entries]
        both = sp.block_diag(looped, format="csr")
        self.pattern = SparseMatrix(both, device)
        self.rows = torch.tensor(both.tocoo().row, device=device)
        self.columns = torch.tensor(columns, device=device, dtype=torch.float32)

    def draw(self, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """Which entries are present, and which features [2, features], as zeros and ones."""
        return _toss(self.pattern.values, generator), _toss(self.columns, generator)

    def normalised(self, present: Tensor) -> SparseMatrix:
        """Â of both views, by incoming degrees."""
        scale = present.new_zeros(len(self.pattern.starts)).index_add_(0, self.rows, present).rsqrt_()
        ends = scale.index_select(0, self.rows) * scale.index_select(0, self.pattern.columns)
        return self.pattern.with_values(present * ends)


def _toss(chances: Tensor, generator: torch.Generator) -> Tensor:
    return torch.rand(chances.shape, generator=generator, device=chances.device).lt_(chances)


def surviving(graph: Graph, drop: np.ndarray | float) -> sp.csr_array:
    """The graph's entries, each with its chance of not being dropped."""
    adjacency = graph.adjacency
    return sp.csr_array((adjacency.data - drop, adjacency.indices, adjacency.indptr), adjacency.shape)


def unimportance(scores: np.ndarray) -> np.ndarray:
    """GCA's weights: 0 at the highest score and 1 at the mean; 1 everywhere if all are equal."""
    gaps = scores.max(initial=-np.inf) - scores
    return gaps / gaps.mean() if gaps.any() else np.ones_like(gaps)


def hub_pairs(graph: Graph) -> sp.csr_array:
    """EPAGCL's additions: the non-adjacent pairs of highest degrees, each with its chance of being added."""
    wanted, size = ceil(0.1 * graph.adjacency.nnz), graph.num_nodes
    pool = np.argsort(-graph.degrees, kind="stable")[: ceil((4 * graph.num_edges) ** 0.5) if size > 30000 else size]
    # The pair of the i-th and j-th highest degrees has i·j pairs at or above it, so few pairs can qualify.
    reach = ((wanted + graph.adjacency.nnz) // np.arange(1, len(pool) + 1)).clip(max=len(pool))
    rows = pool.repeat(reach)
    columns = pool[np.arange(len(rows)) - (reach.cumsum() - reach).repeat(reach)]
    apart = graph.adjacency[rows, columns] == 0
    rows, columns = rows[apart], columns[apart]
    cost = ((graph.degrees[rows] + 1.0) * (graph.degrees[columns] + 1.0)) ** -0.5
    best = np.argsort(cost, kind="stable")[:wanted]
    weights = unimportance(np.r_[cost[best], 1 / (graph.degrees[pool[-1]] + 1)])[:-1]
    chances = (0.5 * weights / max(weights.mean(), 1e-12)).clip(max=0.9)
    chances[rows[best] == columns[best]] = 0  # a node already has its self-loop
    return sp.csr_array((chances, (rows[best], columns[best])), shape=(size, size))
