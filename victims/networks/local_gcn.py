"""Exact outputs of a two-layer GCN under edits, from the target's surroundings alone.

With s = 1/√(degree + 1) and P = XW₁, the first layer at v is s_v S_v, where S_v sums s_k P_k over v and its
neighbours. Flips change s only at their ends, so each S_v needs one correcting term for each end.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from graphs.edits import PAD, Edits
from graphs.graph import Graph
from victims.networks.layers import Layers
from victims.networks.network import Changes, Network
from victims.networks.topology import Flips, Topology, take
from victims.sparse import SparseMatrix, weighted_sums


class LocalGCN(Network):
    def __init__(self, layers: Layers, graph: Graph) -> None:
        self.layers, self.graph, self.device = layers, graph, layers.w1.device
        self.scale = torch.tensor(graph.degrees + 1.0, device=self.device).rsqrt().float()
        scale, looped = self.scale[:, None], SparseMatrix(graph.looped(), self.device)
        self.projected = layers.project(graph)
        self.first_sums = looped @ (scale * self.projected)
        self.messages = scale * layers.message(layers.hidden(scale * self.first_sums))
        self.second_sums = looped @ self.messages
        self.clean = layers.output(scale * self.second_sums)

    @cached_property
    def topology(self) -> Topology:
        return Topology(self.graph, self.device)

    def plain(self, graph: Graph) -> Tensor:
        return self.layers.through_pyg(graph)

    def at_target(self, edits: Edits) -> Tensor:
        ends = 1 + edits.partners.shape[1]
        costs = (self.graph.degrees[edits.targets] + ends) * (self.projected.shape[1] + 4 * ends)
        return torch.cat([self._at_target(edits[span]) for span in self.spans(costs)])

    def changes(self, edits: Edits) -> Iterator[Changes]:
        ends = np.hstack([edits.targets[:, None], edits.partners])
        costs = (self._reach[ends] * (ends != PAD)).sum(1).clip(max=self.graph.num_nodes)
        for span in self.spans(costs * self.clean.shape[1]):
            yield Changes(span, *self._changes(edits[span]))

    @cached_property
    def _reach(self) -> np.ndarray:
        """A bound on the number of nodes within two hops."""
        return self.graph.looped() @ (self.graph.degrees + 1)

    def _at_target(self, edits: Edits) -> Tensor:
        flips = self.topology.flips(edits)
        count, width = flips.ends.shape
        # The rows are the target's clean neighbourhood, then its partners; those that are not linked weigh 0.
        old = self.topology.around(flips.ends[:, 0])
        every_set = torch.arange(count, device=self.device, dtype=torch.int32)
        sets = torch.cat([old.owners, every_set.repeat_interleave(width - 1)])
        nodes = torch.cat([old.members, flips.ends[:, 1:].reshape(-1)])
        hidden, weights, signs = self._hidden(edits, flips, sets, nodes)
        weights *= torch.cat([signs[: len(old.members)] == 0, flips.signs[:, 1:].reshape(-1) > 0])

        rows = torch.arange(len(nodes), device=self.device, dtype=torch.int32)
        starts = torch.cat([old.starts, len(old.members) + every_set * (width - 1)])
        summed = weighted_sums(hidden, rows, starts, weights)
        mass = weights.new_zeros(count, 1).index_add_(0, sets, weights[:, None]) if self.layers.bias_first else 1
        messages = self.layers.message(summed[:count] + summed[count:], mass)
        return self.layers.output(messages * flips.degrees[:, :1].rsqrt())

    def _hidden(self, edits: Edits, flips: Flips, sets: Tensor, nodes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each of `nodes` under its set: the hidden state, the new s and the sign of its flip."""
        new_scale = flips.degrees.rsqrt()
        rescaled = new_scale - take(self.scale, flips.ends)
        ends = flips.ends.index_select(0, sets)
        linked = self.topology.linked(nodes, ends)
        terms = rescaled.index_select(0, sets).mul_(linked)

        # The flipped edges themselves: the target gains or loses each partner, and each partner the target.
        rows, columns = (ends == nodes[:, None]).nonzero(as_tuple=True)
        their_sets = sets.index_select(0, rows)
        places = their_sets * ends.shape[1] + columns
        signs = terms.new_zeros(len(nodes)).index_add_(0, rows, take(flips.signs.view(-1), places))
        scale = take(self.scale, nodes).index_add_(0, rows, take(rescaled.view(-1), places))
        target_scale = take(new_scale[:, 0], sets)
        terms[:, 0].addcmul_(signs, target_scale)
        at_target = columns == 0
        terms.index_add_(0, rows[at_target], (flips.signs * new_scale).index_select(0, their_sets[at_target]))

        sums = weighted_sums(self.projected, ends, None, terms).add_(self.first_sums.index_select(0, nodes))
        if edits.features.shape[1]:
            shift = feature_shift(self.graph, self.layers, edits).index_select(0, sets)
            sums.addcmul_(shift, ((linked[:, 0] + signs) * target_scale)[:, None])
        return self.layers.hidden(sums.mul_(scale[:, None])), scale, signs

    def _changes(self, edits: Edits) -> tuple[Tensor, Tensor, Tensor]:
        flips, size = self.topology.flips(edits), self.graph.num_nodes
        # A pair of a set and a node is one integer key, so that sorting groups them.
        end_keys = torch.arange(len(edits), device=self.device)[:, None] * size + flips.ends
        near = self.topology.around(flips.ends.view(-1))
        keys = (near.owners.long() // flips.ends.shape[1] * size + near.members).unique()
        sets, nodes = keys // size, (keys % size).int()
        hidden, scale, _ = self._hidden(edits, flips, sets, nodes)
        messages = self.layers.message(hidden).mul_(scale[:, None])

        # Each changed message reaches its node's clean neighbourhood.
        far = self.topology.around(nodes)
        far_keys, order = (take(sets, far.owners) * size + far.members).sort(stable=True)
        far_keys, counts = far_keys.unique_consecutive(return_counts=True)
        far_nodes, senders = far_keys % size, take(far.owners, order).long()
        shifts = messages - self.messages.index_select(0, nodes)
        sums = weighted_sums(shifts, senders, counts.cumsum(0) - counts, scale.new_ones(len(senders)))
        sums += self.second_sums.index_select(0, far_nodes)

        # The flipped edges carry a whole message each way.
        sent = messages[torch.searchsorted(keys, end_keys)]
        received = flips.signs[..., None] * sent[:, :1]
        received[:, 0] = (flips.signs[..., None] * sent).sum(1)
        places = torch.searchsorted(far_keys, end_keys).view(-1)
        sums.index_add_(0, places, received.flatten(0, 1))
        rescaled = flips.degrees.rsqrt() - take(self.scale, flips.ends)
        far_scale = take(self.scale, far_nodes).index_add_(0, places, rescaled.view(-1))
        return far_keys // size, far_nodes, self.layers.output(sums.mul_(far_scale[:, None]))


def feature_signs(graph: Graph, edits: Edits) -> np.ndarray:
    """+1 where an edit switches a feature on, -1 where it switches one off, and 0 for padding."""
    used = edits.features != PAD
    signs = np.zeros(used.shape, dtype=np.float32)
    if used.any():
        signs[used] = 1 - 2 * graph.inputs[edits.targets[used.nonzero()[0]], edits.features[used]]
    return signs


def feature_shift(graph: Graph, layers: Layers, edits: Edits) -> Tensor:
    """How each set's feature flips change the target's row of P."""
    signs = torch.from_numpy(feature_signs(graph, edits)).to(layers.w1.device)
    return weighted_sums(layers.w1, torch.tensor(edits.features.clip(min=0), device=signs.device), None, signs)
