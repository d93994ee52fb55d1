"""The two-layer GCN that the classifier, the retrievers and the surrogates all are."""

from dataclasses import dataclass

import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import leaky_relu

from graphs.graph import Graph
from victims.sparse import SparseMatrix


@dataclass(frozen=True, eq=False)
class Layers:
    """act(Â · act(Â X W₁ + b₁) · W₂ + b₂), where each act is a ReLU with the given slope below zero."""

    w1: Tensor
    b1: Tensor
    w2: Tensor
    b2: Tensor
    slope: float = 0.0  # 1 makes the network linear
    output_slope: float = 1.0
    bias_first: bool = False  # add each bias before aggregating, as CLEAVE's surrogate does
    unit_rows: bool = False  # divide each node's features by their sum

    def project(self, graph: Graph) -> Tensor:
        """P = X W₁, each node's message in the first layer."""
        projected = SparseMatrix(inputs_of(graph, self.unit_rows), self.w1.device) @ self.w1
        return projected + self.b1 if self.bias_first else projected

    def hidden(self, aggregated: Tensor) -> Tensor:
        return leaky_relu(aggregated if self.bias_first else aggregated + self.b1, self.slope)

    def message(self, hidden: Tensor, mass: Tensor | float = 1.0) -> Tensor:
        """The second layer's message; or a weighted sum of messages, from that of `hidden` and its `mass`."""
        return hidden @ self.w2 + mass * self.b2 if self.bias_first else hidden @ self.w2

    def output(self, aggregated: Tensor) -> Tensor:
        return leaky_relu(aggregated if self.bias_first else aggregated + self.b2, self.output_slope)

    def through_pyg(self, graph: Graph) -> Tensor:
        """Every output, by PyG's own layer."""
        from torch_geometric.nn import GCNConv

        device = self.w1.device
        edge_index = torch.stack([torch.tensor(ends, device=device) for ends in graph.adjacency.nonzero()])

        def convolve(x: Tensor) -> Tensor:
            layer = GCNConv(1, 1, bias=False)
            layer.lin = torch.nn.Identity()
            return layer(x, edge_index.long())

        inputs = torch.tensor(inputs_of(graph, self.unit_rows) @ self.w1.cpu().numpy(), device=device)
        hidden = self.hidden(convolve(inputs + self.b1 if self.bias_first else inputs))
        return self.output(convolve(self.message(hidden)))


def inputs_of(graph: Graph, unit_rows: bool) -> sp.csr_array:
    """The graph's inputs, with each row divided by max(1, the sum of its magnitudes) if asked."""
    if not unit_rows:
        return graph.inputs
    return (sp.diags_array(1 / abs(graph.inputs).sum(1).clip(min=1)) @ graph.inputs).tocsr()
