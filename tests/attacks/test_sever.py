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


def plain_worth(members, graph, edits):
    """The mean root of the target's rank, by whole passes."""
    target, attacked = edits.targets.item(), graph.edited(edits)
    cosines = [normalize(m.plain(attacked)) @ centroid(m.clean, graph, target, "2hop") for m in members]
    return np.mean([(1 + ranks(row[None], edits.targets)[0]) ** 0.5 for row in cosines])


def test_it_takes_the_smallest_set_that_its_members_rank_lowest(bench):
    graph, models = bench.graph, bench.models(ATTACK)
    targets = np.flatnonzero(graph.degrees == 3)[:8]
    for chosen in bench.run(ATTACK, targets, 3, models).edits:
        target = chosen.targets.item()
        sets = [Edits.at(target, cut) for size in (1, 2, 3) for cut in combinations(graph.neighbours(target), size)]
        worth = [plain_worth(models.values(), graph, edits) for edits in sets]
        assert plain_worth(models.values(), graph, chosen) == pytest.approx(max(worth))
        assert chosen.sizes == sets[np.argmax(worth)].sizes


def test_its_members_learn_from_the_graph_alone(bench):
    members = ATTACK.needs(bench.problem).values()
    assert not any(member.supervised or member.teacher for member in members)
    assert {member.unit_rows for member in members} == {False, True}
