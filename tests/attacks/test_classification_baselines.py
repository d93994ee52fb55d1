"""Nettack, FGA, SGA and PR-BCD against dense textbook computations, worked examples and DeepRobust."""

from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from itertools import combinations

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from scipy.optimize import brentq
from torch.nn.functional import cosine_similarity, cross_entropy, leaky_relu

from attacks.contract.testing import Bench, check_attack
from attacks.fga import FGA
from attacks.nettack import LinearNettack, Nettack, StudentNettack
from attacks.parts.linear_flips import LinearFlips, LinearModel
from attacks.parts.unnoticeable import CooccurrenceTest
from attacks.prbcd import PRBCD, projected
from attacks.sga import SGA
from graphs.datasets import load_dataset
from graphs.edits import Edits
from graphs.errors import UserError
from graphs.graph import Graph
from graphs.synthetic import generate
from tests.peers import deeprobust
from victims.classifiers.gcn import GCN
from victims.classifiers.jaccard import GCNJaccard
from victims.encoders.retrievers import GRACE
from victims.networks.field import Field
from victims.networks.layers import Layers
from victims.networks.local_gcn import LocalGCN
from victims.tasks.classification import Classification, margin
from victims.tasks.retrieval import Retrieval

GRAPH = generate(60, 4, classes=3, features=30, seed=1)
GRAPH = GRAPH.edited(Edits.at(0, GRAPH.neighbours(0)))
TARGETS = [0, int(GRAPH.degrees.argmax()), int(np.argmax(GRAPH.degrees == 1)), 7, 21]  # isolated, hub, leaf, others


@cache
def bench(perturb="structure"):
    return Bench(GRAPH, Classification(perturb), GCN(epochs=60))


def flips(edits):
    return [sorted(ids.tolist()) for ids in edits.single()[1:]]


def dense(matrix):
    return torch.tensor(matrix.toarray(), dtype=torch.float64)


def flipped(adjacency, target, partner):
    adjacency = adjacency.clone()
    adjacency[target, partner] = adjacency[partner, target] = 1 - adjacency[target, partner]
    return adjacency


def textbook(layers, adjacency, inputs, fixed_degrees=False, boost=0):
    w1, b1, w2, b2 = (tensor.double() for tensor in (layers.w1, layers.b1, layers.w2, layers.b2))
    looped = adjacency + torch.eye(len(adjacency))
    scale = (looped.detach() if fixed_degrees else looped).sum(1).rsqrt()
    normalised = scale[:, None] * looped * scale + boost

    def layer(x, w, b, slope):
        return leaky_relu(normalised @ (x @ w + b) if layers.bias_first else normalised @ x @ w + b, slope)

    return layer(layer(inputs, w1, b1, layers.slope), w2, b2, layers.output_slope)


def random_layers(seed, **options):
    generator = torch.Generator().manual_seed(seed)
    return Layers(*(torch.randn(shape, generator=generator) for shape in [(30, 8), (8,), (8, 5), (5,)]), **options)


@pytest.mark.parametrize(
    "attack",
    [
        LinearNettack(),
        StudentNettack(epochs=5, hidden=16),
        FGA(),
        SGA(),
        PRBCD(steps=8, block=20),
        PRBCD(model="victim"),
    ],
    ids=lambda attack: type(attack).__name__,
)
def test_contract(attack):
    check_attack(attack)


