from typing import get_args

import numpy as np
import pytest
from scipy.stats import chisquare

from attacks.contract.testing import CPU, _bench
from attacks.dfda import DFDA, Optimiser
from attacks.random import Random
from victims.tasks.classification import Classification
from victims.tasks.retrieval import Retrieval


@pytest.fixture
def bench():
    return _bench(Classification(), CPU)


@pytest.mark.parametrize("optimiser", get_args(Optimiser))
def test_every_optimiser_spends_equal_queries_and_returns_its_best(optimiser, bench):
    attempts = bench.run(DFDA(iterations=7, optimiser=optimiser), [3, 9], 3)
    assert attempts.queries.tolist() == [3 * 7 + 1] * 2 and attempts.edits.sizes.tolist() == [3, 3]
    answers = zip(bench.victim.clean_answers(np.array([3, 9])), bench.victim.answers(attempts.edits), strict=True)
    for (clean, after), trace in zip(answers, attempts.traces, strict=True):
        first, second = np.argsort(-clean)[:2]
        assert len(trace) == 7 and after[first] - after[second] == pytest.approx(min(trace), abs=1e-5)


def test_pointers_reach_every_node_evenly(bench):
    asked = []

    class Watched(DFDA):
        def to_edits(self, view, vectors):
            asked.append(super().to_edits(view, vectors))
            return asked[-1]

    bench.run(Watched(optimiser="RandomSearch", iterations=200), [50], 4)
    counts = np.bincount(np.concatenate([edits.partners.ravel() for edits in asked]), minlength=120)
    assert counts[50] == 0 and np.delete(counts, 50).min() > 0 and chisquare(np.delete(counts, 50)).pvalue > 0.01


def test_the_search_beats_chance(bench):
    targets = bench.parts.test_targets[:6]
    found, drawn = (bench.victim.loss(bench.run(a, targets, 2).edits).mean() for a in (DFDA(iterations=20), Random()))
    assert found < drawn


def test_parts_can_be_exchanged(bench):
    class Kind(DFDA):
        def loss(self, view, clean):
            return lambda answers: -answers[:, clean.argmax()]

    class Low(DFDA):
        def pointers(self, view):
            return 1, lambda values: [int(abs(values[0]) * 100) % 6]

        def is_valid(self, view, pointers):
            return pointers != [0]

    helped, harmed = (bench.victim.loss(bench.run(cls(iterations=10), [9], 2).edits) for cls in (Kind, DFDA))
    assert helped > harmed
    assert set(bench.run(Low(iterations=5), [20, 30], 2).edits.partners.ravel()) <= {1, 2, 3, 4, 5}


@pytest.mark.parametrize(("perturb", "edges", "features"), [("both", 3, 2), ("features", 0, 5)])
def test_edges_and_features_share_the_budget(perturb, edges, features):
    _, partners, flipped = _bench(Classification(perturb), CPU).run(DFDA(iterations=3), [9], 5).edits.single()
    assert (len(partners), len(flipped)) == (edges, features)


def test_retrieval_with_a_degree_below_the_budget_finds_the_best_subset():
    bench = _bench(Retrieval(), CPU)
    target = int(np.argmax(bench.graph.degrees == 2))
    attempts, (a, b) = bench.run(DFDA(iterations=15), [target], 5), bench.graph.neighbours(target)
    subsets = attempts.edits.at(target, [[a, -1], [b, -1], [a, b]])
    assert bench.victim.answers(attempts.edits)[0] == bench.victim.answers(subsets).max()
    assert attempts.queries[0] == 3 * 15  # a rank needs no clean answer
