"""Each baseline against an answer worked out by hand, by networkx or by a dense computation."""

from collections import Counter
from copy import copy
from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
import torch
from scipy.optimize import brentq
from sklearn.linear_model import LogisticRegression
from torch.nn.functional import cosine_similarity, logsigmoid

from attacks.agpoa import AGPOA
from attacks.contract.referee import access_of
from attacks.contract.testing import CPU, Bench, check_attack
from attacks.degree import Degree
from attacks.graphmi import GraphMI
from attacks.graphzoom import GraphZoom
from attacks.infattack import InfAttack
from attacks.infmax import InfMax
from attacks.nag_r import NagR
from attacks.oracle import Oracle
from attacks.pagerank import PageRank
from attacks.random import Random
from attacks.rlp import RLP
from attacks.surrogates.autoencoder import Autoencoder
from attacks.surrogates.inversion import Inversion, invert
from attacks.surrogates.student import Student, linear_layer
from attacks.viking import Viking
from graphs.errors import UserError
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
from victims.encoders.retrievers import GRACE
from victims.networks.layers import Layers
from victims.networks.local_gcn import LocalGCN
from victims.networks.network import Network
from victims.recipe import Lesson
from victims.tasks.retrieval import Retrieval

STUDENT = {"hidden": 16, "epochs": 20}
BASELINES = [
    PageRank(),
    InfMax(),
    Viking(),
    RLP(width=8, epochs=5),
    InfAttack(),
    InfAttack(labels="predicted"),
    GraphMI(**STUDENT, steps=4),
    GraphZoom(),
    *(attack(**STUDENT, drift=drift) for attack in (AGPOA, NagR) for drift in ("query", "self")),
]


@pytest.fixture(scope="module")
def bench():
    return small_bench()


@pytest.fixture(scope="module")
def targets(bench):
    return busy_nodes(bench.graph)


@pytest.fixture(scope="module")
def student(bench):
    return bench.models(AGPOA(**STUDENT))["student"]


@pytest.fixture(scope="module")
def lesson(bench):
    return Lesson(bench.problem.graph, bench.parts.split, 0, CPU, bench.proxy.network)


@pytest.fixture(scope="module")
def spider():
    """Node 0 has the neighbours 1 to 4, of degrees 1, 3, 2 and 3. There are no features."""
    edges = [(0, 1), (0, 2), (0, 3), (0, 4), (2, 5), (2, 6), (3, 7), (4, 8), (4, 9)]
    graph = Graph(nx.to_scipy_sparse_array(nx.compose(nx.empty_graph(11), nx.Graph(edges))))
    return Bench(graph, Retrieval(), GRACE(epochs=1, hidden=8, width=4))


def highest(graph, target, score, budget=4):
    return sorted(graph.neighbours(target).tolist(), key=lambda node: -score(node))[:budget]


def normalised(adjacency):
    looped = adjacency + torch.eye(len(adjacency))
    scale = looped.sum(1) ** -0.5
    return scale[:, None] * looped * scale


def dense(matrix):
    return torch.tensor(matrix.toarray())


def with_proxy(bench, network):
    other = copy(bench)
    other.proxy = bench.task.judge(network)
    return other


class Opaque(Network):
    """A model of which only the forward pass is known."""

    def __init__(self, inner, clean=None):
        self.inner, self.graph, self.device = inner, inner.graph, inner.device
        self.clean = inner.clean if clean is None else clean

    def at_target(self, edits):
        return self.inner.at_target(edits)

    def plain(self, graph):
        return self.inner.plain(graph)


@pytest.mark.parametrize("attack", BASELINES, ids=lambda attack: type(attack).__name__)
def test_contract(attack):
    check_attack(attack)


@pytest.mark.parametrize(
    "attack", [a for a in BASELINES if not isinstance(a, InfAttack)], ids=lambda a: type(a).__name__
)
def test_a_tiny_graph_without_features(spider, attack):
    hub, leaf, loner = deletions(spider, attack, [0, 1, 10], 9)
    assert loner == []
    assert isinstance(attack, NagR) or (sorted(hub), leaf) == ([1, 2, 3, 4], [0])


def test_degree(spider):
    assert deletions(spider, Degree(), [0], 3) == [[2, 4, 3]]


