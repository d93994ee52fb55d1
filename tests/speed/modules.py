"""Scoring candidates on receptive fields, against PyG's full forward pass on ready tensors."""

import time
from itertools import product

import numpy as np
import torch

from graphs import Edits, load_dataset
from tests.plain.modules import plain_module
from tests.speed.measuring import Row
from victims.modules import zoo
from victims.modules.adapter import Adapter
from victims.modules.network import ModuleNetwork
from victims.recipe import Lesson
from victims.tasks.classification import Classification

CPU = torch.device("cpu")
BUDGET, TARGETS, CANDIDATES, FULL_PASSES = 5, 10, 200, 5


def compare(victim_name, dataset, as_own=False):
    """CPU seconds a candidate: (the full pass, ours). With `as_own`, ours runs the usual module as a user's."""
    graph, rng = load_dataset(dataset), np.random.default_rng(0)
    parts = Classification().parts(graph, 42)
    victim = getattr(zoo, victim_name.upper()).for_task("classification")(epochs=10)
    weights = victim.train(Lesson(graph, parts.split, 0, CPU))
    network, usual = victim.load(weights, graph, CPU), plain_module(victim, weights)
    if as_own:
        network = ModuleNetwork(Adapter(usual), graph, CPU)

    batches = []
    for target in rng.choice(parts.validation_targets, TARGETS, replace=False):
        others = np.delete(np.arange(graph.num_nodes), target)
        batches.append(Edits.at(target, [rng.choice(others, BUDGET, replace=False) for _ in range(CANDIDATES)]))
    network.at_target(batches[0])  # probes the depth
    start = time.process_time()
    answers = [network.at_target(batch) for batch in batches]
    ours = (time.process_time() - start) / (TARGETS * CANDIDATES)

    passes = []
    for batch, answer in zip(batches[:FULL_PASSES], answers, strict=False):
        data = graph.edited(batch[0]).to_pyg()
        with torch.no_grad():
            start = time.process_time()
            outputs = usual(data.x, data.edge_index)
            passes.append(time.process_time() - start)
        torch.testing.assert_close(answer[0], outputs[batch.targets[0]], rtol=1e-4, atol=1e-4)
    return float(np.median(passes)), ours


def rows(device):
    for name, dataset, as_own in product(("gat", "sage"), ("cora_lcc", "dblp"), (False, True)):
        yield Row(
            f"Score a {name} candidate{', as an own model' * as_own}: {dataset}", *compare(name, dataset, as_own), 20
        )