@pytest.mark.parametrize("fixed_degrees", [False, True])
@pytest.mark.parametrize("options", [{}, {"slope": -0.3, "output_slope": 0.2}, {"slope": 0.25, "bias_first": True}])
@pytest.mark.parametrize("strangers", [0, 6, 60])
def test_field_agrees_with_dense_autograd(fixed_degrees, options, strangers):
    for target in TARGETS:
        rng, layers = np.random.default_rng(target), random_layers(target, **options)
        partners = np.union1d(GRAPH.neighbours(target), rng.permutation(60)[:strangers])
        partners = rng.permutation(partners[partners != target])
        field = Field(LocalGCN(layers, GRAPH), target, partners, fixed_degrees)
        assert field.clean.tolist() == [dense(GRAPH.adjacency)[target, partners].tolist()] * 2
        weights = torch.tensor(rng.uniform(-0.5, 1.5, (2, len(partners))).clip(0, 1))
        query, boost = torch.tensor(rng.normal(size=5)), torch.tensor(rng.normal(0, 0.1, len(partners)))

        for boosted in (None, boost.float()):
            adjacency, boosts = dense(GRAPH.adjacency), torch.zeros(60, 60, dtype=torch.float64)
            adjacency[target, partners], adjacency[partners, target] = weights
            boosts[target, partners] = boost * (boosted is not None)
            entries = dense(GRAPH.adjacency) > 0
            entries[target, partners] = entries[partners, target] = True
            output = textbook(layers, adjacency.requires_grad_(), dense(GRAPH.inputs), fixed_degrees, boosts)[target]

            def close(actual, expected):
                torch.testing.assert_close(actual.double(), expected.detach(), rtol=1e-3, atol=1e-4)

            def own(matrix, target=target, partners=partners):
                return torch.stack([matrix[target, partners], matrix[partners, target]])

            close(field.output(weights.float(), boosted), output)
            (expected,) = torch.autograd.grad(1 - cosine_similarity(output, query, 0), adjacency, retain_graph=True)
            gradient, norm = field.cosine_gradient(weights.float(), query.float(), boosted)
            close(gradient, own(expected))
            close(norm, expected[entries].abs().sum())
            if boosted is None:
                expected = own(torch.autograd.grad(output.square().sum() / 2, adjacency)[0]) / output.square().sum()
                close(field.gradient(weights.float(), lambda z: z / z.square().sum()), expected)
                leaf = weights.float().requires_grad_()
                close(torch.autograd.grad(field.output(leaf).norm().log(), leaf)[0], expected)


@pytest.mark.parametrize("attack", [LinearNettack(degree_test=False), FGA(), SGA(), PRBCD()], ids=repr)
def test_worked_example(attack):
    """Target 0 and its neighbours 1 and 2 are of class 0, with evidence 1; the pairs 3-4 and 5-6 are of class 1,
    with evidence 1 and 9 at each node. Linking to 5 or 6 brings in far more than any other flip could move."""
    edges = sp.coo_array(([1] * 5, ([0, 0, 1, 3, 5], [1, 2, 2, 4, 6])), shape=(7, 7))
    features = sp.csr_array([[1, 0], [1, 0], [1, 0], [0, 1], [0, 1], [0, 9], [0, 9]])
    graph = Graph(edges + edges.T, features, np.array([0, 0, 0, 1, 1, 1, 1]))
    models = {"surrogate": LocalGCN(Layers(torch.eye(2), torch.zeros(2), torch.eye(2), torch.zeros(2), 1), graph)}
    example = Bench(graph, Classification(), GCN(epochs=1))
    assert flips(example.run(attack, [0], 1, models).edits)[0] in ([5], [6])
    assert flips(example.run(attack, [0], 2, models).edits)[0] == [5, 6]


def test_linear_flips_stay_exact_through_additions_removals_and_undoing():
    layers = replace(random_layers(0, slope=1), b1=torch.zeros(8), b2=torch.zeros(5))
    model = LinearModel.of(LocalGCN(layers, GRAPH))
    for target in TARGETS:
        state, adjacency, inputs = LinearFlips(model, target), dense(GRAPH.adjacency), dense(GRAPH.inputs)
        others, neighbours = np.delete(np.arange(60), target), GRAPH.neighbours(target).tolist()
        for feature, partner in enumerate([33, *neighbours[:2], 34, 33, *neighbours[:1]]):
            state.flip_edge(partner)
            state.flip_feature(feature, int(1 - 2 * inputs[target, feature]))
            adjacency, inputs[target, feature] = flipped(adjacency, target, partner), 1 - inputs[target, feature]
            expected = [textbook(layers, flipped(adjacency, target, u), inputs)[target] for u in others]
            np.testing.assert_allclose(state.after_edge_flips()[:, others].T, torch.stack(expected), atol=1e-9)
            np.testing.assert_allclose(state.logits(), textbook(layers, adjacency, inputs)[target], atol=1e-9)


def likelihood_ratio(before, after):
    def likelihood(degrees):
        degrees = degrees[degrees >= 2]
        exponent = 1 + len(degrees) / np.log(degrees / 1.5).sum()
        return np.log(exponent * 2**exponent * degrees ** -(exponent + 1)).sum()

    return 2 * (likelihood(before) + likelihood(after) - likelihood(np.r_[before, after]))


