import numpy as np
import pytest

import benchmark
from graphs.errors import UserError
from tests.benchmark.analysis.folders import GRAPH, axes, write_cell, write_unfinished


def first_of_40(count):
    return (np.arange(40) < count).astype(int)


def by_label(*folders, **options):
    return benchmark.leaderboard(*folders, **options).set_index("label")


def test_scores_and_standings(tmp_path):
    entries = [("whitebox", 36, "graph+weights"), ("dfda", 35, "graph+queries"), ("rwcs", 9, "graph")]
    for label, count, access in [*entries, ("random", 8, "graph"), ("none", 0, "graph")]:
        for seed in range(3):
            targets = np.arange(40) + 40 * seed
            write_cell(tmp_path, label, first_of_40(count), seed, access=access, queries=count, target=targets)
    board = by_label(tmp_path)
    assert board.index.tolist() == ["whitebox", "dfda", "rwcs", "random", "none"]
    assert board["standing"].tolist() == ["best", "tied", "behind", "behind", "behind"]
    assert board["standing_in_access"].tolist() == ["best", "best", "best", "tied", "behind"]
    expected = {"score": 35 / 40, "misled": 18 / 40, "share_of_whitebox": 35 / 36, "queries": 35, "rank": 2}
    expected |= {"seeds": 3, "targets": 120, "rows": 120, "seconds": 0.01, "setup_seconds": 1, "note": ""}
    assert board.loc["dfda", list(expected)].to_dict() == pytest.approx(expected)


def test_retrieval_and_budget_order(tmp_path):
    for budget in (10, 2):
        write_cell(tmp_path, "cleave", [-1, 1, 30], budget=budget, task="retrieval")
    write_cell(
        tmp_path,
        "cleave",
        [0, 0, 0],
        budget=np.array([3, 4, 5]).tolist(),
        task="retrieval",
        budget_rule="degree",
    )
    board = benchmark.leaderboard(tmp_path)
    assert board["budget_rule"].tolist() == ["2", "10", "degree"]
    assert board.loc[0, ["score", "median_change", "success"]].tolist() == pytest.approx([10, 1, 2 / 3])
    assert board["share_of_whitebox"].isna().all()
    assert board["note"].str.startswith("one seed: the interval leaves out").all()


def test_a_missing_seed_is_shown_and_gives_no_advantage(tmp_path):
    write_cell(tmp_path, "whitebox", first_of_40(40), seed=0)
    write_cell(tmp_path, "whitebox", first_of_40(0), seed=1)
    write_cell(tmp_path, "lucky", first_of_40(30), seed=0)
    cells = [(axes("lucky", 1), "failed", "out of\nmemory"), (axes("nettack", 0), "skipped", "no labels")]
    write_unfinished(tmp_path, [*cells, (axes("nettack", 1), "skipped", "no labels"), (axes("late"), "left", "")])
    board = by_label(tmp_path)
    assert board.loc[["whitebox", "lucky"], "score"].tolist() == [0.5, 0.75]
    assert board.loc["lucky", ["rank", "share_of_whitebox"]].tolist() == [2, 0.75]
    assert board.loc["lucky", "note"].startswith("seed 1 failed: out of memory\nhas 40 of the 80")
    assert board.loc[["nettack", "late"], "note"].tolist() == [
        "seeds 0, 1 skipped: no labels",
        "seed 0 not run yet",
    ]
    assert board.loc[["nettack", "late"], "score"].isna().all()
    assert by_label(tmp_path, attacker="nettack", budget=1).index.tolist() == ["nettack"]


def test_attackers_with_no_target_in_common_are_not_separated(tmp_path):
    write_cell(tmp_path, "weak", first_of_40(0), seed=0)
    write_cell(tmp_path, "strong", first_of_40(40), seed=1)
    assert by_label(tmp_path)["standing"].to_dict() == {"strong": "best", "weak": "tied"}


