"""How time and memory grow with the graph.

python -m tests.speed.scale [queries] [cells] [contrastive] [hub]
"""

import os
import sys
from tempfile import TemporaryDirectory

import numpy as np
import torch

import benchmark
from attacks.contract.testing import CPU
from graphs import Edits, load_dataset
from graphs.synthetic import generate
from tests.speed.measuring import BUDGET, apart, candidates, duration, timed
from victims.encoders.retrievers import GRACE
from victims.networks.layers import Layers
from victims.networks.local_gcn import LocalGCN
from victims.recipe import Lesson
from victims.tasks.classification import Classifier
from victims.tasks.retrieval import Retrieval

BRIEF = 10  # epochs; training longer takes no more memory


def generated(nodes):
    return generate(nodes, 20, classes=8, features=500, seed=0)


def query(nodes):
    """As a DFDA cell asks: 100 rounds of three new candidates for each of 50 targets."""
    graph = generated(nodes)
    judge = Classifier(LocalGCN(Layers(*map(torch.randn, [(500, 16), (16,), (16, 8), (8,)])), graph))
    edits = candidates(graph, np.random.default_rng(0).choice(np.flatnonzero(graph.degrees == 20), 50), 300)
    rounds = [edits[start::100] for start in range(100)]
    judge.answers(rounds[0])
    return timed(lambda: [judge.answers(batch) for batch in rounds], 1, warm=False)[0] / len(edits)


def cell(graph, task, victim, attacker, targets):
    suite = {"task": task, "datasets": {"name": "generated", "data": graph()}, "victims": victim}
    suite |= {"attackers": attacker, "budgets": BUDGET, "targets": targets}
    with TemporaryDirectory() as scratch:
        os.environ["GRAPHSTRESS_CACHE"] = scratch
        seconds, summary = timed(lambda: benchmark.run(suite, f"{scratch}/out", in_process=True), 1, warm=False)
        assert summary.done == 1
        return seconds, benchmark.load(summary).seconds.mean()


def million():
    return generated(10**6)


def with_hub():
    graph = generated(10**4)
    return graph.edited(Edits.at(0, np.setdiff1d(np.arange(1, 4000), graph.neighbours(0))[: 3000 - graph.degrees[0]]))


def physics():
    graph = load_dataset("coauthor_physics")
    lesson = Lesson(graph, Retrieval().parts(graph, 42).split, 0, CPU)
    return timed(lambda: GRACE(epochs=2).train(lesson), 1, warm=False)[0]


def report_cell(where, graph, task, attacker, targets):
    victim = {"name": "gcn" if task == "classification" else "grace", "epochs": BRIEF if graph is million else 2}
    (seconds, each), peak = apart(cell, graph, task, victim, attacker, targets)
    print(
        f"{attacker['name']} {where}: {duration(seconds)} in all, {duration(each)} a target, {peak:.1f} GB", flush=True
    )


def main(parts):
    torch.set_num_threads(1)
    for nodes in (10**4, 10**5, 10**6) if "queries" in parts else ():
        print(f"A query on {nodes:,} nodes: {duration(apart(query, nodes)[0])}", flush=True)
    for attacker in ({"name": "dfda"}, {"name": "nettack", "epochs": BRIEF}) if "cells" in parts else ():
        report_cell("on a million nodes", million, "classification", attacker, 50)
    if "contrastive" in parts:
        seconds, peak = apart(physics)
        print(f"Two epochs and a checkpoint's rating on coauthor_physics: {duration(seconds)}, {peak:.1f} GB")
    if "hub" in parts:
        for attacker in ({"name": "dfda"}, {"name": "nettack", "epochs": 2}):
            report_cell("at a hub of degree 3,000", with_hub, "classification", attacker, [0])
        for attacker in ({"name": "cleave", "epochs": 2}, {"name": "scout"}):
            report_cell("at a hub of degree 3,000", with_hub, "retrieval", attacker, [0])


if __name__ == "__main__":
    main(sys.argv[1:] or ["queries", "cells", "contrastive", "hub"])
