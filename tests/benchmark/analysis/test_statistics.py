"""Simulations in which the truth is known."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from benchmark.analysis.contest import Contest
from benchmark.analysis.intervals import Estimate

DESIGNS = pytest.mark.parametrize("shared", [False, True], ids=["own targets", "shared targets"])


def design(num_seeds, shared, num_targets=50):
    rows = np.arange(num_seeds * num_targets)
    return rows // num_targets, rows % num_targets if shared else rows


def successes(rng, strengths, seeds, targets):
    """A line for each attacker. Targets vary in difficulty, and each attacker has good and bad seeds."""
    luck = 0.5 * rng.normal(size=(len(strengths), seeds.max() + 1))[:, seeds]
    odds = np.array(strengths)[:, None] + luck + 1.5 * rng.normal(size=len(targets))[targets]
    return (rng.random(odds.shape) < expit(odds)).astype(float)


def true_rate(strength):
    return expit(strength + np.hypot(0.5, 1.5) * stats.norm.ppf(np.linspace(0, 1, 10_001)[1:-1])).mean()


def standings(scores, seeds, targets):
    count = len(scores)
    contest = Contest(
        np.arange(count).repeat(len(seeds)), np.tile(seeds, count), np.tile(targets, count), scores.ravel()
    )
    return contest.standings(np.zeros(count))


@DESIGNS
@pytest.mark.parametrize(("num_seeds", "most"), [(2, 0.995), (3, 0.985), (5, 0.98), (10, 0.97)])
def test_intervals_cover_the_truth(shared, num_seeds, most):
    rng = np.random.default_rng(0)
    seeds, targets = design(num_seeds, shared)
    truths = np.array([true_rate(2), true_rate(2) - true_rate(0), 100])
    intervals = []
    for _ in range(1000):
        strong, weak = successes(rng, [2, 0], seeds, targets)
        effects = rng.normal(size=(3, len(seeds)))
        demotion = (100 + 10 * effects[0, seeds] + 40 * effects[1, targets] + 20 * effects[2]).round()
        intervals.append(
            [
                Estimate.of(strong, seeds, targets).rate_interval(),
                Estimate.of_difference(strong, weak, seeds, targets).interval(),
                Estimate.of(demotion, seeds, targets).interval(),
            ]
        )
    low, high = np.moveaxis(intervals, 2, 0)
    coverage = ((low <= truths) & (truths <= high)).mean(0)
    assert coverage.min() >= 0.93
    assert coverage.max() <= most


@DESIGNS
@pytest.mark.parametrize("num_seeds", [2, 3, 5])
@pytest.mark.parametrize("attackers", [2, 6])
def test_equal_attackers_are_rarely_separated(shared, num_seeds, attackers):
    rng = np.random.default_rng(1)
    seeds, targets = design(num_seeds, shared)
    runs = [standings(successes(rng, [0] * attackers, seeds, targets), seeds, targets) for _ in range(400)]
    assert np.mean(["behind" in run for run in runs]) <= 0.07


@DESIGNS
def test_a_clear_gap_is_found_with_three_seeds(shared):
    rng = np.random.default_rng(2)
    seeds, targets = design(3, shared)
    runs = [standings(successes(rng, [2, 2, 1, 0, -2], seeds, targets), seeds, targets) for _ in range(100)]
    assert np.mean([run[-1] == "behind" for run in runs]) >= 0.95


def test_one_seed_gives_the_t_interval_over_targets():
    scores = np.random.default_rng(3).integers(0, 90, 50).astype(float)
    expected = stats.ttest_1samp(scores, 0).confidence_interval()
    assert Estimate.of(scores, *design(1, False)).interval() == pytest.approx(expected)


def test_seeds_that_repeat_each_other_add_no_precision():
    scores = np.random.default_rng(4).integers(0, 90, 50).astype(float)
    once, repeated = Estimate.of(scores, *design(1, True)), Estimate.of(np.tile(scores, 5), *design(5, True))
    assert repeated.interval() == pytest.approx(once.interval())


@pytest.mark.parametrize("num_seeds", [1, 2, 3])
@pytest.mark.parametrize("rate", [0, 1])
def test_none_or_all_gives_wilsons_interval(num_seeds, rate):
    trials = 50 * num_seeds
    expected = stats.binomtest(rate * trials, trials).proportion_ci(method="wilson")
    estimate = Estimate.of(np.full(trials, float(rate)), *design(num_seeds, False))
    assert estimate.rate_interval() == pytest.approx(expected)


def test_three_targets_that_agree_prove_nothing():
    assert standings(np.array([[1.0] * 3, [0.0] * 3]), *design(1, False, 3)) == ["best", "tied"]
    assert standings(np.array([[1.0] * 30, [0.0] * 30]), *design(1, False, 30)) == ["best", "behind"]
