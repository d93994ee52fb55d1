import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import benchmark
from attacks.random import Random
from benchmark.results.schema import ROWS
from graphs.edits import Edits
from graphs.errors import UserError
from graphs.own import read_graph
from tests.benchmark.small import GCN, GRACE, GRAPH, classification, retrieval, rows, run
from victims.classifiers.gcn import GCN as GCNRecipe

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
PLUGIN = """
from attacks import Attack

class Mine(Attack):
    def run(self, view):
        return view.edits(view.partners[{}])
"""


def counts(summary):
    return summary.done, summary.reused, summary.outdated


def test_pandas_alone_reads_every_row_of_both_tasks(tmp_path):
    run([classification(budgets=[1, "degree"], perturb=["structure", "both"]), retrieval(targets=None)], tmp_path)
    table = pd.read_parquet(tmp_path / "results")
    assert list(table) == ROWS.names and table["task"].value_counts().to_dict() == {
        "classification": 16,
        "retrieval": 6,
    }
    relative = table.query("budget_rule == 'degree'")
    assert (relative["budget"] == GRAPH.degrees[relative["target"]]).all()
    spent = sum(table[column].map(len) for column in ("edges_added", "edges_removed", "features_flipped"))
    assert (spent == table["budget"]).all()


def test_only_new_cells_run_and_any_order_gives_the_same_rows(tmp_path, monkeypatch):
    suite = classification(attackers=["random", "fga"], budgets=[1, 2], seeds=[0, 1])
    assert counts(run(suite, tmp_path / "a", attackers="fga", budgets=2, seeds=1)) == (1, 0, 0)
    assert counts(run(suite, tmp_path / "a", attackers="fga", seeds=1)) == (1, 1, 0)
    assert counts(run(suite, tmp_path / "a", seeds=1)) == (2, 2, 0)
    assert counts(run(suite, tmp_path / "a")) == (4, 4, 0)
    monkeypatch.setenv("GRAPHSTRESS_CACHE", str(tmp_path / "cold"))
    run(suite, tmp_path / "b")
    assert rows(tmp_path / "a").equals(rows(tmp_path / "b"))
    cells = rows(tmp_path / "a").groupby(["seed", "cell"]).agg(model=("model", "first"), targets=("target", tuple))
    assert (cells.groupby("seed").nunique() == 1).all(axis=None) and cells["model"].nunique() == 2


def test_a_resumed_run_takes_the_weights_in_its_folder(tmp_path, monkeypatch):
    run(classification(), tmp_path / "out")
    monkeypatch.setenv("GRAPHSTRESS_CACHE", str(tmp_path / "cold"))
    monkeypatch.setattr(GCNRecipe, "train", None)
    assert counts(run(classification(budgets=[2, 3]), tmp_path / "out")) == (1, 1, 0)
    assert rows(tmp_path / "out")["model"].nunique() == 1


def labelled(**changes):
    attacker = {"name": "fga", "label": "mine", "epochs": changes.pop("epochs", 5)}
    return classification(attackers=[attacker], victims=[GCN | {"label": "v", **changes.pop("gcn", {})}], **changes)


@pytest.mark.parametrize(
    "change",
    [
        {"epochs": 6},
        {"gcn": {"hidden": 8}},
        {"graph": GRAPH.edited(Edits.at(0, [1]))},
        {"graph": replace(GRAPH, features=GRAPH.features[:, ::-1])},
        {"targets": 3},
        {"split_seed": 1},
    ],
)
def test_a_name_that_means_something_new_outdates_all_its_rows(change, tmp_path):
    run(labelled(seeds=[0, 1]), tmp_path)
    old = rows(tmp_path)
    assert counts(run(labelled(**change), tmp_path)) == (1, 0, 2)
    assert not set(rows(tmp_path)["cell"]) & set(old["cell"])
    assert counts(run(labelled(seeds=[0, 1]), tmp_path)) == (0, 2, 1)
    assert rows(tmp_path).equals(old)


@pytest.mark.parametrize(("method", "expected"), [(Random, (1, 1, 1)), (GCNRecipe, (2, 0, 2))])
def test_a_new_version_outdates_only_its_own_rows(method, expected, tmp_path, monkeypatch):
    suite = classification(attackers=["random", "degree"])
    run(suite, tmp_path)
    monkeypatch.setattr(method, "version", method.version + 1)
    assert counts(run(suite, tmp_path)) == expected


