"""A label-free sketch of what a GCN reads at the target: its row of Â²X, in a few leading components."""

import numpy as np

from attacks.contract.view import View
from graphs.edits import PAD, Edits
from graphs.graph import Graph
from victims.networks.local_gcn import feature_signs

_RANK = 48
_HOPS = 3
_POWER_STEPS = 4


class Sketch:
    """The directions along which the smoothed features vary most, as trained weights mostly lie in their span.

    Each direction is scaled by its singular value, so that a standard normal is a fair prior for weights.
    """

    def __init__(self, graph: Graph, rng: np.random.Generator) -> None:
        propagation, self.scale = graph.normalised(), (graph.degrees[:, None] + 1).astype(np.float32) ** -0.5

        def smoothed(columns: np.ndarray) -> np.ndarray:
            for _ in range(_HOPS):
                columns = propagation @ columns
            return columns

        basis = rng.standard_normal((graph.inputs.shape[1], _RANK), dtype=np.float32)
        for _ in range(_POWER_STEPS):
            # Smoothing makes a row grow with the root of its degree, which says nothing of its class.
            rows = self.scale * smoothed(graph.inputs @ basis)
            products = graph.inputs.T @ smoothed(self.scale * (rows - rows.mean(0)))
            basis, variances, _ = np.linalg.svd(products, full_matrices=False)
        basis *= np.sqrt(variances / (variances[0] or 1))
        own = graph.inputs @ basis
        sums = graph.looped() @ (self.scale * own)
        unit = np.linalg.norm(self.scale * sums) / graph.num_nodes**0.5 or 1
        self.basis, self.own, self.sums = basis / unit, own / unit, sums / unit
        self.clean = propagation @ (self.scale * self.sums)
        self.pull = np.linalg.norm(self.sums, axis=1) / (graph.degrees + 2)  # how hard a node tugs at a new neighbour


class Flips:
    """Some of a target's flips, numbered from 0, and its row under any set of them. `PAD` flips nothing.

    The row is a function of a few sums over the target's neighbours, to which each flip adds one line of `terms`.
    It is exact unless a partner is linked to another partner or to a neighbour of the target.
    """

    def __init__(self, view: View, partners: np.ndarray) -> None:
        sketch: Sketch = view.prepared
        self.view, self.own, self.count = view, sketch.own[view.target], len(partners) + len(view.features)
        self._numbers = np.r_[
            np.searchsorted(view.partners, partners), len(view.partners) + np.arange(len(view.features)), PAD
        ]
        neighbours, width = view.graph.neighbours(view.target), len(self.own)

        def as_neighbours(nodes: np.ndarray, linked: np.ndarray) -> np.ndarray:
            old = sketch.scale[nodes]
            new = np.where(linked, old, (old**-2 + 1) ** -0.5)
            beyond = sketch.sums[nodes] + (new - old) * sketch.own[nodes]
            beyond[linked[:, 0]] -= sketch.scale[view.target] * self.own
            return np.hstack([new**2 * beyond, new * sketch.own[nodes], 0 * beyond, new**2, np.ones_like(new)])

        self.base = as_neighbours(neighbours, np.ones((len(neighbours), 1), bool)).sum(0)
        self.terms = np.zeros((self.count + 1, len(self.base)), np.float32)
        linked = np.isin(partners, neighbours)
        self.terms[: len(partners)] = as_neighbours(partners, linked[:, None])
        self.terms[: len(partners)][linked] *= -1
        signs = feature_signs(view.graph, view.edits((), view.features)).T
        self.terms[len(partners) : -1, 2 * width : -2] = signs * sketch.basis[view.features]

    def edits(self, sets: np.ndarray) -> Edits:
        return self.view.numbered(self._numbers[sets])

    def totals(self, sets: np.ndarray) -> np.ndarray:
        return self.base + self.terms[sets].sum(-2)

    def rows(self, totals: np.ndarray) -> np.ndarray:
        width, scale = len(self.own), self.scale(totals)
        second_hop, first_hop, switched = (totals[:, part * width : (part + 1) * width] for part in range(3))
        echo = scale * (totals[:, -2:-1] + scale**2)  # the target's own features come back from every neighbour
        return scale * (second_hop + scale**2 * first_hop + echo * (self.own + switched))

    def scale(self, totals: np.ndarray) -> np.ndarray:
        """1/√(degree + 1) of the target, as a column."""
        return (totals[:, -1:] + 1) ** -0.5
