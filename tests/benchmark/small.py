"""Small suites on a generated graph, run in this process."""

import sys

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

import benchmark
from benchmark.cli import main
from graphs.synthetic import generate

GRAPH = generate(150, 6, classes=3, features=40, seed=1)
GCN = {"name": "gcn", "epochs": 30}
GRACE = {"name": "grace", "epochs": 3, "hidden": 16, "width": 8}
TIMINGS = ["seconds", "setup_seconds"]


def classification(graph=GRAPH, **keys):
    suite = {"task": "classification", "datasets": [{"name": "small", "data": graph}], "victims": [GCN]}
    return suite | {"attackers": ["random"], "budgets": [2], "targets": 4} | keys


def retrieval(graph=GRAPH, **keys):
    return classification(graph, task="retrieval", victims=[GRACE]) | keys


def run(suite, out, **only):
    return benchmark.run(suite, out, in_process=True, **only)


def rows(out):
    """As pandas alone reads them, in a fixed order, without the timings."""
    table = pd.read_parquet(f"{out}/results").drop(columns=TIMINGS)
    return table.sort_values(["task", "label", "budget_rule", "seed", "victim", "target"], ignore_index=True)


def saved(folder, *suites):
    """The path of a YAML file with these suites, on `GRAPH` in a file beside it."""
    np.savez(folder / "small.npz", **GRAPH.to_arrays())
    documents = [suite | {"datasets": [{"name": "small", "path": "small.npz"}]} for suite in suites]
    YAML(typ="safe", pure=True).dump_all(documents, folder / "suite.yaml")
    return folder / "suite.yaml"


def command(capsys, *arguments):
    """The exit status and all the output of `graphstress ARGUMENTS`."""
    capsys.readouterr()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as end:
        patch.setattr(sys, "argv", ["graphstress", *map(str, arguments)])
        main()
    return int(end.value.code or 0), "".join(capsys.readouterr())
