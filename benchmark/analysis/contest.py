"""The attackers of one setting, compared on the targets that they share."""

from dataclasses import replace
from functools import cached_property
from math import comb

import numpy as np
import pandas as pd

from benchmark.analysis.intervals import ALPHA, Estimate


class Contest:
    """Scores as a table: a row for each entry, a column for each (seed, target), NaN where one is missing."""

    def __init__(self, entries: np.ndarray, seeds: np.ndarray, targets: np.ndarray, scores: np.ndarray) -> None:
        """From result rows. `entries` are codes that count from 0."""
        seeds, targets = pd.factorize(seeds)[0], pd.factorize(targets)[0]
        stride = targets.max() + 1
        columns, pairs = pd.factorize(seeds * stride + targets)
        self.seeds, self.targets = np.divmod(pairs, stride)
        self.scores = np.full((entries.max() + 1, len(pairs)), np.nan)
        self.scores[entries, columns] = scores
        self.present = ~np.isnan(self.scores)
        # [i, j] is i's total over the columns that j has too. Scores are whole, so ties are exact.
        self.totals = np.nan_to_num(self.scores) @ self.present.T

    def estimate(self, entry: int) -> Estimate:
        return Estimate.of(self.scores[entry], self.seeds, self.targets)

    def difference(self, first: int, second: int) -> Estimate:
        return Estimate.of_difference(self.scores[first], self.scores[second], self.seeds, self.targets)

    @cached_property
    def ranks(self) -> np.ndarray:
        """1 for the entry that outscores every other; equals share their places."""
        means = np.nanmean(self.scores, axis=1)  # all there is to go by for two that share no target
        leads = np.where(self.present @ self.present.T, self.totals - self.totals.T, means[:, None] - means)
        return (len(means) + 1 - np.sign(leads).sum(1)) / 2

    def shares_of(self, reference: int) -> np.ndarray:
        """Each entry's score as a share of `reference`'s, or NaN where that is not positive."""
        return self.totals[:, reference] / np.where(self.totals[reference] > 0, self.totals[reference], np.nan)

    def standings(self, groups: np.ndarray) -> list[str]:
        """`best` in its group, `tied` if not distinguishable from that best, and otherwise `behind`."""
        standings = []
        for entry, group in enumerate(groups):
            rivals = np.flatnonzero(groups == group)
            best = rivals[self.ranks[rivals].argmin()]
            if self.ranks[entry] == self.ranks[best]:
                standings.append("best")
            else:
                standings.append("behind" if self._beats(best, entry) else "tied")
        return standings

    def _beats(self, first: int, second: int) -> bool:
        gap = self.difference(first, second)
        if gap.seed_freedom:
            # One pair has few seeds to judge by, so it borrows from the rest, but never a smaller variance.
            variance, freedom = self._interaction
            pooled = 2 * variance / (gap.seed_freedom + 1)
            gap = replace(gap, seed_variance=max(gap.seed_variance, pooled), seed_freedom=freedom)
        # The best was picked after looking, so the correction counts every pair.
        return gap.mean > gap.half_width(ALPHA / comb(len(self.scores), 2))

    @cached_property
    def _interaction(self) -> tuple[float, int]:
        """The entry-by-seed mean square of a two-way analysis of variance, and its degrees of freedom."""
        in_seed = np.eye(self.seeds.max() + 1)[self.seeds]
        counts = self.present @ in_seed
        means = np.nan_to_num(self.scores) @ in_seed / np.where(counts, counts, np.nan)
        means -= np.nanmean(means, axis=0)
        means -= np.nanmean(means, axis=1, keepdims=True)
        freedom = max(int(np.count_nonzero(counts)) - sum(counts.shape) + 1, 1)
        return np.nansum(means**2) / freedom, freedom
