"""The built-in architectures, on PyG's layers.

Aggregation by sums commutes with a linear map, so each first layer's map is moved to the front, as `Projected`
applies it. The function is that of the usual layer.
"""

import torch
from torch import Tensor, nn
from torch_geometric.nn import APPNP, GATConv, GINConv, SAGEConv, SGConv, SimpleConv

from victims.modules.model import Inputs, Projected


class Bias(nn.Module):
    """What is left of a linear layer whose matrix has been applied."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, rows: Tensor) -> Tensor:
        return rows + self.bias


class GATModel(Projected):
    def __init__(self, features: int, outputs: int, hidden: int, heads: int, dropout: float) -> None:
        super().__init__(features, heads * hidden, dropout)
        self.first = GATConv(1, hidden, heads, dropout=dropout)
        self.first.lin = nn.Identity()
        self.between = nn.Sequential(nn.ELU(), nn.Dropout(dropout))
        self.second = GATConv(heads * hidden, outputs, dropout=dropout)

    def propagate(self, rows: Tensor, edge_index: Tensor) -> Tensor:
        return self.second(self.between(self.first(rows, edge_index)), edge_index)


class SAGEModel(Projected):
    def __init__(self, features: int, outputs: int, hidden: int, dropout: float) -> None:
        super().__init__(features, 2 * hidden, dropout)
        self.mean = SimpleConv("mean")
        self.between = nn.Sequential(Bias(hidden), nn.ReLU(), nn.Dropout(dropout))
        self.second = SAGEConv(hidden, outputs)

    def propagate(self, rows: Tensor, edge_index: Tensor) -> Tensor:
        sent, own = rows.chunk(2, dim=1)
        return self.second(self.between(self.mean(sent, edge_index) + own), edge_index)


class GINModel(Projected):
    def __init__(self, features: int, outputs: int, hidden: int, dropout: float) -> None:
        super().__init__(features, hidden, dropout)

        def perceptron(entry: nn.Module, width: int) -> nn.Module:
            return nn.Sequential(entry, nn.ReLU(), nn.Dropout(dropout), nn.Linear(hidden, width))

        self.first = GINConv(perceptron(Bias(hidden), hidden))
        self.second = GINConv(perceptron(nn.Linear(hidden, hidden), outputs))

    def propagate(self, rows: Tensor, edge_index: Tensor) -> Tensor:
        return self.second(self.first(rows, edge_index).relu(), edge_index)


class SGCModel(Projected):
    def __init__(self, features: int, outputs: int, hops: int) -> None:
        super().__init__(features, outputs)
        self.convolution = SGConv(1, 1, hops)
        self.convolution.lin = Bias(outputs)

    def propagate(self, rows: Tensor, edge_index: Tensor) -> Tensor:
        return self.convolution(rows, edge_index)


class MLPModel(Projected):
    def __init__(self, features: int, outputs: int, hidden: int, dropout: float) -> None:
        super().__init__(features, hidden, dropout)
        self.rest = nn.Sequential(Bias(hidden), nn.ReLU(), nn.Dropout(dropout), nn.Linear(hidden, outputs))

    def propagate(self, rows: Tensor, edge_index: Tensor) -> Tensor:
        return self.rest(rows)


class APPNPModel(MLPModel):
    def __init__(self, features: int, outputs: int, hidden: int, dropout: float, hops: int, teleport: float) -> None:
        super().__init__(features, outputs, hidden, dropout)
        self.pagerank = APPNP(hops, teleport)

    def project(self, x: Inputs) -> Tensor:
        return self.rest(super().project(x))

    def propagate(self, rows: Tensor, edge_index: Tensor) -> Tensor:
        return self.pagerank(rows, edge_index)
