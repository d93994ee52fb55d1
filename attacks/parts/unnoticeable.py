"""Nettack's two tests that a flip goes unnoticed (Zügner, Akbarnejad and Günnemann 2018)."""

import numpy as np
import scipy.sparse as sp

LEAST_DEGREE = 2  # where the power law starts
CUTOFF = 0.004


class DegreeTest:
    """Could the degrees before and after come from one power law? A sample is its count and its sum of logarithms."""

    def __init__(self, degrees: np.ndarray) -> None:
        self.degrees, self.clean = degrees, _sample(degrees).sum(1)

    def passes(self, degrees: np.ndarray, target: int, neighbours: np.ndarray) -> np.ndarray:
        """Whether the edge from `target` to each node may be flipped, in a graph that now has `degrees`."""
        changed = np.flatnonzero(degrees != self.degrees)
        now = self.clean + (_sample(degrees[changed]) - _sample(self.degrees[changed])).sum(1)

        # The verdict depends only on the partner's degree and on the kind of flip, so each is judged once.
        levels, signs = np.arange(degrees.max() + 1), np.array([[1], [-1]])
        own = _sample(degrees[target] + signs) - _sample(degrees[target] + 0 * signs)
        clean = self.clean[:, None, None]
        after = now[:, None, None] + own + _sample(levels + signs) - _sample(levels[None])
        adds, removes = 2 * (_likelihood(clean) + _likelihood(after) - _likelihood(clean + after)) < CUTOFF
        passes = adds[degrees]
        passes[neighbours] = removes[degrees[neighbours]]
        return passes


def _sample(degrees: np.ndarray) -> np.ndarray:
    counted = degrees >= LEAST_DEGREE
    return np.array([counted, np.log(np.where(counted, degrees, 1))])


def _likelihood(sample: np.ndarray) -> np.ndarray:
    count, logs = sample
    exponent = 1 + count / np.maximum(logs - count * np.log(LEAST_DEGREE - 0.5), 1e-12)  # an empty sample scores 0
    return count * (np.log(np.maximum(exponent, 1)) + exponent * np.log(LEAST_DEGREE)) - (exponent + 1) * logs


class CooccurrenceTest:
    """Is a new feature usually seen beside those that the node has?"""

    def __init__(self, features: sp.csr_array) -> None:
        self.features, self.holders = features, features.T.tocsr()

    def passes(self, present: np.ndarray) -> np.ndarray:
        """Whether each feature may be added to a node that has the features `present` in the clean graph."""
        rows, linked = (self.holders[present] @ self.features).nonzero()
        distinct = linked != present[rows]
        rows, linked = rows[distinct], linked[distinct]
        shares = 1 / (np.bincount(rows, minlength=len(present)) + 1e-8)
        return np.bincount(linked, shares[rows], self.features.shape[1]) > shares.sum() / 2