@pytest.mark.parametrize("degree_test", [False, True])
def test_nettack_is_the_greedy_search_over_permitted_graphs(degree_test):
    attack = LinearNettack(degree_test=degree_test)
    models = bench().models(attack)
    for target, edits in zip(TARGETS, bench().run(attack, TARGETS, 4, models).edits, strict=True):
        adjacency = clean = dense(GRAPH.adjacency)
        for _ in range(4):
            options = [flipped(adjacency, target, u) for u in range(60) if u != target]
            options = [new for new in options if not ((new.sum(1) == 0) & (adjacency.sum(1) > 0)).any()]
            if degree_test:
                options = [new for new in options if likelihood_ratio(GRAPH.degrees, new.sum(1).numpy()) < 0.004]
            if options:
                logits = [textbook(models["surrogate"].layers, new, dense(GRAPH.inputs))[target] for new in options]
                adjacency = options[margin(torch.stack(logits).numpy(), GRAPH.labels[target]).argmin()]
        assert flips(edits) == [np.flatnonzero(adjacency[target] != clean[target]).tolist(), []]


def test_cooccurrence_by_hand():
    """Feature 0 is linked to 1 and 2, and feature 1 to 0, 3 and 4. Of 1/2 + 1/3, only feature 2 gets over half."""
    features = sp.csr_array([[1, 1, 0, 0, 0], [1, 0, 1, 0, 0], [0, 1, 0, 1, 1]])
    assert CooccurrenceTest(features).passes(np.array([0, 1]))[2:].tolist() == [True, False, False]
    assert not CooccurrenceTest(features).passes(np.arange(0)).any()


def test_nettack_without_the_cooccurrence_test_flips_the_most_telling_feature():
    attack = LinearNettack(cooccurrence_test=False)
    models = bench("features").models(attack)
    for target, edits in zip(TARGETS, bench("features").run(attack, TARGETS, 1, models).edits, strict=True):
        network, label = models["surrogate"], GRAPH.labels[target]
        rival = next(c for c in network.clean[target].argsort(descending=True) if c != label)
        logits = network.at_target(Edits.at(target, features=np.arange(30)[:, None]))
        assert flips(edits) == [[], [int((logits[:, label] - logits[:, rival]).argmin())]]


def test_nettack_has_each_task_s_own_options():
    assert Nettack.for_task("classification")().access_on("classification") == ("labels",)
    assert Nettack.for_task("retrieval")().access_on("retrieval") == ("proxy",)
    for task, option in (("classification", {"drift": "self"}), ("retrieval", {"degree_test": False})):
        with pytest.raises(UserError, match=next(iter(option))):
            Nettack.for_task(task).parse(option, "nettack")


@pytest.mark.parametrize("drift", ["query", "self"])
def test_retrieval_nettack_is_the_greedy_search(drift):
    retrieval, layers = Bench(GRAPH, Retrieval("1hop"), GRACE(epochs=1, hidden=8, width=8)), random_layers(3)
    attempts = retrieval.run(StudentNettack(drift=drift), TARGETS, 3, {"student": LocalGCN(layers, GRAPH)})
    for target, edits in zip(TARGETS, attempts.edits, strict=True):
        adjacency, inputs, left = dense(GRAPH.adjacency), dense(GRAPH.inputs), GRAPH.neighbours(target).tolist()
        query = textbook(layers, adjacency, inputs)[left if drift == "query" else [target]].mean(0)
        for _ in range(min(3, len(left))):
            outputs = torch.stack([textbook(layers, flipped(adjacency, target, u), inputs)[target] for u in left])
            adjacency = flipped(adjacency, target, left.pop(cosine_similarity(outputs, query[None]).argmin()))
        assert flips(edits)[0] == np.setdiff1d(GRAPH.neighbours(target), left).tolist()


def dense_gains(layers, adjacency, target, objective, fixed_degrees=False):
    """To first order, how much flipping each of the target's edges raises `objective`."""
    leaf = adjacency.clone().requires_grad_()
    (gradient,) = torch.autograd.grad(objective(textbook(layers, leaf, dense(GRAPH.inputs), fixed_degrees)), leaf)
    gains = ((gradient + gradient.T) * (1 - 2 * adjacency))[target].numpy()
    gains[target] = -np.inf
    return gains


