"""GCN-SVD (Entezari et al., 2020): propagate on the best low-rank approximation of the adjacency."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from graphs.edits import Edits
from graphs.graph import Graph
from victims.classifiers.gcn import DefendedGCN
from victims.classifiers.spectrum import Spectrum, leading_eigenpairs, without_last
from victims.classifiers.stack import Propagation
from victims.networks.layers import Layers
from victims.networks.local_gcn import feature_shift
from victims.networks.network import Network
from victims.options import Count


class GCNSVD(DefendedGCN):
    rank: Count = 15

    def declines(self, graph: Graph, scenario: str) -> str | None:
        if self.rank >= graph.num_nodes:
            return f"rank {self.rank} is not below the graph's {graph.num_nodes} nodes"
        return super().declines(graph, scenario)

    def propagation(self, graphs: Sequence[Graph], groups: Sequence[np.ndarray], device: torch.device) -> Propagation:
        return LowRankPropagation(LowRank.of(graphs, self.rank, device), groups)

    def defended(self, layers: Layers, graph: Graph) -> Network:
        return SVDNetwork(layers, graph, self.rank)


class LowRank:
    """A batch of matrices U Λ Uᵀ + I, normalised by their row sums and never formed.

    The approximation has negative entries. A node whose row sum is not positive sends and receives nothing.
    """

    def __init__(self, values: Tensor, vectors: Tensor) -> None:
        sums = 1 + vectors @ (values * vectors.sum(1))[..., None]
        scale = torch.where(sums > 0, sums.rsqrt(), 0)
        self.values, self.factors, self.loops = (values.float(), (scale * vectors).float(), scale.square().float())

    @classmethod
    def of(cls, graphs: Sequence[Graph], rank: int, device: torch.device) -> "LowRank":
        pairs = zip(*(leading_eigenpairs(graph, rank + 1) for graph in graphs), strict=True)
        return cls(*without_last(*(torch.tensor(np.stack(part), device=device) for part in pairs)))

    def __matmul__(self, dense: Tensor) -> Tensor:
        return torch.baddbmm(self.loops * dense, self.factors, self.values[..., None] * (self.factors.mT @ dense))


class LowRankPropagation:
    def __init__(self, matrices: LowRank, groups: Sequence[np.ndarray]) -> None:
        self.matrices, self.groups = matrices, [torch.tensor(group) for group in groups]
        self.rows = np.arange(matrices.factors.shape[1])

    def spread(self, projected: Tensor) -> Tensor:
        return self.matrices @ projected.transpose(0, 1).contiguous()

    def collect(self, hidden: Tensor, group: int) -> Tensor:
        return (self.matrices @ hidden)[:, self.groups[group]]


class SVDNetwork(Network):
    def __init__(self, layers: Layers, graph: Graph, rank: int) -> None:
        self.layers, self.graph, self.rank, self.device = layers, graph, rank, layers.w1.device
        self.projected = layers.project(graph)
        self.spectrum = Spectrum(graph, rank + 1, self.device)
        self.clean = self.plain(graph)

    def plain(self, graph: Graph) -> Tensor:
        return self._forward(LowRank.of([graph], self.rank, self.device), self.layers.project(graph)[None])[0]

    def at_target(self, edits: Edits) -> Tensor:
        costs = np.full(len(edits), self.graph.num_nodes * self.projected.shape[1])
        return torch.cat([self._at_target(edits[span]) for span in self.spans(costs)])

    def _at_target(self, edits: Edits) -> Tensor:
        places = (torch.arange(len(edits)), torch.tensor(edits.targets))
        projected = self.projected.repeat(len(edits), 1, 1)
        if edits.features.shape[1]:
            projected[places] += feature_shift(self.graph, self.layers, edits)
        return self._forward(LowRank(*without_last(*self.spectrum.updated(edits))), projected)[places]

    def _forward(self, matrices: LowRank, projected: Tensor) -> Tensor:
        return self.layers.output(matrices @ self.layers.message(self.layers.hidden(matrices @ projected)))
