"""A leaderboard as titled tables of plain text, ready for any format."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmark.analysis.experiments import groups
from benchmark.analysis.leaderboard import contest_columns, overall

EMPTY = "No results to show."
LEGEND = (
    "Marks: * best, = not distinguishable from it (paired, corrected for multiple comparisons). "
    "After a score they cover all attackers; after an access, those of equal access. "
    "Access is on top of the graph. Queries and seconds are means per target, without set-up."
)
SCORE_HEADS = {"success": "success %", "position_change": "mean demotion"}
LEFT_ALIGNED = ("#", "attacker", "access")

_MARKS = {"best": " *", "tied": " ="}


@dataclass(frozen=True)
class Table:
    title: str
    cells: pd.DataFrame
    notes: list[str]


def tables(board: pd.DataFrame) -> list[Table]:
    """One for each setting and budget, then the overall view of each task that has several."""
    return [
        *map(contest_table, groups(board, contest_columns(board))),
        *overall_tables(board, min_settings=2),
    ]


def contest_table(entries: pd.DataFrame) -> Table:
    first, scored = entries.iloc[0], entries[entries["score"].notna()]
    is_rate = first["metric"] == "success"
    scale = 100 if is_rate else 1
    places = 0 if scored["score"].max() >= 100 else 1
    score, low, high = (_fixed(scale * scored[name], places) for name in ("score", "low", "high"))
    columns = {
        "#": scored["rank"].rank(method="min").map("{:.0f}".format),
        "attacker": scored["label"].map(one_line),
        "access": _marked(scored["access"].map(_beyond_graph), scored["standing_in_access"]),
        SCORE_HEADS[first["metric"]]: _marked(score, scored["standing"]),
        "95% interval": (low + " to " + high).where(scored["low"].notna(), "-"),
    }
    if is_rate:
        columns["misled %"] = _fixed(100 * scored["misled"])
    else:
        columns["median"] = _fixed(scored["median_change"], places)
    if scored["share_of_whitebox"].notna().any():
        columns["% of whitebox"] = _fixed(100 * scored["share_of_whitebox"], 0)
    columns |= {
        "queries": _fixed(scored["queries"], 0),
        "seconds": scored["seconds"].map(_two_figures).astype(str),
    }

    parts = [setting_name(first), f"budget {first['budget_rule']}", first.get("group")]
    title = ", ".join(filter(pd.notna, parts))
    if len(scored):
        title += f" ({_count(scored['seeds'].max(), 'seed')}, {_count(scored['targets'].max(), 'target')})"
    return Table(one_line(title), pd.DataFrame(columns), _notes(entries))


def overall_tables(board: pd.DataFrame, min_settings: int = 1) -> list[Table]:
    found = []
    for labels in groups(overall(board), ["task"]):
        settings = labels["settings_in_task"].iloc[0]
        if settings < min_settings:
            continue
        task = labels["task"].iloc[0]
        cells = {
            "#": labels["mean_rank"].rank(method="min").map("{:.0f}".format),
            "attacker": labels["label"].map(one_line),
            "access": labels["access"].map(_beyond_graph),
            "mean rank": _fixed(labels["mean_rank"], 2),
            "wins": labels["wins"].astype(str),
            "tied with best": labels["ties"].astype(str),
            "settings": labels["settings"].astype(str),
        }
        notes = []
        if partial := list(labels.loc[labels["settings"] < settings, "label"]):
            notes = [one_line(f"{', '.join(partial)}: not in every setting, so mean ranks are not like for like")]
        found.append(Table(f"Overall: {task} ({_count(settings, 'setting')})", pd.DataFrame(cells), notes))
    return found


def setting_name(row: pd.Series) -> str:
    """Such as `cora, gcn: classification, evasion, structure`."""
    conditions = row[["task", "scenario", "query" if row["task"] == "retrieval" else "perturb"]].dropna()
    return one_line(f"{row['dataset']}, {row['victim']}: {', '.join(conditions)}")


def one_line(text: str) -> str:
    """Without control characters, which would break a table or reach the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text)


def _notes(entries: pd.DataFrame) -> list[str]:
    """Each remark once, with the labels that it concerns unless that is all who have a score."""
    concerned = defaultdict(list)
    for label, note in zip(entries["label"], entries["note"], strict=True):
        for remark in note.splitlines():
            concerned[remark].append(label)
    everyone = list(entries.loc[entries["score"].notna(), "label"])
    return [
        one_line(f"{'all' if labels == everyone and len(labels) > 1 else ', '.join(labels)}: {remark}")
        for remark, labels in concerned.items()
    ]


def _beyond_graph(access: str) -> str:
    return "+".join(part for part in access.split("+") if part != "graph") or "graph"


def _marked(texts: pd.Series, standings: pd.Series) -> list[str]:
    return [text + _MARKS.get(standing, "") for text, standing in zip(texts, standings, strict=True)]


def _fixed(values: pd.Series, places: int = 1) -> pd.Series:
    return values.map(lambda value: "-" if pd.isna(value) else f"{value:z.{places}f}").astype(object)


def _two_figures(value: float) -> str:
    if value < 0.001:
        return "<0.001"
    return np.format_float_positional(value, precision=2, fractional=False, trim="-")


def _count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"
