from itertools import combinations

import numpy as np
import pytest

from attacks.contract.testing import CPU, _bench
from attacks.oracle import Oracle
from attacks.parts.set_search import SetSearch
from attacks.whitebox import Whitebox
from graphs.edits import Edits
from victims.tasks.classification import Classification
from victims.tasks.retrieval import Retrieval


def brute_force(judge, target, partners, budget):
    sets = [
        [*chosen, *[-1] * (budget - size)] for size in range(1, budget + 1) for chosen in combinations(partners, size)
    ]
    return judge.loss(Edits.at(target, sets)).min()


@pytest.mark.parametrize(("attack", "judge"), [(Whitebox, "victim"), (Oracle, "proxy")])
@pytest.mark.parametrize(("task", "budget"), [(Classification(), 2), (Retrieval(), 3)])
def test_exhaustive_search_finds_the_optimum_on_the_model_it_may_see(attack, judge, task, budget):
    bench = _bench(task, CPU)
    judge, right = getattr(bench, judge), _bench(Classification(), CPU).victim.predictions == bench.graph.labels
    targets = np.flatnonzero(right & (bench.graph.degrees == 6))[:3]
    best = [brute_force(judge, target, task.partners(bench.graph, target), budget) for target in targets]
    assert len(best) == 3 and judge.loss(bench.run(attack(), targets, budget).edits) == pytest.approx(best, abs=1e-5)


def test_a_beam_that_holds_every_set_is_exhaustive():
    bench = _bench(Retrieval(), CPU)
    targets = np.flatnonzero(bench.graph.degrees == 6)[:3]
    found = bench.victim.loss(bench.run(Whitebox(exhaustive=0), targets, 3).edits)
    assert found.tolist() == [brute_force(bench.victim, t, bench.graph.neighbours(t), 3) for t in targets]


@pytest.mark.parametrize(("beam", "expected"), [(1, [1, 2]), (3, [2, 3])])
def test_a_wider_beam_escapes_the_greedy_choice(beam, expected):
    losses = {(1,): -3, (2,): -2, (3,): -1, (1, 2): -4, (2, 3): -9}

    def loss(edits):
        return np.array([losses.get(tuple(sorted(edit.single()[1])), 0) for edit in edits])

    class Planted(SetSearch):
        def run(self, view):
            return self.search(view, loss, loss)

    attempts = _bench(Classification(), CPU).run(Planted(exhaustive=0, beam=beam), [0], 3)
    assert sorted(attempts.edits.single()[1]) == expected  # two flips, as a third would not help
