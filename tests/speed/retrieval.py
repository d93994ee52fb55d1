"""Retrieval, beside PyG and plain autograd on the whole graph."""

from functools import cache

import numpy as np
import torch
from torch.nn.functional import normalize

from attacks.parts.descent import descend
from attacks.surrogates.contrastive import ContrastiveSurrogate
from graphs import Edits, load_dataset
from tests.plain.cleave import plain_deletions
from tests.plain.contrastive import PlainGRACE
from tests.speed.measuring import BUDGET, Row, timed
from victims.encoders.retrievers import GRACE
from victims.recipe import Lesson, to_weights
from victims.sparse import training_dtype
from victims.tasks.retrieval import Retrieval, ranks

TASK = Retrieval()


@cache
def setting(dataset, device):
    graph = load_dataset(dataset)
    parts = TASK.parts(graph, 42)
    return graph, parts, Lesson(graph, parts.split, 0, device)


def briefly_trained(recipe, dataset, device):
    graph, _, lesson = setting(dataset, device)
    return TASK.judge(recipe.load(recipe.train(lesson), graph, device))


def weights_of(peer):
    layers = {"w1": peer.first.lin.weight.T, "b1": peer.first.bias, "w2": peer.second.lin.weight.T}
    return layers | {"b2": peer.second.bias, "slope": peer.activation.weight}


def rank(device):
    for dataset in ("cora", "amazon_photo"):
        graph, parts, _ = setting(dataset, device)
        peer, rng = PlainGRACE(GRACE(), graph, device), np.random.default_rng(0)
        for _ in range(5):
            peer.epoch()
        judge = TASK.judge(GRACE().load(to_weights(weights_of(peer)), graph, device))
        # Four single removals at each of 25 targets, as a search would ask for them.
        edits = Edits.stack([Edits.at(t, rng.choice(graph.neighbours(t), (4, 1))) for t in parts.test_targets[:25]])
        ours, answers = timed(lambda: judge.answers(edits))  # noqa: B023
        times = []
        for edit, answer in zip(edits[::10], answers[::10], strict=True):
            edge_index, target = graph.edited(edit).to_pyg().edge_index.to(device), edit.targets.item()

            @torch.no_grad()
            def resort(peer=peer, edge_index=edge_index, query=judge.query(target)):  # noqa: B008
                cosines = normalize(peer(peer.data.x, edge_index)) @ query
                return cosines, cosines.argsort(descending=True, stable=True)

            seconds, (cosines, _) = timed(resort, repeats=3)
            assert abs(ranks(cosines[None], edit.targets)[0] - answer) <= 1
            times.append(seconds)
        goal = 10 if device.type == "cuda" else 30
        yield Row(f"Exact rank after a removal: {dataset}", np.median(times), ours / len(edits), goal)


def cleave(device):
    for dataset, sampled in (("cora", 20), ("amazon_photo", 4)):
        judge = briefly_trained(ContrastiveSurrogate(epochs=20, hidden=256), dataset, device)
        aims = [(int(t), judge.query(int(t))) for t in setting(dataset, device)[1].test_targets[:sampled]]
        network = judge.network
        ours, chosen = timed(lambda: [descend([(network, q)], t, BUDGET) for t, q in aims])  # noqa: B023
        baseline, plain = timed(lambda: [plain_deletions(network, q, t, BUDGET, 0) for t, q in aims], 1, warm=False)  # noqa: B023
        assert chosen == plain
        goal = None if device.type == "cuda" else 30
        yield Row(f"CLEAVE's edges for a target: {dataset}", baseline / sampled, ours / sampled, goal)


def training(device):
    on_gpu = device.type == "cuda"
    for dataset in ("dblp", "coauthor_physics") if on_gpu else ("cora", "amazon_photo"):
        graph, _, lesson = setting(dataset, device)
        recipe = GRACE.parse({}, "", dataset)
        epochs = recipe.epochs_of(lesson)
        ours, _ = timed(lambda: next(epochs), repeats=9)  # noqa: B023
        baseline, _ = timed(PlainGRACE(recipe, graph, device).epoch, repeats=3)
        goal = 5 if on_gpu or training_dtype(device) == torch.bfloat16 else 3
        yield Row(f"A contrastive epoch: {dataset}", baseline, ours, goal)


def quality(device):
    """Whether the quick training gives as good a victim as the plain one."""
    from sklearn.linear_model import LogisticRegression

    graph, parts, lesson = setting("cora", device)
    recipe, split = GRACE.parse({"check_every": 0}, "", "cora"), parts.split

    def plain():
        peer = PlainGRACE(recipe, graph, device)
        for _ in range(recipe.epochs):
            peer.epoch()
        return to_weights(weights_of(peer))

    def rate(weights):
        judge = TASK.judge(recipe.load(weights, graph, device))
        embedded = judge.corpus.cpu().numpy()
        probe = LogisticRegression(max_iter=1000).fit(embedded[split.train], graph.labels[split.train])
        return probe.score(embedded[split.test], graph.labels[split.test]), TASK.clean_score(judge, graph, parts)

    (baseline, theirs), (ours, weights) = (timed(f, 1, warm=False) for f in (plain, lambda: recipe.train(lesson)))
    (their_accuracy, their_mrr), (accuracy, mrr) = rate(theirs), rate(weights)
    note = f"probe accuracy {their_accuracy:.1%} and {accuracy:.1%}; mean reciprocal rank {their_mrr:.3f} and {mrr:.3f}"
    yield Row("A whole GRACE training: cora", baseline, ours, note=note)
