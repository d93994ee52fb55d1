"""Node classification, beside DeepRobust and PyG."""

import io
import signal
import traceback
import warnings
from contextlib import redirect_stdout

import numpy as np
import torch
from torch_geometric.nn import GCNConv
from torch_geometric.utils import k_hop_subgraph

from attacks.dfda import DFDA
from attacks.fga import FGA
from attacks.nettack import Nettack
from tests.peers import deeprobust
from tests.speed.measuring import BUDGET, Row, candidates, classifier, correct_targets, timed
from victims.classifiers.jaccard import GCNJaccard
from victims.classifiers.svd import GCNSVD
from victims.recipe import Lesson
from victims.tasks.classification import Classifier, probabilities

warnings.filterwarnings("ignore", module="deeprobust|scipy")
warnings.filterwarnings("ignore", "Changing the sparsity structure")


def each_of(edits, prepare, score):
    """Seconds for `score` alone on each edit set, and its answers."""
    runs = [timed(lambda ready=prepare(edit): score(*ready), repeats=3) for edit in edits]  # noqa: B008
    return np.median([seconds for seconds, _ in runs]), torch.stack([logits.detach() for _, logits in runs])


def by_predict(bench, model, edits):
    return each_of(
        edits,
        lambda edit: (*deeprobust.matrices(bench.graph.edited(edit)), edit.targets.item()),
        lambda features, adjacency, target: model.predict(features, adjacency)[target],
    )


def scoring(device):
    bench = classifier()
    edits, layers = candidates(bench.graph, correct_targets(bench, 50), 100), bench.victim.network.layers
    ours, answers = timed(lambda: bench.victim.answers(edits), repeats=15)
    first, second = GCNConv(*layers.w1.shape), GCNConv(*layers.w2.shape)
    for layer, weight, bias in ((first, layers.w1, layers.b1), (second, layers.w2, layers.b2)):
        layer.load_state_dict({"lin.weight": weight.T, "bias": bias})

    @torch.no_grad()
    def whole(data, target):
        return second(first(data[0], data[1]).relu(), data[1])[target]

    def k_hop(data, target):
        nodes, edge_index, place, _ = k_hop_subgraph(target, 3, data[1], relabel_nodes=True)  # 3: for the degrees
        return whole((data[0][nodes], edge_index), place.item())

    def tensors(edit):
        data = bench.graph.edited(edit).to_pyg()
        return (data.x, data.edge_index), edit.targets.item()

    sample = edits[::250]
    for name, goal, (baseline, logits) in (
        ("DeepRobust predict", 2000, by_predict(bench, deeprobust.gcn(bench.victim.network), sample)),
        ("PyG, whole graph", None, each_of(sample, tensors, whole)),
        ("PyG, k-hop subgraph", None, each_of(sample, tensors, k_hop)),
    ):
        np.testing.assert_allclose(answers[::250], probabilities(logits), atol=1e-5)
        yield Row(f"Score a GCN candidate: {name}", baseline, ours / len(edits), goal)


class OverPredict(Classifier):
    """Answers each query with DeepRobust's `predict`, on a copy of the graph or by flipping there and back."""

    def __init__(self, network, copying):
        super().__init__(network)
        self.model, self.copying = deeprobust.gcn(network), copying
        self.features, self.adjacency = deeprobust.matrices(network.graph)  # CSR, on which it is quickest

    def answers(self, edits):
        return probabilities(torch.stack([self.answer(*edit.single()[:2]) for edit in edits]))

    def answer(self, target, partners):
        def flip():
            ends = np.full_like(partners, target)
            places = np.r_[ends, partners], np.r_[partners, ends]
            adjacency[places] = 1 - adjacency[places]
            adjacency.eliminate_zeros()

        adjacency = self.adjacency.copy() if self.copying else self.adjacency
        if len(partners):
            flip()
        logits = self.model.predict(self.features, adjacency)[target].detach()
        if len(partners) and not self.copying:
            flip()
        return logits


def dfda(device):
    bench, attack = classifier(), DFDA()
    targets, judge = correct_targets(bench, 50), bench.victim
    ours, attempts = timed(lambda: bench.run(attack, targets, BUDGET), repeats=1)
    baselines = {}
    for copying in (True, False):
        bench.victim = OverPredict(judge.network, copying)
        # Every target costs the peer the same 301 passes, so a fifth of them is timed.
        seconds, theirs = timed(lambda: bench.run(attack, targets[:10], BUDGET), repeats=1, warm=False)
        baselines["copying" if copying else "flipping back"], bench.victim = 5 * seconds, judge
        same = np.mean([set(a) == set(b) for a, b in zip(theirs.edits.partners, attempts.edits.partners, strict=False)])
        assert same >= 0.7, "the searches should part only where rounding decides between two candidates"
    note = f"{nevergrad_share(bench, attack, targets):.0%} inside Nevergrad"
    for name, baseline in baselines.items():
        judged = baseline == min(baselines.values())
        yield Row(f"DFDA, 50 targets: over predict, {name}", baseline, ours, 30 if judged else None, note * judged)


