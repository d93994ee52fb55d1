"""A linear GCN's logits at one node after each possible flip, in closed form.

With d = degree + 1, s = 1/√d and P = XW, let S_v sum s_k P_k over v and its neighbours. The logits of t are
s_t Σ S_v / d_v, over t and its neighbours. Tables here are [classes, nodes], so that the long axis vectorises.
"""

from typing import NamedTuple

import numpy as np

from graphs.graph import Graph
from victims.networks.local_gcn import LocalGCN


class LinearModel(NamedTuple):
    """What all targets share."""

    graph: Graph
    weights: np.ndarray  # W, as [classes, features]
    projected: np.ndarray  # P
    sums: np.ndarray  # S

    @classmethod
    def of(cls, network: LocalGCN) -> "LinearModel":
        graph, layers = network.graph, network.layers
        weights = (layers.w1.double() @ layers.w2.double()).cpu().numpy()
        projected = graph.inputs @ weights
        sums = graph.looped() @ (projected / np.sqrt(graph.degrees + 1)[:, None])
        return cls(graph, weights.T.copy(), projected.T.copy(), sums.T.copy())


class LinearFlips:
    """One target, with the flips made so far."""

    def __init__(self, model: LinearModel, target: int) -> None:
        self.model, self.target, self.graph = model, target, model.graph
        self.neighbours = self.graph.neighbours(target)
        self.degrees = self.graph.degrees + 1.0
        self.sums, self.own = model.sums.copy(), model.projected[:, target].copy()
        # For each node, the sum of 1/d over the neighbours that it shares with the target.
        self.shared = self.graph.adjacency[self.neighbours].T @ (1 / self.degrees[self.neighbours])

    def logits(self) -> np.ndarray:
        closed = np.r_[self.target, self.neighbours]
        return self.sums[:, closed] @ (1 / self.degrees[closed]) / self.degrees[self.target] ** 0.5

    def own_weight(self) -> float:
        """[Â²]_tt: the share of the target's own features in its logits."""
        return (1 / self.degrees[np.r_[self.target, self.neighbours]]).sum() / self.degrees[self.target]

    def after_edge_flips(self) -> np.ndarray:
        """The logits after flipping the edge to each node. The target's own column means nothing."""
        logits = self._after(slice(None), +1)
        if len(self.neighbours):
            logits[:, self.neighbours] = self._after(self.neighbours, -1)
        return logits

    def flip_edge(self, partner: int) -> None:
        target, sign = self.target, -1 if partner in self.neighbours else 1
        others = self.neighbours[self.neighbours != partner]
        around = self.graph.neighbours(partner)
        around = around[around != target]
        ends = [target, partner]
        old, new = self.degrees[ends] ** -0.5, (self.degrees[ends] + sign) ** -0.5
        theirs = self.model.projected[:, partner]
        self.sums[:, np.r_[target, others]] += (new[0] - old[0]) * self.own[:, None]
        self.sums[:, np.r_[partner, around]] += (new[1] - old[1]) * theirs[:, None]
        linked = new if sign > 0 else old
        self.sums[:, target] += sign * linked[1] * theirs
        self.sums[:, partner] += sign * linked[0] * self.own
        self.shared[around] += sign * linked[1] ** 2
        self.degrees[ends] += sign
        self.neighbours = np.r_[others, partner] if sign > 0 else others

    def flip_feature(self, feature: int, sign: int) -> None:
        shift = sign * self.model.weights[:, feature]
        self.own += shift
        self.sums[:, np.r_[self.target, self.neighbours]] += shift[:, None] / self.degrees[self.target] ** 0.5

    def _after(self, partners: slice | np.ndarray, sign: int) -> np.ndarray:
        """Additions or removals. Each moves the logits by multiples of S_u, P_u and P_t."""
        old_degree, inverses = self.degrees[self.target], 1 / self.degrees[self.neighbours]
        degree = old_degree + sign
        scale, rescaled = degree**-0.5, degree**-0.5 - old_degree**-0.5
        old, new = 1 / np.sqrt(self.degrees[partners]), 1 / np.sqrt(self.degrees[partners] + sign)
        linked = new if sign > 0 else old  # the partner's s while it is a neighbour
        row = sign * linked**2  # the weight with which its S joins or leaves the sum

        of_partner = (new - old) * (self.shared[partners] + (row if sign > 0 else 0)) + sign * linked / degree
        of_own = rescaled * (inverses.sum() + 1 / degree) + row * (scale if sign > 0 else rescaled)
        common = self.sums[:, self.neighbours] @ inverses + self.sums[:, self.target] / degree
        logits = self.sums[:, partners] * (scale * row)
        logits += self.model.projected[:, partners] * (scale * of_partner)
        logits += np.outer(scale * self.own, of_own)
        logits += scale * common[:, None]
        return logits
