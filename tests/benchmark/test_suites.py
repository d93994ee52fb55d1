from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmark.plan.planning import make_plan
from benchmark.suites.budget import Budget
from benchmark.suites.builtin import BUILTIN
from benchmark.suites.methods import attacks_of, victims_of
from benchmark.suites.reading import read_suites
from graphs.errors import UserError
from tests.benchmark.small import GCN, GRAPH, classification, retrieval, run

SUITE = "task: classification\ndatasets: demo\nvictims: gcn\nattackers: [random]  # café\nbudgets: [1, degree]\n"


def labels(suite, **only):
    return [series.attacker.label for series in make_plan(read_suites(suite, only)).series]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"task": "clasification"}, "task: .*did you mean 'classification'"),
        ({"seed": 1}, "did you mean 'seeds'"),
        ({"datasets": ["coraa"]}, "did you mean 'cora'"),
        ({"datasets": ["edges.csv"]}, "{name: mine, path: edges.csv}"),
        ({"datasets": [{"name": "x", "pth": "a"}]}, "did you mean 'path'"),
        ({"datasets": [{"name": "x", "path": "absent.csv"}]}, "absent.csv: No such file"),
        ({"datasets": [{"name": "cora", "data": GRAPH}]}, "taken by a built-in"),
        ({"datasets": [{"name": "x", "data": replace(GRAPH, labels=None)}]}, "needs labels"),
        ({"victims": ["gcn_svdd"]}, "did you mean 'gcn_svd'"),
        ({"victims": ["grace"]}, "grace is for retrieval"),
        ({"victims": [{"gcn": {"epochs": 3}}]}, "the entry with gcn has no name"),
        ({"victims": [GCN | {"dropout": 2}]}, "victim gcn: dropout: .*less than 1"),
        ({"attackers": ["random", "dfad"]}, "did you mean 'dfda'"),
        ({"attackers": [{"name": "dfda", "optimizer": "DE"}]}, "did you mean 'optimiser'"),
        ({"attackers": [{"name": "dfda", "tune": True}]}, "did you mean 'tuned'"),
        ({"attackers": [{"name": "dfda", "iterations": [1, True]}]}, "expected a number"),
        ({"attackers": ["dfda", {"name": "dfda", "iterations": 100}]}, "listed twice"),
        ({"attackers": [{"name": name, "label": "a"} for name in ("dfda", "random")]}, "defined in two ways"),
        ({"attackers": []}, "the list is empty"),
        ({"attackers": ["mine.py"]}, "mine.py:Class"),
        ({"attackers": ["./absent.py:Mine"]}, "cannot load ./absent.py:Mine"),
        ({"attackers": ["json:JSONDecoder"]}, "not a subclass of attacks.Attack"),
        *(({"budgets": [bad]}, "not a whole number") for bad in (0, 1.5, True, "1-5", "degree+" + "9" * 30)),
        ({"seeds": [0, 0]}, "0 is listed twice"),
        ({"targets": 1000}, "more than the 120 test targets"),
        ({"targets": [150]}, "target 150 is not in the graph: its nodes are 0 to 149"),
        ({"targets": "margn"}, "did you mean 'margin'"),
        ({"query": "2hop"}, "retrieval only"),
        (retrieval(scenario="poisoning"), "only scenario: evasion"),
        ({"selection": {"trails": 3}}, "did you mean 'trials'"),
    ],
)
def test_a_slip_gets_one_message_before_anything_is_written(keys, message, tmp_path):
    with pytest.raises(UserError, match=message) as error:
        run(classification() | keys, tmp_path / "out")
    assert "\n" not in str(error.value) and not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", BUILTIN)
def test_builtin_suites_name_real_methods_and_options(name):
    suites = read_suites(name)
    for part in suites.parts:
        place = (part.task, part.datasets[0].name, suites.folder)
        assert all(list(victims_of(entry, *place)) for entry in part.victims)
        assert all(list(attacks_of(entry, *place)) for entry in part.attackers)


def test_sweeps_and_labels():
    attackers = [
        {"name": "dfda", "iterations": [10, 100], "optimiser": ["DE", "OnePlusOne"]},
        {"name": "dfda", "label": "short", "iterations": 1, "candidates": [1, 2]},
        "Degree",
    ]
    assert labels(classification(attackers=attackers)) == [
        "dfda(iterations=10, optimiser=DE)",
        "dfda(iterations=10, optimiser=OnePlusOne)",
        "dfda(optimiser=DE)",
        "dfda(optimiser=OnePlusOne)",
        "short(candidates=1)",
        "short(candidates=2)",
        "degree",
    ]


def test_narrowing_spans_documents():
    both = [classification(attackers=["random", {"name": "dfda", "label": "Mine"}]), retrieval()]
    assert labels(both, attackers="random") == ["random"] * 2
    assert labels(both, attackers=["mine"]) == labels(both, attackers=["DFDA"]) == ["Mine"]
    assert labels(both, victims="grace", datasets=None) == ["random"]
    (part, _) = read_suites(both, {"seeds": 0, "budgets": "degree"}).parts
    assert (part.seeds, [*map(str, part.budgets)]) == ([0], ["degree"])
    with pytest.raises(UserError, match=r"cannot narrow the suite: .*did you mean 'grace'"):
        labels(both, victims=["grase"])
    with pytest.raises(UserError, match=r"document 2: .*'budget'"):
        labels([both[0], both[1] | {"budget": 1}])


def test_arrays_serve_as_lists():
    (part,) = read_suites(classification(seeds=np.arange(2), budgets=range(1, 3), targets=torch.tensor([5, 3]))).parts
    assert (part.seeds, len(part.budgets), part.targets) == ([0, 1], 2, ["5", "3"])


@pytest.mark.parametrize(
    ("rule", "budgets"),
    [(3, [3, 3, 3]), ("degree", [1, 3, 10]), ("0.1 * Degree", [1, 1, 1]), (".5*degree+2", [2, 4, 7])],
)
def test_budgets_round_up_and_are_at_least_one(rule, budgets):
    budget = Budget.parse(rule)
    assert budget.of(np.array([0, 3, 10])).tolist() == budgets and Budget.parse(str(budget)) == budget


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(encoding, tmp_path):
    (tmp_path / "plain.yaml").write_text(SUITE, "utf-8")
    (tmp_path / "windows.yaml").write_text(f"---\n{SUITE}---\n", encoding, newline="\r\n")
    assert read_suites(tmp_path / "windows.yaml").parts == read_suites(tmp_path / "plain.yaml").parts


def test_target_ids_are_read_as_written(tmp_path):
    (tmp_path / "suite.yaml").write_text(f"{SUITE}targets: [007, 7, 1.10, true, 1e3]", "utf-8")
    assert read_suites(tmp_path / "suite.yaml").parts[0].targets == ["007", "7", "1.10", "true", "1e3"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "a suite is a mapping"),
        ("- gcn", "a suite is a mapping"),
        (f"{SUITE}budgets: 3", "duplicate key"),
        (f"{SUITE}seeds: [0", "line 6"),
        (f"{SUITE}seeds: !!python/object/apply:list [[0]]", "could not determine a constructor"),
    ],
)
def test_broken_files(text, message, tmp_path):
    (tmp_path / "suite.yaml").write_text(text, "utf-8")
    with pytest.raises(UserError, match=message):
        read_suites(tmp_path / "suite.yaml")
