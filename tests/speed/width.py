"""CPU time and peak memory of every victim and attack on a small and a large graph, and of every command.

python -m tests.speed.width [victims] [attacks] [commands]
"""

import os
import pkgutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import torch
from tabulate import tabulate

from attacks.catalogue import ATTACKS
from attacks.contract.testing import CPU, Bench
from attacks.graphmi import GraphMI
from graphs import Edits, load_dataset
from tests.speed.measuring import BUDGET, apart, candidates, duration, timed
from victims.catalogue import VICTIMS
from victims.classifiers.gcn import GCN
from victims.encoders.retrievers import GRACE
from victims.recipe import Lesson
from victims.tasks.classification import Classification
from victims.tasks.retrieval import Retrieval

GRAPHS, TARGETS = ("cora", "dblp"), 5
TASKS = {"classification": Classification(), "retrieval": Retrieval()}
BENCHES = {}  # built before the forks, which inherit them


def classes(catalogue):
    for task in TASKS:
        for name, (place, _) in catalogue.items():
            if task in (cls := pkgutil.resolve_name(place).for_task(task)).tasks:
                yield name, task, cls


def victim(cls, task, dataset):
    graph, task = load_dataset(dataset), TASKS[task]
    parts, classifying = task.parts(graph, 42), task.name == "classification"
    recipe, lesson = cls(epochs=10 if classifying else 1), Lesson(graph, parts.split, 0, CPU)
    training, weights = timed(lambda: recipe.train(lesson), 1, warm=False)
    judge, targets = task.judge(recipe.load(weights, graph, CPU)), parts.test_targets[:TARGETS]
    edits = Edits.stack([Edits.at(target, graph.neighbours(target)[:BUDGET]) for target in targets])
    edits = candidates(graph, targets, 6) if classifying else edits
    return training / recipe.epochs, timed(lambda: judge.answers(edits), 1)[0] / len(edits)


def attack(cls, task, dataset):
    training_length = ("epochs", "steps") if cls is GraphMI else ("epochs",)
    bench, instance = BENCHES[task, dataset], cls(**{name: 2 for name in training_length if name in cls.model_fields})
    if instance.declines(bench.problem):
        return None
    training, models = timed(lambda: bench.models(instance), 1, warm=False)
    attempts = bench.run(instance, bench.parts.test_targets[:TARGETS], BUDGET, models)
    return training + attempts.setup_seconds, attempts.seconds.mean()


def table(catalogue, measure, headers):
    rows = []
    for name, task, cls in classes(catalogue):
        rows.append([f"`{name}`", task])
        for dataset in GRAPHS:
            times, peak = apart(measure, cls, task, dataset)
            rows[-1] += [*map(duration, times), f"{peak:.1f}"] if times else ["declines", "", ""]
    columns = [f"{dataset}: {header}" for dataset in GRAPHS for header in (*headers, "GB")]
    print(tabulate(rows, ["", "task", *columns], "github", disable_numparse=True), end="\n\n", flush=True)


def commands():
    rows, program = [], Path(sys.executable).with_name("graphstress")
    lines = ["--help", "list", "run demo --dry-run", "run demo", "run demo --in-process --out alone"]
    lines += ["status runs/demo", "leaderboard runs/demo", "report runs/demo", "verify runs/demo"]
    lines += ["select demo --attacker dfda"]
    with TemporaryDirectory() as scratch:
        for number, line in enumerate(lines):
            rows.append([f"`{line}`"])
            environment = os.environ | {"GRAPHSTRESS_CACHE": f"{scratch}/cache{number}"}
            for _ in ("cold", "warm"):
                started, quiet = time.perf_counter(), subprocess.DEVNULL
                child = subprocess.Popen(
                    [program, *line.split()], cwd=scratch, env=environment, stdout=quiet, stderr=quiet
                )
                peak = 0
                while child.poll() is None:
                    with suppress(psutil.Error):
                        peak = max(peak, psutil.Process(child.pid).memory_info().rss)
                    time.sleep(0.01)
                assert child.returncode == 0, line
                rows[-1] += [duration(time.perf_counter() - started), f"{peak / 1e9:.2f}"]
    print(tabulate(rows, ["", "cold", "GB", "warm", "GB"], "github", disable_numparse=True))


def main(parts):
    torch.set_num_threads(1)
    for module in ("torch_geometric.nn", "nevergrad", "sklearn.cluster", "sklearn.linear_model"):
        pkgutil.resolve_name(module)  # once, so that no row pays for an import
    if "victims" in parts:
        table(VICTIMS, victim, ("epoch", "query"))
    if "attacks" in parts:
        for dataset in GRAPHS:
            for task, recipe in zip(TASKS.values(), (GCN(), GRACE(epochs=2, loss_nodes=2048)), strict=True):
                BENCHES[task.name, dataset] = Bench(load_dataset(dataset), task, recipe)
        table(ATTACKS, attack, ("set-up", "target"))
    if "commands" in parts:
        commands()


if __name__ == "__main__":
    main(sys.argv[1:] or ["victims", "attacks", "commands"])
