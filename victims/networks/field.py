"""Gradients of a GCN's output at one node, from its receptive field.

The chain rule is written out, which is several times faster than autograd on arrays this small. With
s = 1/√(row sum) and P = XW₁, the first layer at v is s_v S_v, where S_v sums weight · s_k P_k over v's row.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from victims.networks.local_gcn import LocalGCN
from victims.sparse import weighted_sums

Slope = Callable[[Tensor], Tensor]  # from the target's output to the gradient of a loss in it


class _Pass(NamedTuple):
    """What the backward pass needs. Tables have a row for the target and one for each partner."""

    scale: Tensor  # s, on the whole field
    sent: Tensor  # s P
    sums: Tensor  # S
    first: Tensor  # the first layer, before its bias and activation
    hidden: Tensor
    own_row: Tensor  # the target's normalised entries
    boosted_row: Tensor
    second: Tensor
    output: Tensor


class Field:
    """The target's output as a differentiable function of the weights on its edges to `partners`.

    `partners` must hold all the target's neighbours, and may hold other nodes too. An edge has two weights:
    row 0 of `weights` holds the entries (target, partner), and row 1 the entries (partner, target). Degrees
    are row sums, and gradients flow through them unless `fixed_degrees` is set.
    """

    def __init__(self, network: LocalGCN, target: int, partners: np.ndarray, fixed_degrees: bool = False) -> None:
        self.network, self.fixed_degrees = network, fixed_degrees
        graph, device, inner = network.graph, network.device, np.append(target, partners)

        # The edges that stay: those of the partners, but not to the target.
        rows = graph.adjacency[inner]
        rows.data[: rows.indptr[1]] = rows.data[rows.indices == target] = 0
        rows.eliminate_zeros()

        # The field's nodes are numbered from the target, through its partners, to their other neighbours.
        places = np.zeros(graph.num_nodes, np.int32)
        places[inner] = 1
        nodes = np.append(inner, np.unique(rows.indices[places.take(rows.indices) == 0]))
        places[nodes] = np.arange(len(nodes))
        self._edges = sp.csr_array((rows.data, places.take(rows.indices), rows.indptr), (len(inner), len(nodes)))

        lasting = np.diff(rows.indptr)
        degrees = np.append(lasting, graph.degrees[nodes[len(inner) :]]) + 1
        self._size = len(inner)
        self._columns, self._starts = self._pattern(self._edges)
        self._degrees = torch.tensor(degrees, dtype=torch.float32, device=device)
        self._projected = network.projected.index_select(0, torch.from_numpy(nodes).to(device))
        self.clean = self._degrees.new_tensor(graph.degrees[partners] - lasting[1:]).expand(2, -1)

    def output(self, weights: Tensor, boost: Tensor | None = None) -> Tensor:
        """The target's output. `boost` is added to the normalised entries (target, partner) in both layers."""
        scale = self._scale(weights)
        return self._forward(weights, boost, scale, self._gathered(scale.index_select(0, self._columns))).output

    def gradient(self, weights: Tensor, slope: Slope) -> Tensor:
        """The gradient in `weights` of the loss that has this `slope`."""
        scale = self._scale(weights)
        sent, ones = scale[:, None] * self._projected, scale.new_ones(len(self._columns))
        state = self._forward(weights, None, scale, weighted_sums(sent, self._columns, self._starts, ones))
        by_row, by_sums = self._through_layers(state, slope(state.output))
        carried = torch.linalg.vecdot(weighted_sums(by_sums, *self._transposed, ones), sent)
        return self._through_entries(weights, state, by_row, by_sums, carried)[0]

    def cosine_gradient(self, weights: Tensor, query: Tensor, boost: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The gradient of 1 - cos(output, query) in `weights`, and its L1 norm over all the graph's entries."""
        scale, columns = self._scale(weights), self._columns
        entries = scale.index_select(0, columns).requires_grad_()
        gathered = self._gathered(entries)
        state = self._forward(weights, boost, scale, gathered.detach())
        length, direction = state.output.norm().clamp(min=1e-12), query / query.norm().clamp(min=1e-12)
        slope = (state.output * (state.output @ direction) / length**2 - direction) / length
        by_row, by_sums = self._through_layers(state, slope)
        # The norm needs each entry's own gradient, and autograd has the one kernel that gives it without a copy of P.
        direct = torch.autograd.grad(gathered, entries, by_sums)[0] * entries.detach()
        carried = torch.zeros_like(scale).index_add_(0, columns, direct)
        gradient, by_degree = self._through_entries(weights, state, by_row, by_sums, carried)

        # An entry in a row two hops away acts only through that row's degree, and self-loops are fixed.
        size, counts = self._size, self._degrees - 1
        near = direct + by_degree[:size].repeat_interleave(counts[:size].long(), output_size=len(direct))
        return gradient, gradient.abs().sum() + near.abs().sum() + by_degree[size:].abs() @ counts[size:]

    def _pattern(self, matrix: sp.csr_array) -> tuple[Tensor, Tensor]:
        columns, starts = (torch.from_numpy(part).to(self.network.device) for part in (matrix.indices, matrix.indptr))
        return columns, starts[:-1]

    @cached_property
    def _transposed(self) -> tuple[Tensor, Tensor]:
        return self._pattern(self._edges.T.tocsr())

    def _scale(self, weights: Tensor) -> Tensor:
        weights, degrees = weights.detach() if self.fixed_degrees else weights, self._degrees.clone()
        degrees[: self._size].add_(torch.cat([weights[0].sum(0, keepdim=True), weights[1]]))
        return degrees.rsqrt()

    def _gathered(self, entries: Tensor) -> Tensor:
        return weighted_sums(self._projected, self._columns, self._starts, entries)

    def _forward(self, weights: Tensor, boost: Tensor | None, scale: Tensor, gathered: Tensor) -> _Pass:
        """`gathered` is the part of S that comes over the edges that stay."""
        layers, inner_scale, projected = self.network.layers, scale[: self._size, None], self._projected[: self._size]
        sent = inner_scale * projected
        sums = gathered + sent
        sums[0].add_(weights[0] @ sent[1:])
        sums[1:].addcmul_(weights[1, :, None], sent[0])
        first = inner_scale * sums
        own_row = boosted_row = torch.cat([scale[:1], weights[0] * scale[1 : self._size]]) * scale[0]
        if boost is not None:
            first[0].add_(boost @ projected[1:])
            boosted_row = torch.cat([own_row[:1], own_row[1:] + boost])
        hidden = layers.hidden(first)
        second = layers.message(boosted_row @ hidden, boosted_row.sum())
        return _Pass(scale, sent, sums, first, hidden, own_row, boosted_row, second, layers.output(second))

    def _through_layers(self, state: _Pass, slope: Tensor) -> tuple[Tensor, Tensor]:
        """The gradients in the target's row of the second layer, and in S."""
        layers = self.network.layers
        by_message = slope * self._derivative(state.second, layers.b2, layers.output_slope)
        by_hidden = layers.w2 @ by_message
        by_row = state.hidden @ by_hidden
        if layers.bias_first:
            by_row += layers.b2 @ by_message
        by_sums = self._derivative(state.first, layers.b1, layers.slope).mul_(by_hidden)
        return by_row, by_sums.mul_((state.boosted_row * state.scale[: self._size])[:, None])

    def _through_entries(
        self, weights: Tensor, state: _Pass, by_row: Tensor, by_sums: Tensor, carried: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The gradients in `weights` and in the degrees. `carried` is that in log s, by the edges that stay."""
        size, scale = self._size, state.scale
        to_target, from_target = state.sent[1:] @ by_sums[0], by_sums[1:] @ state.sent[0]
        direct = torch.stack([to_target + by_row[1:] * scale[1:size] * scale[0], from_target])
        if self.fixed_degrees:
            return direct, torch.zeros_like(scale)
        # The output is a sum of products, so each term counts once for each time that it has s_v as a factor.
        second = by_row * state.own_row
        carried[:size].add_(torch.linalg.vecdot(by_sums, state.sums + state.sent) + second)
        carried[1:size].addcmul_(weights[0], to_target)
        carried[0].add_(weights[1] @ from_target + second.sum())
        by_degree = carried.mul_(scale.square()).mul_(-0.5)
        direct[0].add_(by_degree[0])
        direct[1].add_(by_degree[1:size])
        return direct, by_degree

    def _derivative(self, aggregated: Tensor, bias: Tensor, slope: float) -> Tensor:
        """Of a layer's activation."""
        above = aggregated.sign().relu_() if self.network.layers.bias_first else (aggregated + bias).sign_().relu_()
        return above.mul_(1 - slope).add_(slope) if slope else above
