"""The leading eigenpairs of an adjacency matrix, before and after flips at one node.

The flips add e sᵀ + s eᵀ, where e marks the target and s holds the signs. A new eigenvector therefore lies in
the span of the old ones and of (λ - A)⁻¹ [e, s]. We keep several times `rank` old eigenvectors, reach the rest
by a short Krylov sequence from e and s, and solve the small projected problem (Rayleigh-Ritz).
"""

import numpy as np
import torch
from scipy.sparse.linalg import eigsh
from torch import Tensor

from graphs.edits import Edits
from graphs.graph import Graph
from victims.networks.topology import Topology
from victims.sparse import SparseMatrix

TOLERANCE = 1e-6  # on each eigenpair's residual, relative to the largest eigenvalue
_SPARE = 4  # kept eigenvectors for each one wanted; more would shorten the sequence but enlarge the problem
_FIRST_LENGTH = 24


def leading_eigenpairs(graph: Graph, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues of largest magnitude, and their eigenvectors as columns."""
    adjacency = graph.adjacency.astype(np.float64)
    if not adjacency.nnz:  # ARPACK cannot start on a zero matrix
        vectors = np.eye(graph.num_nodes, min(count, graph.num_nodes))
        return np.zeros(vectors.shape[1]), vectors
    if 3 * count >= graph.num_nodes:  # ARPACK needs room to work in
        values, vectors = np.linalg.eigh(adjacency.toarray())
    else:
        values, vectors = eigsh(adjacency, count, v0=np.random.default_rng(0).normal(size=graph.num_nodes))
    leading = np.argsort(-abs(values), kind="stable")[:count]
    return values[leading], vectors[:, leading]


def without_last(values: Tensor, vectors: Tensor) -> tuple[Tensor, Tensor]:
    """Drop the last of a batch of leading eigenpairs, and zero the values that tie with it.

    Keeping only some of the tied pairs would be an arbitrary choice, and a change in it would pass for an attack.
    """
    clear = values.abs() - values[:, -1:].abs() > TOLERANCE * values[:, :1].abs()
    return (values * clear)[:, :-1], vectors[..., :-1]


class Spectrum:
    def __init__(self, graph: Graph, rank: int, device: torch.device) -> None:
        self.rank = rank
        self.adjacency, self.topology = SparseMatrix(graph.adjacency, device), Topology(graph, device)
        self.values, self.vectors = (
            torch.tensor(part, device=device).contiguous() for part in leading_eigenpairs(graph, _SPARE * rank)
        )

    def updated(self, edits: Edits, length: int = _FIRST_LENGTH) -> tuple[Tensor, Tensor]:
        """For each edit set, the `rank` leading eigenvalues [sets, rank] and vectors [sets, nodes, rank]."""
        flips, (size, kept) = self.topology.flips(edits), self.vectors.shape
        update = self.vectors.new_zeros(len(edits), 2, size)
        update[:, 0].scatter_(1, flips.ends[:, :1].long(), 1.0)
        update[:, 1].scatter_add_(1, flips.ends.long(), flips.signs.double())

        # Band Lanczos, orthogonal to the kept eigenvectors. The last two vectors only measure the residual.
        basis = update.new_zeros(len(edits), length + 2, size)
        overlaps = update.new_zeros(len(edits), length + 2, length + 2)
        for step in range(length + 2):
            vector = update[:, step] if step < 2 else (self.adjacency @ basis[:, step - 2].T).T
            vector = (vector - vector @ self.vectors @ self.vectors.T)[:, None]
            overlap = vector @ basis[:, :step].mT
            vector = torch.baddbmm(vector, overlap, basis[:, :step], alpha=-1)
            norm = vector.norm(dim=2)
            overlaps[:, step, :step], overlaps[:, step, step] = overlap[:, 0], norm[:, 0]
            basis[:, step] = vector[:, 0] * torch.where(norm > 1e-6, 1 / norm, 0)  # 0: the space is exhausted

        projected = update.new_zeros(len(edits), kept + length, kept + length)
        projected[:, :kept, :kept] = self.values.diag()
        projected[:, kept:, kept:] = overlaps[:, 2:, :length]
        mark, signs = torch.cat([update @ self.vectors, overlaps[:, :2, :length]], 2).unbind(1)
        projected += mark[:, :, None] * signs[:, None] + signs[:, :, None] * mark[:, None]
        values, mix = torch.linalg.eigh(projected)
        leading = values.abs().topk(self.rank).indices
        values, mix = values.gather(1, leading), mix.take_along_dim(leading[:, None], 2)
        vectors = torch.baddbmm(self.vectors @ mix[:, :kept], basis[:, :length].mT, mix[:, kept:])

        residual = (overlaps[:, 2:, length:].mT @ mix[:, kept:]).norm(dim=1).amax(1)
        rough = residual > TOLERANCE * values[:, 0].abs()
        if rough.any() and length < 2 * size:
            values[rough], vectors[rough] = self.updated(edits[rough.cpu().numpy()], 2 * length)
        return values, vectors