@pytest.mark.parametrize("target", TARGETS)
def test_fga_follows_the_dense_gradient(target):
    models, label = bench().models(FGA(epochs=60)), torch.tensor(GRAPH.labels[target])
    adjacency = clean = dense(GRAPH.adjacency)
    for _ in range(4):
        gains = dense_gains(models["surrogate"].layers, adjacency, target, lambda z: cross_entropy(z[target], label))
        adjacency = flipped(adjacency, target, gains.argmax())
    expected = np.flatnonzero(adjacency[target] != clean[target]).tolist()
    assert flips(bench().run(FGA(), [target], 4, models).edits)[0] == expected


@pytest.mark.parametrize("target", TARGETS)
def test_sga_follows_the_dense_gradient_on_its_candidates(target):
    models, label = bench().models(SGA(epochs=60)), GRAPH.labels[target]
    adjacency = clean = dense(GRAPH.adjacency)
    logits = models["surrogate"].clean
    rival = next(int(c) for c in logits[target].argsort(descending=True) if c != label)

    def gains():
        layers = models["surrogate"].layers
        return dense_gains(layers, adjacency, target, lambda z: z[target, rival] - z[target, label], True)

    strangers = [u for u in np.argsort(-gains())[:-1] if logits[u].argmax() == rival and not clean[target, u]]
    candidates = [*GRAPH.neighbours(target), *strangers[:5]]
    for _ in range(4):
        adjacency = flipped(adjacency, target, candidates[gains()[candidates].argmax()])
    expected = np.flatnonzero(adjacency[target] != clean[target]).tolist()
    assert flips(bench().run(SGA(), [target], 4, models).edits)[0] == expected


@pytest.mark.parametrize("block", [10_000, 12])
def test_prbcd_comes_close_to_the_best_pair(block):
    network, gained, possible = bench().victim.network, 0, 0
    for edits in bench().run(PRBCD(model="victim", block=block), TARGETS, 2).edits:
        target = edits.targets.item()
        pairs = Edits.at(target, list(combinations(np.delete(np.arange(60), target), 2)))
        margins = margin(network.at_target(Edits.stack([Edits.at(target), edits, pairs])).numpy(), GRAPH.labels[target])
        gained, possible = gained + margins[0] - margins[1], possible + margins[0] - margins.min()
    assert gained > 0.95 * possible


@pytest.mark.parametrize("spread", [0.01, 1, 30])
@pytest.mark.parametrize("budget", [1, 5])
def test_projection_agrees_with_root_finding(spread, budget):
    values = np.random.default_rng(budget).normal(0, spread, 50).round(2)  # with ties
    over = values.clip(0, 1).sum() > budget
    shift = brentq(lambda shift: (values - shift).clip(0, 1).sum() - budget, 0, values.max()) if over else 0
    np.testing.assert_allclose(projected(values, budget), (values - shift).clip(0, 1), atol=1e-8)


def test_prbcd_on_the_victim_says_what_it_cannot_do():
    attack, defended = PRBCD(model="victim"), Bench(GRAPH, Classification(), GCNJaccard(epochs=1))
    for victim, declined in ((GCN(), False), (GCNJaccard(clean_queries=False), False), (GCNJaccard(), True)):
        problem = replace(defended.problem, victim_recipe=victim)
        assert bool(attack.declines(problem)) == declined
        assert not PRBCD().declines(problem)
    with pytest.raises(UserError, match="two-layer GCN"):
        defended.run(attack, [7], 1)
    with pytest.raises(UserError, match="hidden is an option of the surrogate"):
        PRBCD.parse({"model": "victim", "hidden": 32}, "prbcd")


@pytest.mark.skipif(not find_spec("deeprobust"), reason="DeepRobust is not installed")
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("attack", "perturb", "budget", "count"),
    [(LinearNettack(), "structure", 5, 3), (LinearNettack(), "features", 5, 2), (FGA(), "structure", 3, 1)],
    ids=["nettack", "nettack-features", "fga"],
)
def test_same_flips_as_deeprobust(real_data, attack, perturb, budget, count):
    graph = load_dataset("cora_lcc")
    cora = Bench(graph, Classification(perturb), GCN(epochs=1))
    models, targets = cora.models(attack), cora.parts.validation_targets[:count]
    model = deeprobust.gcn(models["surrogate"])
    for target, ours in zip(targets.tolist(), cora.run(attack, targets, budget, models).edits, strict=True):
        if isinstance(attack, FGA):
            theirs = deeprobust.fga(model, graph, cora.parts.labelled, target, budget)
        else:
            theirs = deeprobust.nettack(model, graph, target, budget, perturb)
        assert flips(ours) == flips(theirs)
