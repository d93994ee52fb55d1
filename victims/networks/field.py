"""Gradients of a GCN's output at one node, from its receptive field."""

import numpy as np
import torch
from torch import Tensor

from victims.networks.local_gcn import LocalGCN
from victims.sparse import weighted_sums


class Field:
    """The target's output as a differentiable function of the weights on its edges to `partners`.

    `partners` must hold all the target's neighbours, and may hold other nodes too. An edge has two weights:
    row 0 of `weights` holds the entries (target, partner), and row 1 the entries (partner, target). Degrees
    are row sums, and gradients flow through them unless `fixed_degrees` is set.
    """

    def __init__(self, network: LocalGCN, target: int, partners: np.ndarray, fixed_degrees: bool = False) -> None:
        self.network, self.fixed_degrees = network, fixed_degrees
        graph, count = network.graph, len(partners)
        inner = np.r_[target, partners]

        # The entries of A + I in the rows of the target and its partners; those of the target's edges last.
        others = graph.adjacency[partners].tocoo()
        kept = others.col != target
        places = np.arange(1, count + 1)
        rows = np.r_[np.arange(count + 1), others.row[kept] + 1, np.zeros_like(places), places]
        columns = np.r_[inner, others.col[kept], partners, np.full(count, target)]
        ball, columns = np.unique(columns, return_inverse=True)
        order = np.argsort(rows, kind="stable")

        def tensor(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array).to(network.device)

        self._constants = len(rows) - 2 * count
        self._order, self._rows, self._columns = tensor(order), tensor(rows[order]), tensor(columns[order])
        self._starts = tensor(np.searchsorted(rows[order], np.arange(count + 1)))
        self._inner = tensor(columns[: count + 1])
        self._projected = network.projected.index_select(0, tensor(ball))
        self._outer_degrees = tensor(np.where(np.isin(ball, inner), 0, graph.degrees[ball] + 1).astype(np.float32))
        self.clean = tensor(np.isin(partners, graph.neighbours(target)).astype(np.float32)).expand(2, -1)

    def output(self, weights: Tensor, boost: Tensor | None = None) -> Tensor:
        """The target's output. `boost` is added to the normalised entries (target, partner) in both layers."""
        return self._forward(self._entries(weights), self._outer_degrees, boost)

    def cosine_gradient(self, weights: Tensor, query: Tensor, boost: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The gradient of 1 - cos(output, query) in `weights`, and its L1 norm over all the graph's entries."""
        entries = self._entries(weights).requires_grad_()
        degrees = self._outer_degrees.clone().requires_grad_()
        output = self._forward(entries, degrees, boost)
        # The chain rule by hand for this last step saves a dozen small autograd nodes.
        with torch.no_grad():
            length, direction = output.norm().clamp(min=1e-12), query / query.norm().clamp(min=1e-12)
            slope = (output * (output @ direction) / length**2 - direction) / length
        by_entry, by_degree = torch.autograd.grad(output, (entries, degrees), slope)
        # An entry in a row two hops away acts only through that row's degree, and self-loops are fixed.
        far = by_degree.abs() @ (self._outer_degrees - 1).clamp(min=0)
        return by_entry[self._constants :].view(2, -1), by_entry[len(self._inner) :].abs().sum() + far

    def _entries(self, weights: Tensor) -> Tensor:
        return torch.cat([weights.new_ones(self._constants), weights.reshape(-1)])

    def _forward(self, entries: Tensor, outer_degrees: Tensor, boost: Tensor | None) -> Tensor:
        layers, size = self.network.layers, len(self._inner)
        entries = entries.index_select(0, self._order)
        ends = self._inner.index_select(0, self._rows)
        scale = outer_degrees.index_add(0, ends, entries.detach() if self.fixed_degrees else entries).rsqrt()
        normalised = entries * scale.index_select(0, ends) * scale.index_select(0, self._columns)
        if boost is not None:
            normalised = torch.cat([normalised[:1], normalised[1:size] + boost, normalised[size:]])
        hidden = layers.hidden(weighted_sums(self._projected, self._columns, self._starts, normalised))
        own_row = normalised[:size]  # the target's self-loop, then its partners, as the rows of `hidden` are
        return layers.output(layers.message(own_row @ hidden, own_row.sum()))