def test_random_is_uniform_over_ordered_pairs(spider):
    bench, counts = copy(spider), Counter()
    for bench.seed in range(600):
        counts[tuple(deletions(bench, Random(), [0], 2)[0])] += 1
    assert set(counts) == {(a, b) for a in range(1, 5) for b in range(1, 5) if a != b}
    assert all(abs(count - 50) < 25 for count in counts.values())


def test_oracle_finds_the_best_set_on_the_proxy(bench):
    proxy, targets = bench.proxy.network, np.flatnonzero(bench.graph.degrees == 5)[:4].tolist()
    for target, found in zip(targets, deletions(bench, Oracle(), targets, 3), strict=True):
        query, ranks = two_hop_query(proxy, target), {}
        for size in (1, 2, 3):
            for chosen in combinations(bench.graph.neighbours(target).tolist(), size):
                cosines = cosines_without(proxy, target, chosen, query)
                ranks[chosen] = ((cosines > cosines[target]).sum(), -size)
        assert ranks[tuple(sorted(found))] == max(ranks.values())


def test_pagerank(bench, targets, spider):
    for target, found in zip(targets, deletions(bench, PageRank(), targets, 4), strict=True):
        ranks = nx.pagerank(as_networkx(bench.graph), 0.85, {target: 1}, max_iter=500, tol=1e-12)
        assert found == highest(bench.graph, target, ranks.get)
    assert deletions(spider, PageRank(), [0], 4) == [[2, 4, 3, 1]]  # 2 and 4 tie


@pytest.mark.parametrize("threshold", [0.01, 0.1])
def test_infmax(bench, targets, threshold):
    looped = bench.graph.adjacency.toarray() + np.eye(150)
    reach = np.linalg.matrix_power(looped / looped.sum(1, keepdims=True), 4)[bench.parts.split.test]
    for target, found in zip(targets, deletions(bench, InfMax(threshold=threshold), targets, 4), strict=True):
        chosen = []
        for _ in range(4):
            left = [node for node in bench.graph.neighbours(target) if node not in chosen]
            covered = [np.minimum(threshold, reach[:, [*chosen, node]].sum(1)).sum().round(11) for node in left]
            chosen.append(left[np.argmax(covered)])
        assert found == chosen


def test_viking_takes_the_own_cluster_first(spider):
    embeddings = torch.linspace(0, 0.1, 11)[:, None] + 5 * torch.eye(2)[[0, 1, 1, 0, 0, 1, 0, 1, 0, 1, 0]]
    planted = with_proxy(spider, Opaque(spider.proxy.network, embeddings))
    assert deletions(planted, Viking(clusters=2), [0], 3) == [[3, 4, 1]]


def test_rlp_deletes_the_least_likely_edges_of_the_star(bench, targets):
    attack, features = RLP(width=8, epochs=30), dense(bench.graph.features)
    recipe = attack.needs(bench.problem)["autoencoder"]
    weights = recipe.train(Lesson(bench.problem.graph, bench.parts.split, 0, CPU))
    messages = features / features.sum(1, keepdim=True) @ torch.tensor(weights["w"]) + torch.tensor(weights["b"])
    models = {"autoencoder": recipe.load(weights, bench.graph, CPU)}
    for target, found in zip(targets, deletions(bench, attack, targets, 4, models), strict=True):
        star = torch.zeros(150, 150)
        star[target] = star[:, target] = dense(bench.graph.adjacency)[target]
        means = normalised(star) @ messages
        assert found == highest(bench.graph, target, (-(means @ means[target]).sigmoid()).__getitem__)