def test_editing_a_plugin_outdates_its_rows(tmp_path):
    suite = classification(attackers=[f"{tmp_path}/attacks.py:Mine"], targets=[5])
    for place, outdated in ((0, 0), (1, 1)):
        (tmp_path / "attacks.py").write_text(PLUGIN.format(place))
        assert counts(run(suite, tmp_path / "out")) == (1, 0, outdated)
        (row,) = rows(tmp_path / "out").itertuples()
        assert [*row.edges_added, *row.edges_removed] == [place]


def test_a_package_edited_after_its_import_is_refused(tmp_path, monkeypatch):
    (tmp_path / "my_attacks").mkdir()
    (tmp_path / "my_attacks/first.py").write_text(PLUGIN.format(0))
    monkeypatch.syspath_prepend(tmp_path)
    suite = classification(attackers=["my_attacks.first:Mine"])
    assert run(suite, tmp_path / "out").done == 1
    (tmp_path / "my_attacks/first.py").write_text(PLUGIN.format(1))
    with pytest.raises(UserError, match="restart Python"):
        run(suite, tmp_path / "out")
    del sys.modules["my_attacks"], sys.modules["my_attacks.first"]


def test_a_surrogate_beyond_the_access_stops_the_suite_by_name(tmp_path):
    needs = (
        "\n    def needs(self, problem):\n        from victims.classifiers.gcn import GCN\n        return {'a': GCN()}"
    )
    (tmp_path / "mine.py").write_text(PLUGIN.format(0) + needs)
    with pytest.raises(UserError, match="attacker Mine: the model 'a' trains on labels"):
        run(classification(attackers=[f"{tmp_path}/mine.py:Mine"]), tmp_path / "out")


def test_the_example_attack(tmp_path):
    assert len((EXAMPLES / "attack/attack.py").read_text().splitlines()) < 25
    assert (EXAMPLES / "attack/attack.py").read_text() in (EXAMPLES.parent / "own-attack.md").read_text()
    assert run(EXAMPLES / "attack/suite.yaml", tmp_path).done == 3
    assert set(rows(tmp_path)["label"]) == {"random", "Unlike", "Unlike(tuned)"}


@pytest.mark.parametrize("rule", ["margin", "degree"])
def test_target_rules_draw_correctly_classified_nodes(rule, tmp_path):
    run(classification(targets={"rule": rule, "count": 8}), tmp_path)
    assert rows(tmp_path)["target"].nunique() == 8 and (rows(tmp_path)["margin_before"] > 0).all()


def test_pyg_data_with_text_ids(tmp_path):
    data = GRAPH.to_pyg()
    data.node_ids = [f"paper {node}" for node in range(GRAPH.num_nodes)]
    run(classification(data, targets=["paper 7", "paper 12"]), tmp_path / "named")
    run(classification(targets=np.array([12, 7])), tmp_path / "plain")
    assert list(benchmark.load(tmp_path / "named", ids=True)["target"]) == ["paper 7", "paper 12"]
    assert rows(tmp_path / "named")["margin_after"].equals(rows(tmp_path / "plain")["margin_after"])
    (record,) = (tmp_path / "plain/runs").iterdir()
    assert json.loads(record.read_text())["suite"][0]["targets"] == [12, 7]


def test_cora_ml_gives_the_same_rows_as_tables(real_data, tmp_path):
    path = Path(real_data) / "own/cora_ml.npz"
    graph = read_graph(path)
    pd.DataFrame(np.transpose(graph.adjacency.nonzero()), columns=["source", "target"]).to_csv(
        tmp_path / "edges.csv", index=False
    )
    nodes = pd.DataFrame(graph.features.toarray()).add_prefix("word")
    nodes.assign(id=nodes.index, label=graph.labels).to_parquet(tmp_path / "nodes.parquet")
    sources = {"npz": {"path": path}, "tables": {"path": tmp_path / "edges.csv", "nodes": tmp_path / "nodes.parquet"}}
    for name, source in sources.items():
        keys = {"datasets": [{"name": "cora_ml", **source}], "attackers": ["random", "degree"]}
        suites = [classification(**keys), retrieval(victims=[GRACE | {"loss_nodes": 256}], **keys)]
        assert run(suites, tmp_path / name).done == 4
    digests = ["cell", "graph", "protocol"]  # they cover the node ids, which only the tables have
    pd.testing.assert_frame_equal(*(rows(tmp_path / name).drop(columns=digests) for name in sources))
