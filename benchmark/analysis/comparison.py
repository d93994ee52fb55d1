"""A paired comparison of two labels."""

from typing import Any

import pandas as pd

from benchmark.analysis.contest import Contest
from benchmark.analysis.experiments import CONTEST, groups, in_natural_order, scored_rows
from benchmark.analysis.loading import open_folders
from benchmark.results.storage import Location
from graphs.errors import UserError


def compare(
    *folders: Location, first: str, second: str, degree_above_budget: bool = False, **filters: Any
) -> pd.DataFrame:
    """`first`'s main score minus `second`'s, with its 95% interval, in each setting that has both labels.

    Only the targets that both attacked count. The intervals are not corrected for multiple comparisons.
    """
    if first == second:
        raise UserError(f"name two different labels, not {first!r} twice")
    rows = scored_rows(open_folders(folders), filters | {"label": [first, second]}, degree_above_budget)
    if mixed := sorted(set(rows["label"].unique()) - {first, second}):
        raise UserError(f"{' and '.join(mixed)} are different methods under one label; leave a folder out")

    records = []
    for part in groups(rows, CONTEST):
        if part["label"].nunique() < 2:
            continue
        entries = (part["label"] == second).to_numpy(int)
        contest = Contest(entries, *(part[name].to_numpy() for name in ("seed", "target", "score")))
        if not (shared := contest.present.all(0)).any():
            continue
        gap = contest.difference(0, 1)
        low, high = gap.interval()
        limit = 1 if part["task"].iloc[0] == "classification" else float("inf")
        records.append(
            {
                **part.iloc[0][CONTEST],
                "first_score": contest.scores[0, shared].mean(),
                "second_score": contest.scores[1, shared].mean(),
                "difference": gap.mean,
                "low": max(low, -limit),
                "high": min(high, limit),
                "seeds": gap.seed_freedom + 1,
                "targets": gap.targets,
                "pairs": shared.sum(),
                "unpaired": (~shared).sum(),
            }
        )
    if not records:
        raise UserError(f"{first} and {second} attacked no target in common under one protocol")
    return in_natural_order(pd.DataFrame(records), CONTEST)
