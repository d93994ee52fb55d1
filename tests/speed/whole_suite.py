"""A whole suite by the command line from a cold cache, beside a DeepRobust script. Both use two cores."""

import json
import multiprocessing
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

import benchmark
from attacks.dfda import DFDA
from attacks.nettack import Nettack
from tests.peers import deeprobust
from tests.speed.classification import OverPredict, fitted
from tests.speed.measuring import Row, classifier, correct_targets

BUDGETS, TARGETS = [1, 2, 3, 4, 5], 50
SAMPLED = 4  # targets that the script attacks at each budget; its time is scaled to all 50
SUITE = {
    "task": "classification",
    "scenario": ["evasion", "poisoning"],
    "datasets": "cora_lcc",
    "victims": "gcn",
    "attackers": ["nettack", "dfda"],
    "budgets": BUDGETS,
}


def script(half):
    """Attacks each target once for both scenarios. Start-up, training and compiling are not counted."""
    torch.set_num_threads(1)
    bench = classifier()
    graph, bench.victim = bench.graph, OverPredict(bench.victim.network, copying=False)
    surrogate = deeprobust.gcn(*bench.models(Nettack.for_task("classification")()).values())
    targets = correct_targets(bench, SAMPLED)[half::2].tolist()
    deeprobust.nettack(surrogate, graph, targets[0], 1)
    started, successes = time.perf_counter(), []
    for target in targets:
        for budget in BUDGETS:
            for edit in (
                deeprobust.nettack(surrogate, graph, target, budget),
                bench.run(DFDA(), [target], budget).edits,
            ):
                for answer in (bench.victim.answers(edit), fitted(bench, edit)):
                    successes.append(answer.argmax().item() != graph.labels[target])
    return time.perf_counter() - started, sum(successes) / len(successes)


def rows(device):
    with TemporaryDirectory() as scratch:
        Path(scratch, "suite.yaml").write_text(json.dumps(SUITE))
        command = [Path(sys.executable).with_name("graphstress"), "run", "suite.yaml", "--out", "out"]
        environment = os.environ | {"GRAPHSTRESS_CACHE": f"{scratch}/cache"}
        started = time.perf_counter()
        subprocess.run(command, cwd=scratch, env=environment, check=True, capture_output=True)
        ours, results = time.perf_counter() - started, benchmark.load(f"{scratch}/out")
    assert len(results) == 4 * len(BUDGETS) * TARGETS
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        seconds, rates = zip(*pool.map(script, (0, 1), chunksize=1), strict=True)
    note = f"success {sum(rates) / 2:.0%} on {SAMPLED} targets and {results.success.mean():.0%} on {TARGETS}"
    yield Row("A whole suite, cold: DeepRobust script", sum(seconds) / 2 * TARGETS / SAMPLED, ours, 20, note)
