"""A label-free sketch of what a graph network reads at the target, in a few leading components."""

import numpy as np

from attacks.contract.view import View
from graphs.edits import PAD, Edits
from graphs.graph import Graph
from victims.networks.local_gcn import feature_signs

_RANK, _HOPS, _POWER_STEPS = 48, 3, 4
_VOTE_RANK, _VOTE_WEIGHT = 16, 0.5
_SHORTLIST = 2048  # of edges to add, and of features


class Sketch:
    """The graph's features, projected so that a standard normal is a fair prior for a victim's weights on them."""

    def __init__(self, graph: Graph, rng: np.random.Generator) -> None:
        self.scale = (graph.degrees[:, None] + 1).astype(np.float32) ** -0.5
        basis = _components(graph, self.scale, rng)
        own = graph.inputs @ basis
        sums = graph.looped() @ (self.scale * own)
        size = _typical_length(self.scale * sums)
        self.basis, self.own, self.sums = basis / size, own / size, sums / size
        self.clean = graph.normalised() @ (self.scale * self.sums)
        # A GCN discounts a neighbour for its degree. Where neighbours are averaged, a high degree adds confidence.
        votes = unit_rows(self.clean[:, :_VOTE_RANK]) * -np.log(self.scale)
        self.votes = _VOTE_WEIGHT * votes / _typical_length(votes)
        # Those that would move a target most come first.
        self.nodes_by_pull = np.argsort(-np.linalg.norm(sums, axis=1) / (graph.degrees + 2), kind="stable")
        self.features_by_pull = np.argsort(-np.linalg.norm(basis, axis=1), kind="stable")


class Flips:
    """A shortlist of a target's flips, numbered from 0, and the sketch under any set of them. `PAD` flips nothing.

    The sketch is a function of a few totals over the target's neighbours, to which each flip adds its row of `terms`.
    """

    def __init__(self, view: View, permitted: np.ndarray) -> None:
        self.view, self.sketch = view, view.prepared
        neighbours = view.graph.neighbours(view.target)
        partners, linked = _shortlist(permitted, neighbours, self.sketch.nodes_by_pull)
        features, _ = _shortlist(view.features, view.graph.inputs[[view.target]].indices, self.sketch.features_by_pull)
        self.count, self.width = len(partners) + len(features), self.sketch.own.shape[1]
        self._numbers = np.r_[np.searchsorted(view.partners, partners), len(view.partners) + features, PAD]

        self.base = self._as_neighbours(neighbours, np.ones(len(neighbours), bool)).sum(0)
        self.terms = np.zeros((self.count + 1, len(self.base)), np.float32)
        self.terms[: len(partners)] = np.where(linked, -1, 1)[:, None] * self._as_neighbours(partners, linked)
        signs = feature_signs(view.graph, view.edits((), features)).T
        self.terms[len(partners) : -1, : self.width] = signs * self.sketch.basis[features]

    def edits(self, sets: np.ndarray) -> Edits:
        return self.view.numbered(self._numbers[sets])

    def totals(self, sets: np.ndarray) -> np.ndarray:
        return self.base + self.terms[sets].sum(-2)

    def scale(self, totals: np.ndarray) -> np.ndarray:
        """1/√(degree + 1) of the target, as a column."""
        return (totals[:, -1:] + 1) ** -0.5

    def rows(self, totals: np.ndarray) -> np.ndarray:
        """The target's row of Â²X. Exact unless a partner is linked to another, or to a neighbour of the target."""
        switched, first_hop, second_hop = (totals[:, part * self.width : (part + 1) * self.width] for part in range(3))
        scale = self.scale(totals)
        echo = scale * (totals[:, -2:-1] + scale**2)  # the target's own features come back from every neighbour
        return scale * (second_hop + scale**2 * first_hop + echo * (self.sketch.own[self.view.target] + switched))

    def votes(self, totals: np.ndarray) -> np.ndarray:
        """The mean vote of the target and its neighbours."""
        return (totals[:, 3 * self.width : -2] + self.sketch.votes[self.view.target]) * self.scale(totals) ** 2

    def _as_neighbours(self, nodes: np.ndarray, linked: np.ndarray) -> np.ndarray:
        """What each node adds to the totals while it is the target's neighbour, as the `linked` ones already are."""
        sketch, target = self.sketch, self.view.target
        own, old = sketch.own[nodes], sketch.scale[nodes]
        new = np.where(linked[:, None], old, (old**-2 + 1) ** -0.5)
        beyond = sketch.sums[nodes] + (new - old) * own
        beyond[linked] -= sketch.scale[target] * sketch.own[target]
        return np.hstack([0 * own, new * own, new**2 * beyond, sketch.votes[nodes], new**2, np.ones_like(new)])


def unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-12)


def _components(graph: Graph, scale: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The smoothed features' principal axes, each as long as its deviation. Trained weights lie mostly along them."""
    propagation = graph.normalised()

    def smoothed(columns: np.ndarray) -> np.ndarray:
        for _ in range(_HOPS):
            columns = propagation @ columns
        return columns

    basis = rng.standard_normal((graph.inputs.shape[1], _RANK), dtype=np.float32)
    for _ in range(_POWER_STEPS):
        # Smoothing makes a row grow with the root of its degree, which says nothing of its class.
        rows = scale * smoothed(graph.inputs @ basis)
        products = graph.inputs.T @ smoothed(scale * (rows - rows.mean(0)))
        basis, variances, _ = np.linalg.svd(products, full_matrices=False)
    return basis * np.sqrt(variances / (variances[0] or 1))


def _typical_length(rows: np.ndarray) -> float:
    return float(np.linalg.norm(rows)) / len(rows) ** 0.5 or 1.0


def _shortlist(permitted: np.ndarray, present: np.ndarray, by_pull: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The permitted ids that are present or pull hardest, and which of them are present."""
    ids = np.union1d(present[np.isin(present, permitted)], by_pull[np.isin(by_pull, permitted)][:_SHORTLIST])
    return ids, np.isin(ids, present)
