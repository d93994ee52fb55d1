from copy import copy
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
import torch

from attacks.cleave import Cleave
from attacks.contract.testing import check_attack
from attacks.parts.descent import filled
from attacks.parts.single_edge import single_edge_scores
from attacks.surrogates.contrastive import ContrastiveSurrogate
from graphs.graph import Graph
from tests.plain.cleave import MaskedPass, plain_deletions
from tests.plain.retrieval import (
    as_networkx,
    busy_nodes,
    cosines_without,
    deletions,
    plain_fill,
    small_bench,
    two_hop_query,
)
from victims.networks.field import Field
from victims.tasks.retrieval import Ranker

CLEAVE = Cleave(epochs=10, width=16)


@pytest.fixture(scope="module")
def bench():
    return small_bench()


@pytest.fixture(scope="module")
def models(bench):
    return bench.models(CLEAVE)


@pytest.fixture(scope="module")
def surrogate(models):
    return models["encoder 0"]


def expected_deletions(network, target, budget, degree_exponent=0):
    return plain_deletions(network, two_hop_query(network, target), target, budget, degree_exponent)


@pytest.mark.parametrize("cut", [0, 2])
def test_the_gradient_and_its_norm_are_those_of_the_whole_graph(surrogate, cut):
    whole = MaskedPass(surrogate)
    for target in busy_nodes(surrogate.graph, 4):
        neighbours, query = surrogate.graph.neighbours(target), two_hop_query(surrogate, target)
        field = Field(surrogate, target, neighbours)
        weights, all_weights = field.clean.clone(), whole.clean.clone()
        for place in range(cut):
            weights[:, place] = all_weights[whole.between(target, neighbours[place])] = 0
        gradient, norm = field.cosine_gradient(weights, query)
        expected = whole.gradient(all_weights, query, target)
        own = torch.stack([expected[whole.rows == target], expected[whole.columns == target]])
        torch.testing.assert_close(gradient / norm, own / expected.abs().sum(), atol=1e-4, rtol=1e-3)
        assert norm.item() == pytest.approx(expected.abs().sum().item(), rel=1e-3)
        assert own.abs().sum() < 0.9 * norm  # the other entries matter


@pytest.mark.parametrize("degree_exponent", [0, 1])
def test_it_deletes_what_the_plain_loop_deletes(bench, models, surrogate, degree_exponent):
    targets = busy_nodes(bench.graph, 30)
    found = deletions(bench, CLEAVE.but(degree_exponent=degree_exponent), targets, 5, models)
    assert found == [expected_deletions(surrogate, target, 5, degree_exponent) for target in targets]


def test_it_stops_early_unless_told_to_fill(bench, models, surrogate):
    targets = np.flatnonzero(bench.graph.degrees > 6).tolist()
    stopped = deletions(bench, CLEAVE, targets, 6, models)
    assert min(map(len, stopped)) < 6
    expected = [plain_fill(bench.graph, target, deleted, 6) for target, deleted in zip(targets, stopped, strict=True)]
    assert deletions(bench, CLEAVE.but(fill=True), targets, 6, models) == expected


def test_the_fill_puts_lookalikes_before_higher_cosines():
    # Node 1 points the target's way but lies far off; 2 and 3 are near; 48 more are near and 9 are unlike.
    features = [[1, 0], [90, 0], [1, 0.2], [1, 0.1], *[[1, 0.3]] * 48, *[[0, 1]] * 9]
    graph = Graph(nx.to_scipy_sparse_array(nx.star_graph(60)), sp.csr_array(features))
    assert filled(graph, 0, [60], 4) == [60, 3, 2, 4]
    assert filled(graph, 0, [], 50)[48] == 1


def test_the_fill_on_real_valued_features(bench):
    graph = replace(bench.graph, features=sp.csr_array(np.random.default_rng(0).normal(size=(150, 5))))
    for target in busy_nodes(graph):
        assert filled(graph, target, [], 8) == plain_fill(graph, target, [], 8)


def plain_rule(rule, network, target):
    neighbours, query = network.graph.neighbours(target).tolist(), two_hop_query(network, target)
    if rule == "resistance":
        ball = nx.ego_graph(as_networkx(network.graph), target, radius=2)
        nodes, inverse = list(ball), np.linalg.pinv(nx.laplacian_matrix(ball).toarray().astype(float), 1e-10)
        t, places = nodes.index(target), [nodes.index(node) for node in neighbours]
        return inverse[t, t] + inverse[places, places] - 2 * inverse[t, places]
    before = cosines_without(network, target, [], query)
    rivals = sorted(set(range(len(before))) - {target}, key=lambda node: abs(before[node] - before[target]))[:50]
    afters = [cosines_without(network, target, [node], query) for node in neighbours]
    margin = np.array([before[target] - after[target] + (after - before)[rivals].mean() for after in afters])
    drift = np.array([(after > after[target]).sum() - (before > before[target]).sum() for after in afters])
    combo = sum((values - values.mean()) / values.std() for values in (margin, drift))
    return {"margin": margin, "drift": drift, "combo": combo}[rule]


