"""Bayesian linear regression on sets of flips, sampled by pathwise conditioning (Wilson et al., 2020)."""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import cho_factor, cho_solve

_MEMORY = 400  # the latest observations; it bounds the cost of a round however many queries there are


class Belief:
    """The outputs under a set are `row @ weights + scale * quirks[set].sum()`, plus noise.

    Weights are shared by all flips and have a standard normal prior. A quirk is the part of one flip's effect
    that its row does not explain, with a prior deviation of `spreads`. The last flip is the padding.
    """

    def __init__(self, spreads: np.ndarray, noise: float) -> None:
        self.spreads, self.noise = spreads.astype(np.float32), noise
        self._batches: list[tuple[np.ndarray, ...]] = []

    def observe(self, sets: np.ndarray, rows: np.ndarray, scales: np.ndarray, outputs: np.ndarray) -> None:
        self._batches.append((sets % len(self.spreads), rows, scales * self.spreads[sets], outputs))

    def sample(self, rng: np.random.Generator, columns: np.ndarray, boldness: float) -> tuple[np.ndarray, np.ndarray]:
        """A row of weights and a row of quirks for each output in `columns`. Boldness 0 gives the posterior mean."""
        sets, rows, loads, outputs = (np.vstack(part)[-_MEMORY:] for part in zip(*self._batches, strict=True))
        starts = np.arange(len(sets) + 1) * sets.shape[1]
        members = sp.csr_array((loads.ravel(), sets.ravel(), starts), shape=(len(sets), len(self.spreads)))
        rows = rows.astype(float)
        kernel = rows @ rows.T + (members @ members.T).toarray() + self.noise**2 * np.eye(len(rows))
        factor = cho_factor(kernel, check_finite=False)
        # The prior's overall size is the one that makes the observations likeliest.
        size = boldness * float(np.mean(outputs * cho_solve(factor, outputs, check_finite=False))) ** 0.5
        weights = size * rng.standard_normal((rows.shape[1], len(columns)))
        quirks = size * rng.standard_normal((len(self.spreads), len(columns)), dtype=np.float32)
        gaps = cho_solve(factor, outputs[:, columns] - rows @ weights - members @ quirks, check_finite=False)
        quirks += members.T @ gaps.astype(np.float32)
        return (weights + rows.T @ gaps).T.astype(np.float32), quirks.T * self.spreads