def test_a_cell_finished_in_another_folder_is_not_missing(tmp_path):
    write_unfinished(tmp_path / "a", [(axes("dfda"), "failed", "disk full"), (axes("dfda", 1), "left", "")])
    write_cell(tmp_path / "b", "dfda", [1, 0])
    note = by_label(tmp_path / "a", tmp_path / "b").loc["dfda", "note"]
    assert "seed 1 not run yet" in note
    assert "failed" not in note


def test_different_experiments_stay_apart(tmp_path):
    write_cell(tmp_path / "a", "dfda", [1, 1], method="aaaaaaaa")
    write_cell(tmp_path / "b", "dfda", [0, 1], method="bbbbbbbb")
    write_cell(tmp_path / "b", "random", [0, 0], model="retrained")
    write_cell(tmp_path / "c", "random", [1, 0], protocol="cccccccc")
    a, b, c = (tmp_path / name for name in "abc")
    board = by_label(a, b)
    assert board["score"].to_dict() == {"dfda #aaaaaa": 1, "dfda #bbbbbb": 0.5, "random": 0}
    assert board["note"].str.contains("different weights").all()
    assert by_label(a, c)["dataset"].to_dict() == {"dfda": "ring #protoc", "random": "ring #cccccc"}
    with pytest.raises(UserError, match="different methods"):
        benchmark.compare(a, b, first="dfda", second="random")
    with pytest.raises(UserError, match="no target in common"):
        benchmark.compare(a, c, first="dfda", second="random")


def test_degree_filter_and_grouping(tmp_path):
    write_cell(tmp_path, "cleave", GRAPH.degrees, budget=5, task="retrieval")
    above = benchmark.leaderboard(tmp_path, degree_above_budget=True)
    assert above["score"].item() == pytest.approx(GRAPH.degrees[GRAPH.degrees > 5].mean())
    board = benchmark.leaderboard(tmp_path, by="degree")
    assert board["group"].tolist() == ["degree 2", "degree 3-4", "degree 5-8", "degree 9-16"]
    assert board["score"].tolist()[:2] == [2, 3.5]
    assert board["rows"].sum() == 60


@pytest.mark.parametrize(
    ("options", "message"),
    [({"by": "degre"}, "'degree'"), ({"attacker": ["dfda", "dfad"]}, "'dfad'; did you mean 'dfda'")],
)
def test_misspelt_names(tmp_path, options, message):
    write_cell(tmp_path, "dfda", [1])
    with pytest.raises(UserError, match=message):
        benchmark.leaderboard(tmp_path, **options)


def test_overall(tmp_path):
    for budget, counts in {1: {"a": 30, "b": 29, "c": 1}, 2: {"a": 40, "b": 40}}.items():
        for label, count in counts.items():
            write_cell(tmp_path, label, first_of_40(count), budget=budget)
    table = benchmark.overall(benchmark.leaderboard(tmp_path))
    assert table[["label", "mean_rank", "wins", "ties", "settings", "settings_in_task"]].to_numpy().tolist() == [
        ["a", 1.25, 2, 0, 2, 2],
        ["b", 1.75, 1, 1, 2, 2],
        ["c", 3, 0, 0, 1, 2],
    ]


def test_compare_pairs_the_targets(tmp_path):
    difficulty = np.random.default_rng(0).integers(0, 1000, 40)
    for seed in range(3):
        write_cell(tmp_path, "new", difficulty + 5, seed, task="retrieval")
        write_cell(tmp_path, "old", difficulty[::-1], seed, task="retrieval", target=range(39, -1, -1))
    write_cell(tmp_path, "new", difficulty + 900, 3, task="retrieval")
    (gap,) = benchmark.compare(tmp_path, first="new", second="old").itertuples()
    assert (gap.difference, gap.seeds, gap.pairs, gap.unpaired) == (5, 3, 120, 40)
    assert gap.second_score == pytest.approx(difficulty.mean())
    assert 4.9 < gap.low < 5 < gap.high < 5.1
    with pytest.raises(UserError, match="did you mean 'old'"):
        benchmark.compare(tmp_path, first="new", second="olde")
