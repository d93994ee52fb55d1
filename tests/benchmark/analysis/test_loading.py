import subprocess
import sys

import pandas as pd
import pytest

import benchmark
from benchmark.results.folder import Folder
from benchmark.results.schema import ROWS
from graphs.errors import UserError
from tests.benchmark.analysis.folders import GRAPH, write_cell


@pytest.fixture
def folder(tmp_path):
    for budget in (1, 2, 5):
        write_cell(tmp_path, "random", [1, 0, 0], budget=budget)
    write_cell(tmp_path, "cleave", [4, 0], task="retrieval", dataset="other")
    return tmp_path


def test_load_gives_what_pandas_reads(folder):
    rows, plain = benchmark.load(folder), pd.read_parquet(folder / "results")
    assert list(rows) == ROWS.names
    pd.testing.assert_frame_equal(rows, plain)


def test_filters_and_columns(folder):
    rows = benchmark.load(folder.as_uri(), columns=["budget", "target"], dataset="ring", budget=[1, 5], success=True)
    assert sorted(rows.to_numpy().tolist()) == [[1, 0], [5, 0]]
    assert len(benchmark.load(folder, query=None, budget_rule=2, target=range(2))) == 2
    assert benchmark.load(folder, dataset="absent").shape == (0, len(ROWS))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"datset": "ring"}, "did you mean 'dataset'"),
        ({"columns": ["sucess"]}, "did you mean 'success'"),
        ({"seed": "first"}, "cannot filter seed"),
        ({"edges_added": 3}, "holds lists"),
    ],
)
def test_bad_arguments_are_named(folder, arguments, message):
    with pytest.raises(UserError, match=message):
        benchmark.load(folder, **arguments)


def test_bad_folders_are_named(folder):
    with pytest.raises(UserError, match="at least one"):
        benchmark.load()
    with pytest.raises(UserError, match="not a result folder"):
        benchmark.load(folder / "results")
    (folder / "results" / "torn.parquet").write_bytes(b"PAR1 and no more")
    with pytest.raises(UserError, match=r"torn\.parquet"):
        benchmark.load(folder)


def test_a_cell_in_two_folders_counts_once(tmp_path):
    write_cell(tmp_path / "a", "random", [1, 1])
    write_cell(tmp_path / "b", "random", [0, 0])
    write_cell(tmp_path / "b", "random", [0, 1], seed=1)
    Folder.create(tmp_path / "empty")
    folders = [tmp_path / name for name in ("a", "empty", "b", "a")]
    assert benchmark.load(*folders)["success"].tolist() == [True, True, False, True]
    # The first folder's copy decides, even where a filter leaves none of its rows.
    assert benchmark.load(*folders, success=False)["seed"].tolist() == [1]


def test_ids_are_the_users_own(folder):
    rows = benchmark.load(folder, ids=True, budget=2, target="n1", columns=["target", "edges_added", "edges_removed"])
    assert rows.to_numpy().tolist() == [["n1", ["n31"], ["n2"]]]


@pytest.mark.parametrize("ids", [False, True])
def test_attacked_graph_has_the_rows_edits(tmp_path, ids):
    write_cell(tmp_path, "dfda", [1], budget=3, target=[20], features_flipped=[[7]])
    rows = benchmark.load(tmp_path, ids=ids)
    clean = set(zip(*GRAPH.adjacency.nonzero(), strict=True))
    for row in (rows.iloc[0], next(rows.itertuples())):
        data = benchmark.attacked_graph(tmp_path, row)
        assert set(map(tuple, data.edge_index.T.tolist())) == clean - {(20, 21), (21, 20)} | {
            (20, 50),
            (50, 20),
        }
        assert data.x[20].nonzero().ravel().tolist() == [7, 20]
    with pytest.raises(UserError, match="single row"):
        benchmark.attacked_graph(tmp_path, rows)
    with pytest.raises(UserError, match="lacks graph"):
        benchmark.attacked_graph(tmp_path, rows.iloc[0].drop("graph"))


def test_analysis_leaves_heavy_libraries_alone(folder):
    program = f"""
import sys, benchmark
from benchmark.cli.analysis import print_leaderboard
assert "pandas" not in sys.modules
print_leaderboard({str(folder)!r})
benchmark.load({str(folder)!r}, ids=True), benchmark.attacked_graph, benchmark.compare
assert not {{"matplotlib", "scipy.stats"}} & set(sys.modules)
assert callable(benchmark.report)
assert not {{"ray", "torch"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
