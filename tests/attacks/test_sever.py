from itertools import combinations

import numpy as np
import pytest
from torch.nn.functional import normalize

from attacks.contract.testing import Bench
from attacks.sever import Sever
from graphs import Edits
from graphs.synthetic import generate
from victims.encoders.retrievers import GRACE
from victims.tasks.retrieval import Retrieval, centroid, ranks

ATTACK = Sever(epochs=5, width=8)


@pytest.fixture(scope="module")
def bench():
    return Bench(generate(90, 4, classes=3, features=30, seed=1), Retrieval(), GRACE(epochs=5, hidden=16, width=8))


def plain_worth(attack, members, graph, edits):
    """The weighted sum of the target's ranks at the attack's power, by whole passes."""
    target, attacked, worth = edits.targets.item(), graph.edited(edits), 0
    for member in members:
        cosines = normalize(member.plain(attacked)) @ centroid(member.clean, graph, target, "2hop")
        weight = 1 if member.layers.unit_rows else attack.raw_weight
        worth += weight * (1 + ranks(cosines[None], edits.targets)[0]) ** attack.power
    return worth


@pytest.mark.parametrize("options", [{}, {"power": 0.3, "raw_weight": 0.1}])
def test_it_takes_the_smallest_set_that_its_members_rank_lowest(options, bench):
    attack = ATTACK.but(rescore=3, **options)  # every set of a target with three edges
    graph, models = bench.graph, bench.models(attack)
    targets = np.flatnonzero(graph.degrees == 3)[:8]
    for chosen in bench.run(attack, targets, 3, models).edits:
        target = chosen.targets.item()
        sets = [Edits.at(target, cut) for size in (1, 2, 3) for cut in combinations(graph.neighbours(target), size)]
        worth = [plain_worth(attack, models.values(), graph, edits) for edits in sets]
        assert plain_worth(attack, models.values(), graph, chosen) == pytest.approx(max(worth))
        assert chosen.sizes == sets[np.argmax(worth)].sizes


def test_its_shortcuts_keep_nearly_all_of_the_full_search_on_hubs(bench):
    graph, models = bench.graph, bench.models(ATTACK)
    hubs = np.argsort(graph.degrees, kind="stable")[-6:]
    quick, full = (
        sum(plain_worth(ATTACK, models.values(), graph, edits) for edits in bench.run(attack, hubs, 3, models).edits)
        for attack in (ATTACK.but(exhaustive=0), ATTACK.but(exhaustive=10**6, rescore=10**6))
    )
    assert 0.97 * full <= quick <= full + 1e-9


def test_its_members_learn_from_the_graph_alone(bench):
    members = ATTACK.needs(bench.problem).values()
    assert not any(member.supervised or member.teacher for member in members)
    assert sorted(member.unit_rows for member in members) == [False, False, True, True]
