import json
from pathlib import Path

import numpy as np
import pytest
import torch

from graphs import UserError, load_dataset
from tests.victims.cases import awkward_graph, lesson_on
from victims.classifiers.gcn import GCN
from victims.tasks.classification import Classification
from victims.tasks.retrieval import Retrieval
from victims.tasks.targets import TargetRule

GRAPH = awkward_graph(200)
POOL = np.arange(50, 200)


@pytest.fixture
def network(device):
    victim = GCN(epochs=20)
    return victim.load(victim.train(lesson_on(GRAPH, device)), GRAPH, device)


def chosen(network, seed=0, **rule):
    return TargetRule(**rule).choose(GRAPH, POOL, Classification().judge(network), seed)


def correct(network):
    return POOL[network.clean.argmax(1).cpu().numpy()[POOL] == GRAPH.labels[POOL]]


@pytest.mark.parametrize("rule", ["random", "margin", "degree"])
def test_targets_are_distinct_correct_and_seeded(rule, network):
    targets = chosen(network, rule=rule, count=12)
    assert len(targets) == 12
    assert (np.diff(targets) > 0).all()
    assert np.isin(targets, correct(network)).all()
    assert np.array_equal(targets, chosen(network, rule=rule, count=12))
    assert not np.array_equal(targets, chosen(network, seed=1, rule=rule, count=12))
    assert np.array_equal(chosen(network, rule=rule, count=999), correct(network))


def test_the_margin_rule_holds_both_extremes(network):
    nodes = correct(network)
    best = network.clean[nodes].double().softmax(1).topk(2).values.cpu().numpy()
    ordered = nodes[np.argsort(best[:, 0] - best[:, 1])]
    assert {*ordered[:3], *ordered[-3:]} <= {*chosen(network, rule="margin", count=12)}


def test_the_degree_rule_takes_one_from_each_stratum(network):
    strata = np.array_split(np.sort(GRAPH.degrees[correct(network)]), 6)
    degrees = np.sort(GRAPH.degrees[chosen(network, rule="degree", count=6)])
    assert all(degree in stratum for degree, stratum in zip(degrees, strata, strict=True))


def test_a_victim_that_is_always_wrong_is_an_error(network):
    network.clean = -torch.eye(3)[GRAPH.labels.tolist()]
    with pytest.raises(UserError, match="none of the candidate targets"):
        chosen(network)


def test_retrieval_targets_are_the_same_for_every_seed(network):
    judge = Retrieval().judge(network)
    assert np.array_equal(TargetRule().choose(GRAPH, POOL, judge, 0), POOL)
    assert np.array_equal(*(TargetRule(count=9).choose(GRAPH, POOL, judge, seed) for seed in (0, 1)))


@pytest.mark.parametrize("name", ["cora", "citeseer"])
def test_retrieval_targets_are_the_published_ones(name, real_data):
    path = Path(real_data).parent / "published" / "targets" / f"{name}.json"
    if not path.exists():
        pytest.skip("the published targets are not beside the data")
    published, parts = json.loads(path.read_text()), Retrieval().parts(load_dataset(name), 42)
    assert parts.test_targets.tolist() == sorted(published["test_ids"])
    assert parts.validation_targets.tolist() == sorted(published["validation_ids"])
