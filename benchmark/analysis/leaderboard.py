"""Who scores highest in each setting, and overall."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from benchmark.analysis.contest import Contest
from benchmark.analysis.experiments import (
    CONTEST,
    METRICS,
    group_codes,
    groups,
    in_natural_order,
    scored_rows,
    unfinished_cells,
)
from benchmark.analysis.loading import as_plain_text, open_folders
from benchmark.results.storage import Location
from graphs.errors import unknown

REFERENCE = "whitebox"
PARTIAL = "(seed, target) pairs, and is compared on those"
GROUPINGS = ("degree", "true_class", "seed", "budget")

_DEGREE_BINS = {"0": 0, "1": 1, "2": 2, "3-4": 4, "5-8": 8, "9-16": 16, "17+": np.inf}
_NAMES = ["label", "attacker", "access"]
_JUDGED = ["score", "low", "high", "rank", "standing", "standing_in_access", "share_of_whitebox"]
_MEANS = ["success", "misled", "queries", "seconds", "setup_seconds", "clean_score"]
_COUNTS = ["seeds", "targets", "rows"]


def leaderboard(
    *folders: Location, by: str | None = None, degree_above_budget: bool = False, **filters: Any
) -> pd.DataFrame:
    """A row for each setting, budget and label, best first. docs/analysis.md explains the columns.

    `by` splits each setting further, by one of `GROUPINGS`. `degree_above_budget` leaves out the targets
    that could lose every edge. Filters are those of `load`.
    """
    if by is not None and by not in GROUPINGS:
        raise unknown("grouping", by, GROUPINGS)
    opened = open_folders(folders)
    rows = scored_rows(opened, filters, degree_above_budget, [by] if by else [])
    return summarise(rows, unfinished_cells(opened, filters, rows), by)


def summarise(rows: pd.DataFrame, unfinished: pd.DataFrame | None = None, by: str | None = None) -> pd.DataFrame:
    """The leaderboard of `scored_rows`, with a note for each label that has `unfinished` cells."""
    keys = [*CONTEST, "group"] if by else CONTEST
    if by:
        rows = rows.assign(group=_grouping(rows[by]))
    board = _entries(rows, keys)
    if unfinished is not None and len(unfinished):
        board = _with_unfinished(board, unfinished)
    board["metric"] = board["task"].map(METRICS)
    board[_COUNTS] = board[_COUNTS].fillna(0).astype(int)
    board = in_natural_order(board, [*keys, "rank", "label"])
    return board[[*keys, *_NAMES, "metric", *_JUDGED, "median_change", *_MEANS, *_COUNTS, "note"]]


def overall(board: pd.DataFrame) -> pd.DataFrame:
    """Each label's mean rank and wins over a leaderboard's settings, task by task."""
    scored = board[board["score"].notna()]
    scored = scored.assign(
        contest=group_codes(scored, contest_columns(board)),
        contests=lambda scored: scored.groupby("task")["contest"].transform("nunique"),
        won=scored["standing"] == "best",
        tied=scored["standing"] == "tied",
    )
    table = scored.groupby(["task", "label"], as_index=False).agg(
        access=("access", "first"),
        mean_rank=("rank", "mean"),
        wins=("won", "sum"),
        ties=("tied", "sum"),
        settings=("contest", "size"),
        settings_in_task=("contests", "first"),
    )
    return table.sort_values(["task", "mean_rank", "label"], ignore_index=True)


def contest_columns(board: pd.DataFrame) -> list[str]:
    """The columns on which the rows of one ranking agree."""
    return [name for name in (*CONTEST, "group") if name in board]


def _entries(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    entry = group_codes(rows, [*keys, "label"])
    by_entry = rows.groupby(entry)
    board = as_plain_text(rows.iloc[np.unique(entry, return_index=True)[1]][[*keys, *_NAMES]])
    board = board.reset_index(drop=True).join(by_entry[_MEANS].mean())
    board["median_change"] = by_entry["position_change"].median()

    seed, target, score = (rows[name].to_numpy() for name in ("seed", "target", "score"))
    seed_and_model = group_codes(rows, ["seed", "model"])
    contest_of_entry = group_codes(board, keys)
    judged: dict[int, dict[str, Any]] = {}
    for positions in rows.groupby(contest_of_entry[entry]).indices.values():
        codes, entries = pd.factorize(entry[positions])
        contest = Contest(codes, seed[positions], target[positions], score[positions])
        one_model_a_seed = len(pd.unique(seed_and_model[positions])) == contest.seeds.max() + 1
        judged.update(zip(entries, _judge(contest, board.iloc[entries], one_model_a_seed), strict=True))
    return board.join(pd.DataFrame.from_dict(judged, "index").reindex(columns=[*_JUDGED, *_COUNTS, "note"]))


def _judge(contest: Contest, entries: pd.DataFrame, one_model_a_seed: bool) -> Iterator[dict[str, Any]]:
    is_rate = METRICS[entries["task"].iloc[0]] == "success"
    standings = contest.standings(np.zeros(len(entries)))
    standings_in_access = contest.standings(entries["access"].to_numpy())
    shares = np.full(len(entries), np.nan)
    if len(references := np.flatnonzero(entries["attacker"] == REFERENCE)):
        shares = contest.shares_of(references[contest.ranks[references].argmin()])

    for entry, present in enumerate(contest.present):
        estimate = contest.estimate(entry)
        low, high = estimate.rate_interval() if is_rate else estimate.interval()
        had, attacked = present.sum(), len(present)
        caveats = {
            f"has {had} of the {attacked} {PARTIAL}": had < attacked,
            "one seed: the interval leaves out the variation between models": not estimate.seed_freedom,
            "one target: no interval": estimate.targets == 1,
            "the attackers of one seed met different weights": not one_model_a_seed,
        }
        yield {
            "score": estimate.mean,
            "low": low,
            "high": high,
            "rank": contest.ranks[entry],
            "standing": standings[entry],
            "standing_in_access": standings_in_access[entry],
            "share_of_whitebox": shares[entry],
            "seeds": estimate.seed_freedom + 1,
            "targets": estimate.targets,
            "rows": had,
            "note": "\n".join(text for text, applies in caveats.items() if applies),
        }


def _with_unfinished(board: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    keys = [*CONTEST, "label", "attacker"]
    notes = []
    for entry in groups(cells, keys):
        lines = []
        for (state, reason), seeds in entry.fillna({"reason": ""}).groupby(["state", "reason"])["seed"]:
            which = f"seed{'s' * (len(seeds) > 1)} {', '.join(map(str, sorted(seeds)))}"
            lines.append(f"{which} not run yet" if state == "left" else f"{which} {state}: {' '.join(reason.split())}")
        notes.append({**entry.iloc[0][keys], "unfinished": "\n".join(lines)})
    as_objects = dict.fromkeys(keys, object)  # a column of nulls has no type of its own to merge on
    board = board.astype(as_objects).merge(pd.DataFrame(notes).astype(as_objects), on=keys, how="outer")
    both = board[["unfinished", "note"]].astype(object).fillna("")
    return board.assign(note=(both["unfinished"] + "\n" + both["note"]).str.strip()).infer_objects()


def _grouping(column: pd.Series) -> pd.Categorical:
    if column.name == "degree":
        names = [f"degree {name}" for name in _DEGREE_BINS]
        return pd.cut(column, [-1, *_DEGREE_BINS.values()], labels=names).array
    return pd.Categorical(column).rename_categories(lambda value: f"{column.name} {int(value)}")
