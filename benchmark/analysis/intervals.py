"""Intervals for a mean over seeds and targets, whether or not the seeds share their targets."""

from dataclasses import dataclass, replace
from math import nan, sqrt
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtrit

ALPHA = 0.05


@dataclass(frozen=True)
class Estimate:
    """A mean, and three views of its variance."""

    mean: float
    seed_variance: float  # from the spread of the seeds' means
    seed_freedom: int  # its degrees of freedom
    shared_variance: float  # from targets that recur across seeds, which that spread cannot show
    target_variance: float  # from the spread of the targets alone: a floor, as few seeds can agree by luck
    targets: int

    @classmethod
    def of(cls, scores: np.ndarray, seeds: np.ndarray, targets: np.ndarray) -> Self:
        """From rows' scores, where NaN is no row. `seeds` and `targets` are codes that count from 0."""
        present = ~np.isnan(scores)
        scores, seeds, targets = scores[present], seeds[present], targets[present]
        if not len(scores):
            return cls(nan, nan, 0, nan, nan, 0)
        mean = float(scores.mean())
        shares = (scores - mean) / len(scores)
        seed_sizes = np.bincount(seeds)
        num_seeds, num_targets = np.count_nonzero(seed_sizes), np.count_nonzero(np.bincount(targets))
        by_seed, by_target = np.bincount(seeds, shares), np.bincount(targets, shares)

        within_seed = shares - by_seed[seeds] / seed_sizes[seeds]
        recurring = np.bincount(targets, within_seed)
        covariance = max(recurring @ recurring - within_seed @ within_seed, 0)
        return cls(
            mean,
            seed_variance=float(by_seed @ by_seed) * _unbiased(num_seeds),
            seed_freedom=int(num_seeds) - 1,
            shared_variance=covariance * _unbiased(num_seeds) * _unbiased(num_targets),
            target_variance=float(by_target @ by_target) * _unbiased(num_targets),
            targets=int(num_targets),
        )

    @classmethod
    def of_difference(cls, first: np.ndarray, second: np.ndarray, seeds: np.ndarray, targets: np.ndarray) -> Self:
        """`first` minus `second`, on the rows that both have."""
        estimate = cls.of(first - second, seeds, targets)
        # One imagined target won by each side, so that a handful that all agree is not taken for certainty.
        return replace(estimate, target_variance=estimate.target_variance + 2 / max(estimate.targets, 1) ** 2)

    def half_width(self, alpha: float = ALPHA) -> float:
        """Each variance takes the t quantile of its own degrees of freedom. NaN with under two targets."""
        if self.targets < 2:
            return nan
        t_seeds = stdtrit(self.seed_freedom, 1 - alpha / 2) if self.seed_freedom else 0
        t_targets = stdtrit(self.targets - 1, 1 - alpha / 2)
        both = t_seeds**2 * self.seed_variance + t_targets**2 * self.shared_variance
        return sqrt(max(both, t_targets**2 * self.target_variance))

    def interval(self) -> tuple[float, float]:
        half = self.half_width()
        return self.mean - half, self.mean + half

    def rate_interval(self) -> tuple[float, float]:
        """Wilson's interval, for the number of independent trials that would be as precise."""
        rate, half = self.mean, self.half_width()
        if np.isnan(half):
            return nan, nan
        # z² over that number. With no variation to go by, each distinct target is one trial.
        pull = half**2 / (rate * (1 - rate)) if half else ndtri(1 - ALPHA / 2) ** 2 / self.targets
        reach = sqrt(pull * rate * (1 - rate) + pull**2 / 4)
        low, high = ((rate + pull / 2 + side * reach) / (1 + pull) for side in (-1, 1))
        return float(np.clip(low, 0, rate)), float(np.clip(high, rate, 1))


def _unbiased(count: int | np.integer) -> float:
    return float(count / (count - 1)) if count > 1 else 0.0
