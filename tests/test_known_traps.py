"""What users of similar tools ran into. Each is impossible here, or ends in a message that names the cause."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import torch

import benchmark
from attacks.random import Random
from graphs.datasets import load_dataset
from graphs.errors import UserError
from graphs.synthetic import generate
from tests.benchmark.small import GCN, GRAPH, classification, rows, run


def edges(data):
    return set(map(tuple, data.edge_index.T.tolist()))


def test_real_valued_features_are_never_flipped(tmp_path):
    with pytest.raises(UserError, match="non-binary features"):
        run(classification(replace(GRAPH, features=GRAPH.features / 2), perturb="features"), tmp_path)


def test_jaccard_is_skipped_without_features(tmp_path):
    summary = run(classification(replace(GRAPH, features=None), victims=[GCN, "gcn_jaccard"]), tmp_path)
    assert summary.done == 1 and "features" in summary.skipped[0]["reason"]


def test_a_directed_graph_is_made_undirected_and_the_run_says_so(tmp_path, capsys):
    data = GRAPH.to_pyg()
    data.edge_index = data.edge_index[:, data.edge_index[0] < data.edge_index[1]]
    run(classification(data, attackers=["nettack"]), tmp_path)
    assert set(rows(tmp_path)["graph"]) == {GRAPH.digest} and "direct" in capsys.readouterr().err


def test_every_node_but_the_target_is_within_reach(tmp_path):
    run(classification(budgets=200, targets=[7]), tmp_path)
    random = rows(tmp_path).iloc[0]
    assert sorted([*random["edges_added"], *random["edges_removed"]]) == [n for n in range(150) if n != 7]


def test_an_edge_costs_one_flip_for_both_directions(tmp_path):
    run(classification(budgets=3), tmp_path)
    changed = edges(benchmark.attacked_graph(tmp_path, rows(tmp_path).iloc[0])) ^ edges(GRAPH.to_pyg())
    assert len(changed) == 6 and changed == {(b, a) for a, b in changed}


def test_the_two_coras_have_two_names(real_data):
    assert (load_dataset("cora").num_nodes, load_dataset("cora_lcc").num_nodes) == (2708, 2485)


def test_global_seeds_change_nothing(tmp_path, monkeypatch):
    for seed in (1, 2):
        monkeypatch.setenv("GRAPHSTRESS_CACHE", str(tmp_path / f"cache {seed}"))
        np.random.seed(seed), torch.manual_seed(seed)
        run(classification(), tmp_path / str(seed))
    assert rows(tmp_path / "1").equals(rows(tmp_path / "2"))


def test_an_option_that_would_be_ignored_is_refused(tmp_path):
    for attacker in ({"name": "random", "iterations": 5}, {"name": "prbcd", "model": "victim", "hidden": 8}):
        with pytest.raises(UserError, match="option"):
            run(classification(attackers=[attacker]), tmp_path)


def test_gat_and_sage_can_be_attacked(tmp_path):
    victims = [{"name": name, "epochs": 20} for name in ("gat", "sage")]
    assert run(classification(victims=victims, attackers=[{"name": "dfda", "iterations": 10}]), tmp_path).done == 2
    assert (rows(tmp_path).eval("margin_after - margin_before").groupby(rows(tmp_path)["victim"]).mean() < 0).all()


def test_a_graph_whose_dense_matrix_would_take_40_gb(tmp_path):
    graph, quick = generate(100_000, 3, classes=2, features=20, seed=0), {"epochs": 2}
    attackers = [{"name": name} | quick for name in ("nettack", "fga")]
    tracemalloc.start()
    summary = run(classification(graph, victims=[GCN | quick], attackers=attackers, targets=1), tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert summary.done == 2 and peak < 2**29


def test_a_cut_off_file_says_what_to_fetch_and_leaves_no_cache(tmp_path, monkeypatch):
    (tmp_path / "nettack").mkdir()
    (tmp_path / "nettack/cora.npz").write_bytes(b"PK\x03\x04")
    monkeypatch.setenv("GRAPHSTRESS_DATA", str(tmp_path))
    monkeypatch.setenv("GRAPHSTRESS_CACHE", str(tmp_path / "cache"))
    with pytest.raises(UserError, match=r"https://.*cora\.npz"):
        run(classification(datasets="cora_lcc"), tmp_path / "out")
    assert not list(tmp_path.glob("cache/**/*.npz"))


def test_attacked_graphs_can_be_exported(tmp_path):
    run(classification(perturb="features"), tmp_path)
    row = rows(tmp_path).iloc[0]
    changed = (benchmark.attacked_graph(tmp_path, row).x != GRAPH.to_pyg().x).nonzero().tolist()
    assert changed == [[row["target"], feature] for feature in row["features_flipped"]]


def test_one_failing_target_fails_its_whole_cell(tmp_path, monkeypatch):
    monkeypatch.setattr(Random, "run", lambda self, view: 1 / 0 if view.target == 7 else view.edits())
    summary = run(classification(attackers=["random", "degree"], targets=[5, 7]), tmp_path)
    assert "ZeroDivisionError" in summary.failed[0]["reason"] and set(rows(tmp_path)["label"]) == {"degree"}