def test_the_autoencoder_trains_as_a_dense_one_that_never_sees_the_test_edges(lesson):
    adjacency, features, generator = dense(lesson.graph.adjacency), dense(lesson.graph.features), lesson.generator()
    adjacency[lesson.split.test] = adjacency[:, lesson.split.test] = 0
    w, b = (part.requires_grad_() for part in linear_layer(40, 16, generator))
    optimiser = torch.optim.Adam([w, b], 0.01)
    for _ in range(5):
        means, logs = (normalised(adjacency) @ (features / features.sum(1, keepdim=True) @ w + b)).chunk(2, 1)
        codes = means + logs.exp() * torch.randn(150, 8, generator=generator)
        logits, (u, v) = codes @ codes.T, torch.randint(150, (2, int(adjacency.sum()) // 2), generator=generator)
        loss = -logsigmoid(logits[adjacency > 0]).mean()
        loss -= logsigmoid(-logits[u, v][(adjacency[u, v] == 0) & (u != v)]).mean()
        loss -= 0.5 * (1 + 2 * logs - means**2 - (2 * logs).exp()).sum(1).mean() / 150
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    np.testing.assert_allclose(Autoencoder(width=8, epochs=5).train(lesson)["w"], w.detach()[:, :8], atol=1e-4)


@pytest.mark.parametrize("labels", ["known", "predicted"])
def test_infattack(bench, targets, labels):
    graph, taught, features = bench.graph, bench.parts.validation_targets, bench.graph.features.toarray().astype(float)
    chances = LogisticRegression().fit(features[taught], graph.labels[taught]).predict_proba(features)
    classes = graph.labels if labels == "known" else chances.argmax(1)
    for t, found in zip(targets, deletions(bench, InfAttack(labels=labels), targets, 6), strict=True):
        rival = max(set(range(3)) - {classes[t]}, key=chances[t].__getitem__)
        r, d = chances[:, classes[t]] - chances[:, rival], graph.degrees + (np.arange(150) != t)
        influence = {
            j: (d[j] * d[t]) ** -0.5 * sum(r[k] / np.sqrt(d[j] * d[k]) for k in [j, *graph.neighbours(j)])
            + r[j] * d[j] ** -0.5 * d[t] ** -1.5
            for j in graph.neighbours(t)
            if classes[j] == classes[t]
        }
        assert found == sorted(influence, key=influence.get, reverse=True)[:6]
    assert ("all_labels" in access_of(InfAttack(labels=labels), "retrieval")) == (labels == "known")


def test_infattack_needs_two_classes(bench, targets):
    alike = copy(bench)
    alike.graph = replace(bench.graph, labels=np.zeros(150, int))
    with pytest.raises(UserError, match="two classes"):
        alike.run(InfAttack(), targets, 1)


def dense_student(layers, adjacency, features):
    spread = normalised(adjacency)
    return spread @ ((spread @ (features @ layers.w1 + layers.b1)).relu() @ layers.w2 + layers.b2)


def plain_inversion(student, embeddings, steps):
    graph, features = student.graph, dense(student.graph.features)
    upper = tuple(torch.triu_indices(graph.num_nodes, graph.num_nodes, 1))

    def symmetric(pairs):
        half = torch.zeros(graph.adjacency.shape).index_put(upper, pairs)
        return half + half.T

    pairs = torch.zeros(len(upper[0]))
    for step in range(steps):
        a = symmetric(pairs.requires_grad_())
        loss = 1 - cosine_similarity(dense_student(student.layers, a, features), embeddings).mean()
        loss += 1e-4 * pairs.norm()
        if step >= steps // 2:
            scale = a.sum(1, keepdim=True).clamp(min=1e-8) ** -0.5
            y = scale * features
            loss += 0.005 * torch.trace(y.T @ (torch.eye(len(a)) - scale * a * scale.T) @ y)
        pairs = (pairs - 0.5 * torch.autograd.grad(loss, pairs)[0]).detach().clamp(0, 1)
        if pairs.sum() > graph.num_edges:
            shift = brentq(lambda by, p=pairs: (p - by).clamp(min=0).sum().item() - graph.num_edges, 0, 1, xtol=1e-9)
            pairs = (pairs - shift).clamp(min=0)
    return symmetric(pairs)


@pytest.mark.parametrize("steps", [2, 8])
def test_inversion_follows_autograd(bench, student, steps):
    embeddings = bench.victim.network.clean
    expected = plain_inversion(student, embeddings, steps)
    assert expected.sum() == pytest.approx(2 * bench.graph.num_edges, rel=1e-3)  # the projection is at work
    torch.testing.assert_close(invert(student, embeddings, steps), expected, atol=2e-4, rtol=1e-3)


def test_graphmi_deletes_the_edges_recovered_from_the_victim(bench, targets, lesson):
    recipe, victim = Student(**STUDENT), bench.victim.network
    student = recipe.load(recipe.train(replace(lesson, seed=1000, teacher=victim)), lesson.graph, CPU)
    recovered = plain_inversion(student, victim.clean, 4)
    for target, found in zip(targets, deletions(bench, GraphMI(**STUDENT, steps=4), targets, 4), strict=True):
        assert found == highest(bench.graph, target, recovered[target].__getitem__)


def test_graphmi_states_its_limits(bench, lesson):
    def reason(nodes):
        return GraphMI().declines(replace(bench.problem, graph=Graph(sp.csr_array((nodes, nodes)))))

    assert reason(20_000) is None and "at most 20,000 nodes" in reason(20_001)
    recipe = Inversion(**STUDENT, steps=1)
    with pytest.raises(UserError, match="one graph"):
        recipe.load(recipe.train(lesson), bench.graph.subgraph(np.arange(100)), CPU)


@pytest.mark.parametrize("form", [{}, {"unit_rows": True}, {"bias_first": True}])
def test_graphzoom_on_a_gcn_and_on_any_other_model(bench, targets, form):
    network, target = LocalGCN(replace(bench.proxy.network.layers, **form), bench.graph), targets[5]

    def sensitivity(node):
        outputs = []
        for value in (1, 0):
            features = bench.graph.features.toarray()
            features[node] = value
            outputs.append(network.plain(replace(bench.graph, features=sp.csr_array(features)))[node])
        return torch.dist(*outputs)

    expected = highest(bench.graph, target, sensitivity, 99)
    for proxy in (network, Opaque(network)):
        assert deletions(with_proxy(bench, proxy), GraphZoom(), [target], 99) == [expected]


def test_the_student_trains_as_a_dense_one(lesson):
    recipe, generator = Student(hidden=8, epochs=6), lesson.generator()
    student = recipe.load(recipe.train(lesson), lesson.graph, CPU)
    start = [part.requires_grad_() for shape in [(40, 8), (8, 16)] for part in linear_layer(*shape, generator)]
    optimiser = torch.optim.Adam(start, 0.01, weight_decay=5e-4)
    for _ in range(7):
        embedded = dense_student(Layers(*start), dense(lesson.graph.adjacency), dense(lesson.graph.features))
        optimiser.zero_grad()
        (1 - cosine_similarity(embedded, lesson.teacher.clean).mean()).backward()
        optimiser.step()
    torch.testing.assert_close(student.clean, embedded, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("recipe", [Student(hidden=8, learning_rate=0.5), Autoencoder(width=4)])
def test_checkpoints_equal_separate_trainings_and_load_on_a_larger_graph(lesson, recipe):
    part = np.arange(100)
    teacher = LocalGCN(lesson.teacher.layers, lesson.graph.subgraph(part))
    smaller = Lesson(teacher.graph, lesson.split.within(part), 0, CPU, teacher)
    for epochs, weights in zip([2, 60], recipe.checkpoints(smaller, [2, 60]), strict=True):
        np.testing.assert_equal(weights, recipe.but(epochs=epochs).train(smaller))
    model = recipe.load(weights, lesson.graph, CPU)
    assert len(getattr(model, "clean", model)) == 150


def test_agpoa(bench, targets, student):
    found = deletions(bench, AGPOA(**STUDENT), targets, 8, {"student": student})
    for target, deleted in zip(targets, found, strict=True):
        chosen = plain_deletions(student, two_hop_query(student, target), target, 8, 0)
        assert deleted == plain_fill(bench.graph, target, chosen, 8)


def test_nag_r(bench, student):
    whole, targets = MaskedPass(student), busy_nodes(bench.graph, 30)
    found = deletions(bench, NagR(**STUDENT), targets, 6, {"student": student})
    assert min(map(len, found)) < 6  # there is no fill
    for target, deleted in zip(targets, found, strict=True):
        weights, velocity, chosen = whole.clean.clone(), torch.zeros_like(whole.clean), []
        while len(chosen) < 6:
            gradient = whole.gradient(weights, two_hop_query(student, target), target, 0.9 * 0.7 * velocity)
            gradient[whole.rows != target] = 0
            velocity = 0.9 * velocity + gradient / gradient.abs().sum()
            if not (velocity[weights > 0] < 0).any():
                break
            chosen.append(whole.columns[velocity.where(weights > 0, 0).argmin()].item())
            weights[whole.between(target, chosen[-1])] = 0
        assert deleted == chosen


@pytest.mark.parametrize("kind", [AGPOA, NagR])
def test_self_drift_does_not_depend_on_rounding(bench, targets, student, kind):
    # Scaling the last layer changes every rounding error and no cosine.
    layers, attack = student.layers, kind(**STUDENT, drift="self")
    scaled = LocalGCN(replace(layers, w2=layers.w2 * 1.7, b2=layers.b2 * 1.7), student.graph)
    first, second = (deletions(bench, attack, targets, 3, {"student": network}) for network in (student, scaled))
    assert first == second != deletions(bench, attack.but(drift="query"), targets, 3, {"student": student})