@pytest.mark.parametrize("rule", ["margin", "drift", "resistance", "combo"])
def test_single_edge_rules(bench, models, surrogate, rule):
    attack = CLEAVE.but(single_edge=rule)
    for target in busy_nodes(bench.graph)[-3:]:
        expected = plain_rule(rule, surrogate, target)
        scores = single_edge_scores(rule, Ranker(surrogate, "2hop"), target)
        np.testing.assert_allclose(scores, expected, atol=1e-2 if rule == "combo" else 1e-6)
        assert deletions(bench, attack, [target], 1, models) == [[bench.graph.neighbours(target)[expected.argmax()]]]
        assert deletions(bench, attack, [target], 2, models) == [expected_deletions(surrogate, target, 2)]


def test_adaptive_keeps_the_ordering_that_demotes_further(bench, models, surrogate):
    def rank(target, deleted):
        cosines = cosines_without(surrogate, target, deleted, two_hop_query(surrogate, target))
        return (cosines > cosines[target]).sum()

    targets = busy_nodes(bench.graph)
    found = deletions(bench, CLEAVE.but(adaptive=True, degree_exponent=2), targets, 2, models)
    for target, deleted in zip(targets, found, strict=True):
        plain, weighted = (expected_deletions(surrogate, target, 2, exponent) for exponent in (0, 2))
        assert deleted == (weighted if rank(target, weighted) > rank(target, plain) else plain)


def test_an_ensemble_averages_the_normalised_gradients(bench):
    attack = CLEAVE.but(ensemble=2)
    models = bench.models(attack)
    for target in busy_nodes(bench.graph):
        total = 0
        for network in models.values():
            whole = MaskedPass(network)
            gradient = whole.gradient(whole.clean, two_hop_query(network, target), target)
            total += (gradient[whole.rows == target] + gradient[whole.columns == target]) / gradient.abs().sum()
        assert deletions(bench, attack, [target], 1, models) == [[bench.graph.neighbours(target)[total.argmin()]]]


def test_a_fifth_of_the_nodes_is_held_out_with_the_test_targets_among_them(bench, monkeypatch):
    trained_on, epochs_of = [], ContrastiveSurrogate.epochs_of
    monkeypatch.setattr(
        ContrastiveSurrogate, "epochs_of", lambda self, lesson: trained_on.append(lesson) or epochs_of(self, lesson)
    )
    named = replace(bench.problem.graph, node_ids=np.arange(150).astype(str))
    monkeypatch.setattr(bench, "problem", replace(bench.problem, graph=named))
    network = bench.models(CLEAVE.but(hold_out=True))["encoder 0"]
    kept = trained_on[0].graph.node_ids.astype(int)
    assert len(kept) == 120 and not set(kept) & set(bench.parts.test_targets)
    assert np.array_equal(trained_on[0].graph.adjacency.toarray(), named.adjacency.toarray()[np.ix_(kept, kept)])
    assert network.graph.digest == named.digest


def test_a_partial_graph_is_all_that_the_attack_sees(bench):
    attack = CLEAVE.but(known_edges=0.5, degree_exponent=1, fill=True)
    models = bench.models(attack)
    network = models["encoder 0"]
    known = network.graph
    assert known.num_edges == round(0.5 * bench.graph.num_edges)
    assert set(as_networkx(known).edges) < set(as_networkx(bench.graph).edges)
    assert torch.equal(network.clean, bench_on(known, bench).models(CLEAVE)["encoder 0"].clean)
    targets = busy_nodes(bench.graph)
    for target, deleted in zip(targets, deletions(bench, attack, targets, 3, models), strict=True):
        assert set(deleted) == set(plain_fill(known, target, expected_deletions(network, target, 3, 1), 3))
    assert deletions(bench, attack, [known.degrees.argmin()], 3, models) == [[]]


def bench_on(graph, bench):
    other = copy(bench)
    other.problem = replace(bench.problem, graph=graph)
    return other


@pytest.mark.parametrize(
    "options", [{}, {"fill": True, "single_edge": "combo", "hold_out": True, "known_edges": 0.7, "adaptive": True}]
)
def test_contract(options):
    check_attack(CLEAVE.but(**options))