def nevergrad_share(bench, attack, targets):
    """The share of samples, a millisecond of CPU time apart, that have Nevergrad on the stack."""
    samples = []

    def sample(_, frame):
        samples.append(any("nevergrad/" in caller.f_code.co_filename for caller, _ in traceback.walk_stack(frame)))

    signal.signal(signal.SIGPROF, sample)
    signal.setitimer(signal.ITIMER_PROF, 0.001, 0.001)
    bench.run(attack, targets, BUDGET)
    signal.setitimer(signal.ITIMER_PROF, 0)
    return np.mean(samples)


def surrogate_attacks(device):
    for dataset in ("cora_lcc", "citeseer_lcc", "polblogs"):
        bench = classifier(dataset)
        graph, targets = bench.graph, correct_targets(bench, 50)
        peers = (
            (Nettack.for_task("classification")(), 50, 5, lambda m, t, g=graph: deeprobust.nettack(m, g, t, BUDGET)),
            (FGA(), 300, 3, lambda m, t, g=graph: deeprobust.fga(m, g, [t], t, BUDGET)),
        )
        for (attack, goal, sampled, peer), name in zip(peers, ("Nettack", "FGA"), strict=True):
            models = bench.models(attack)
            ours, attempts = timed(lambda: bench.run(attack, targets, BUDGET, models))  # noqa: B023
            model = deeprobust.gcn(*models.values())
            runs = [
                timed(lambda: peer(model, int(target)), repeats=1, warm=name == "Nettack" and target == targets[0])  # noqa: B023
                for target in targets[:sampled]
            ]
            same = sum(
                set(a.single()[1]) == set(b.single()[1]) for (_, a), b in zip(runs, attempts.edits, strict=False)
            )
            assert same >= sampled - 1, "only a tie may part them"
            baseline = np.mean([seconds for seconds, _ in runs])
            yield Row(
                f"{name}, a target: {dataset}", baseline, ours / len(targets), goal, f"same flips: {same}/{sampled}"
            )


def fitted(bench, edit):
    """The target's output after DeepRobust's `fit` on the edited graph."""
    from deeprobust.graph.defense import GCN

    graph, split = bench.graph, bench.parts.split
    model = GCN(graph.inputs.shape[1], 16, graph.num_classes, device="cpu")
    model.fit(*deeprobust.matrices(graph.edited(edit)), graph.labels.copy(), split.train, split.validation)
    return model.output[edit.targets.item()]


def poisoning(device):
    bench = classifier()
    graph, split, targets = bench.graph, bench.parts.split, correct_targets(bench, 50)
    edits = bench.run(Nettack.for_task("classification")(), targets, 2).edits
    lesson = Lesson(graph.with_labels_of(bench.parts.labelled), split, 0, bench.device)
    ours, logits = timed(lambda: bench.recipe.poisoned(lesson, edits), repeats=1)
    attacked, theirs = iter(edits), []
    baseline, _ = timed(lambda: theirs.append(fitted(bench, next(attacked)).argmax().item()), repeats=9)
    same = int((logits.argmax(1)[:10].numpy() == theirs).sum())
    assert same >= 7, "the two draw other random numbers, but should mostly end at the same class"
    yield Row(
        "Poisoning, a retrained target: DeepRobust fit", baseline, ours / len(edits), 12, f"same class: {same}/10"
    )


def defences(device):
    for victim, name, goal, each in ((GCNJaccard, "Jaccard", 500, 3), (GCNSVD, "SVD", 50, 3)):
        bench = classifier(victim=victim)
        edits = candidates(bench.graph, correct_targets(bench, 50), each)  # one round of DFDA
        ours, answers = timed(lambda: bench.victim.answers(edits))  # noqa: B023
        with redirect_stdout(io.StringIO()):
            baseline, logits = by_predict(bench, deeprobust.defence(name, bench.victim.network), edits[::30])
        gap = abs(answers[::30] - probabilities(logits)).max()
        assert gap < 1e-3
        yield Row(f"A query to GCN-{name}: DeepRobust predict", baseline, ours / len(edits), goal, f"within {gap:.0e}")
