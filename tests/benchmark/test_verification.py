import shutil
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import benchmark
from graphs.errors import UserError
from tests.benchmark.small import GCN, GRACE, classification, command, retrieval, run

# Written by the first release. Never regenerate it: it stands for the folders that users already have.
FORMAT_1 = Path(__file__).parent / "format-1"
NET = Path(__file__).parents[2] / "docs/examples/model/model.py"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "copy")


def tamper(folder, task, change):
    file = next(f for f in sorted((folder / "results").iterdir()) if pq.read_table(f)["task"][0].as_py() == task)
    table = pq.read_table(file)
    rows = table.to_pylist()
    change(rows)
    pq.write_table(pa.Table.from_pylist(rows, table.schema), file)


def test_a_folder_of_format_1_loads_ranks_and_verifies(folder, capsys):
    assert len(benchmark.load(folder)) == len(pd.read_parquet(folder / "results")) == 12
    assert sorted(benchmark.leaderboard(folder)["label"]) == ["degree", "dfda(tuned)", "random", "whitebox"]
    assert "4 cells: 4 done" in command(capsys, "status", folder)[1]
    status, said = command(capsys, "verify", folder)
    assert status == 0 and "12 rows replayed; 0 disagreements" in said
    assert benchmark.verify(folder, sample=1).rows == 4


def test_a_later_format_asks_for_an_upgrade(folder):
    (folder / "graphstress.json").write_text('{"format": 99}')
    with pytest.raises(UserError, match="upgrade graphstress"):
        benchmark.load(folder)


def test_honest_folders_pass(tmp_path):
    victims = [GCN, GCN | {"name": "gcn_jaccard"}, GCN | {"name": "gcn_svd"}, {"name": "sage", "epochs": 10}]
    suites = [
        classification(victims=victims, scenario=["evasion", "poisoning"], perturb="both", targets=2),
        retrieval(victims=[GRACE, {"name": "sgc", "epochs": 2}], attackers=["degree", "whitebox"], targets=2),
    ]
    assert run(suites, tmp_path).done == 12
    verdict = benchmark.verify(tmp_path)
    assert (verdict.rows, verdict.faults) == (24, [])


def test_a_model_of_ones_own_is_loaded_only_from_a_suite(tmp_path):
    suite = classification(victims=[{"name": f"{NET}:Net", "epochs": 10}])
    run(suite, tmp_path)
    with pytest.raises(UserError, match="give the suite that names it"):
        benchmark.verify(tmp_path)
    verdict = benchmark.verify(tmp_path, suite=suite)
    assert (verdict.rows, verdict.faults) == (4, [])


@pytest.mark.parametrize(
    ("task", "column", "change", "message"),
    [
        ("classification", "success", lambda value: not value, "success does not follow"),
        ("classification", "margin_after", lambda value: value - 0.01, "margin_after does not follow"),
        ("classification", "probabilities_after", lambda value: value[1:] + value[:1], "probabilities_after are off"),
        ("classification", "edges_added", lambda value: [*value, 55, 56, 57], "over the budget"),
        ("classification", "budget", lambda value: value + 1, "budget does not fit"),
        ("classification", "target", lambda value: 10**6, "cannot be replayed"),
        ("classification", "probabilities_before", lambda value: None, "cannot be replayed"),
        ("classification", "label", lambda value: "other", "rows of another cell"),
        ("retrieval", "rank_after", lambda value: value + 1, "rank_after is"),
        ("retrieval", "position_change", lambda value: value + 1, "position_change does not follow"),
        ("retrieval", "edges_removed", lambda value: [], "rank_after is"),
    ],
)
def test_a_tampered_row_is_caught(task, column, change, message, folder, capsys):
    tamper(folder, task, lambda rows: rows[0].update({column: change(rows[0][column])}))
    status, said = command(capsys, "verify", folder)
    assert status == 1 and message in said


def test_dropped_rows_and_torn_files_are_caught(folder):
    tamper(folder, "retrieval", list.pop)
    assert "targets differ" in "".join(benchmark.verify(folder).faults)
    next((folder / "results").iterdir()).write_bytes(b"PAR1")
    assert "delete it and run the suite again" in "".join(benchmark.verify(folder).faults)
