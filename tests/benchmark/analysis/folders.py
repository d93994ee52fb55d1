"""Result folders with known contents."""

import json

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from benchmark.results.folder import Folder
from benchmark.results.schema import AXES, PLAN, ROWS, TRIALS
from graphs.graph import Graph
from graphs.hashing import digest_arrays

NODES = 60
HOSTILE = ["<script>alert(1)</script>", "_a_b & 50%", "=1+1", r"[bold]x|y[/bold] $\nope$ :smile:"]


def ring_with_chords():
    """Node i is named n<i>, and is joined to i + 1; the first ten are also joined to the five after that."""
    pairs = [(i, (i + step) % NODES) for i in range(NODES) for step in range(1, 7 if i < 10 else 2)]
    half = sp.csr_array((np.ones(len(pairs)), np.transpose(pairs)), shape=(NODES, NODES))
    names = np.array([f"n{i}" for i in range(NODES)])
    return Graph(half + half.T, sp.eye_array(NODES), np.arange(NODES) % 3, names)


GRAPH = ring_with_chords()


def axes(label, seed=0, budget=1, task="classification", **others):
    return {
        "task": task,
        "scenario": "evasion",
        "perturb": "structure",
        "query": "2hop" if task == "retrieval" else None,
        "dataset": "ring",
        "victim": "gcn",
        "attacker": label.partition("(")[0],
        "label": label,
        "budget_rule": str(budget),
        "seed": seed,
    } | others


def file_name(cell):
    return digest_arrays({axis: np.array([str(cell[axis])]) for axis in AXES})


def write_cell(location, label, scores, seed=0, budget=1, task="classification", **columns):
    """A cell whose targets, 0 onwards unless given, have these successes or position changes."""
    scores = np.asarray(scores)
    targets = np.asarray(columns.pop("target", range(len(scores))))
    cell = axes(label, seed, budget, task) | {axis: columns.pop(axis) for axis in AXES if axis in columns}
    values = cell | {
        "access": "graph",
        "budget": budget,
        "cell": file_name(cell),
        "params": "{}",
        "graph": GRAPH.digest,
        "protocol": "protocol",
        "method": "method",
        "model": f"model{seed}",
        "clean_score": 0.8,
        "target": targets,
        "degree": GRAPH.degrees[targets % NODES],
        "edges_added": [[(target + 30) % NODES] for target in targets],
        "edges_removed": [[(target + 1) % NODES] * (budget != 1) for target in targets],
        "features_flipped": [[]] * len(targets),
        "queries": 0,
        "seconds": 0.01,
        "setup_seconds": 1.0,
        "success": scores > 0,
    }
    if task == "retrieval":
        values |= {"rank_before": 1, "rank_after": 1 + scores, "position_change": scores}
    else:
        values |= {
            "true_class": targets % 3,
            "margin_before": 0.5,
            "margin_after": 0.3 - 0.6 * scores,
            "misled": (scores > 0) & (targets % 2 == 0),
            "probabilities_before": [np.roll([0.7, 0.2, 0.1], target) for target in targets],
            "probabilities_after": [
                np.roll([0.3, 0.6, 0.1] if won else [0.6, 0.3, 0.1], target)
                for target, won in zip(targets, scores, strict=True)
            ],
        }
    values = dict.fromkeys(ROWS.names) | values | columns
    full = {name: v if isinstance(v, list | np.ndarray) else [v] * len(targets) for name, v in values.items()}
    folder = Folder.create(location)
    folder.keep_graph(GRAPH)
    folder.write_table(f"results/{file_name(cell)}.parquet", pa.table(full, schema=ROWS))


def write_unfinished(location, cells):
    """Plan these cells, given as (axes, state, reason), and give them no rows."""
    folder = Folder.create(location)
    plan = [cell | {"file": file_name(cell)} for cell, _, _ in cells]
    folder.write_table("plan.parquet", pa.Table.from_pylist(plan, PLAN))
    for cell, state, reason in cells:
        if state != "left":
            folder.write_json(f"problems/{file_name(cell)}.json", {"state": state, "reason": reason})


def write_study(location, task="classification", dataset="ring", extra_labels=()):
    """A small run with something for every figure."""
    rng = np.random.default_rng(0)
    entries = {
        "whitebox": (0.45, "graph+weights", None),
        "dfda": (0.35, "graph+queries", 100),
        "dfda(iterations=10)": (0.25, "graph+queries", 10),
        "random": (0.02, "graph", None),
    } | dict.fromkeys(extra_labels, (0.2, "graph+labels", None))
    for label, (strength, access, iterations) in entries.items():
        for budget in (1, 2):
            for seed in range(3):
                scores = (rng.random(30) < strength * budget).astype(int)
                search = iterations and {
                    "params": json.dumps({"iterations": iterations, "population": 3}),
                    "queries": rng.integers(iterations, 3 * iterations, 30),
                    "loss_trace": list(rng.random((30, iterations))),
                }
                scores *= rng.integers(1, 40, 30) if task == "retrieval" else 1
                columns = {"dataset": dataset, "access": access, "seconds": strength / 10, **(search or {})}
                write_cell(location, label, scores, seed, budget, task, **columns)
    write_unfinished(location, [(axes("nettack", task=task, dataset=dataset), "skipped", "needs <b>labels</b>")])

    folder = Folder.open(location)
    study = {"study": "one", "dataset": dataset, "attacker": "dfda", "label": "dfda(tuned)", "options": "{}"}
    trials = [
        study | {"trial": i, "score": score, "default": i == 0, "stopped_early": i == 1, "chosen": i == 2}
        for i, score in enumerate([0.4, 0.2, 0.6, 0.5])
    ]
    folder.write_table("selection/one.parquet", pa.Table.from_pylist(trials, TRIALS))
    run = {"suite": {"datasets": [dataset]}, "packages": {"torch": "2.11.0"}, "hardware": {"cpus": 2}}
    folder.write_json("runs/one.json", {"started": "2026-01-01T12:00:00+00:00", **run})
