"""Figures of the leaderboard's scores. Each function yields only what the data supports."""

import json
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmark.analysis.experiments import CONTEST, group_codes, groups, in_natural_order
from benchmark.analysis.leaderboard import summarise
from benchmark.reports.setting import Setting
from benchmark.reports.style import (
    SCALES,
    SCORE_AXES,
    Chart,
    Looks,
    budget_panels,
    plot_scores,
    single_panel,
    use_log_x,
)
from benchmark.results.schema import SETTING


def against_budget(setting: Setting, looks: Looks) -> Iterator[Chart]:
    board = setting.board[setting.board["budget_rule"].str.isdecimal()]
    budgets = np.unique(board["budget_rule"].astype(int))
    if len(budgets) < 2:
        return
    figure, panel = single_panel("budget (flips)", SCORE_AXES[setting.task])
    for label, entries, shift in _side_by_side(setting, board):
        positions = entries["budget_rule"].astype(int) + 0.3 * shift * np.diff(budgets).min()
        plot_scores(panel, positions, entries, looks[label])
    panel.set(xticks=budgets, title=setting.name)
    looks.add_legend(figure, setting.labels_in(board))
    yield Chart("budget", "Score against budget, with 95% intervals.", figure)


def against_time(setting: Setting, looks: Looks) -> Iterator[Chart]:
    board = setting.board
    board = board.assign(cost=board["seconds"] + board["setup_seconds"] * board["seeds"] / board["rows"])
    board = board[board["cost"] > 0]
    if board["label"].nunique() < 2:
        return
    figure, panels = budget_panels(board, setting.budgets, "seconds per target", SCORE_AXES[setting.task])
    for panel, part in panels:
        for label, entry in part.groupby("label"):
            plot_scores(panel, entry["cost"], entry, looks[label])
        panel.set_xlim(board["cost"].min() / 2, board["cost"].max() * 2)
        use_log_x(panel)
    looks.add_legend(figure, setting.labels_in(board))
    yield Chart("time", "Strength against time, with the set-up shared among these targets.", figure)


def by_degree(setting: Setting, looks: Looks) -> Iterator[Chart]:
    board = summarise(setting.rows, by="degree")
    bins = list(in_natural_order(board, ["group"])["group"].unique())
    if len(bins) < 2:
        return
    figure, panels = budget_panels(board, setting.budgets, "degree (targets)", SCORE_AXES[setting.task])
    for panel, part in panels:
        for label, entries, shift in _side_by_side(setting, part):
            plot_scores(panel, entries["group"].map(bins.index) + 0.4 * shift, entries, looks[label])
        sizes = part.groupby("group")["targets"].max()
        panel.set_xticks(range(len(bins)), [f"{name.split()[1]}\n({sizes.get(name, 0)})" for name in bins])
        if setting.task == "retrieval":  # a bin of two targets has an interval that would flatten the rest
            low, high = min(board["score"].min(), 0), max(board["score"].max(), 1)
            panel.set_ylim(low - 0.05 * (high - low), high + 0.25 * (high - low))
    looks.add_legend(figure, setting.labels)
    yield Chart("degree", "Score by the target's degree, with 95% intervals.", figure)


def ablations(setting: Setting, looks: Looks) -> Iterator[Chart]:
    for attacker, option, values in _sweeps(setting.rows):
        board = setting.board[setting.board["label"].isin(values)]
        order = list(values)
        if not board["budget_rule"].duplicated().any():  # no two of them met at one budget
            continue
        figure, panels = budget_panels(board, setting.budgets, option, SCORE_AXES[setting.task], height=2.4)
        for panel, part in panels:
            entries = part.assign(position=part["label"].map(order.index)).sort_values("position")
            plot_scores(panel, entries["position"], entries, {"color": looks.colours[attacker], "marker": "o"})
            panel.set_xticks(range(len(order)), list(values.values()))
            panel.set_xlim(-0.5, len(order) - 0.5)
        caption = f"{attacker} as {option} varies and its other options stay, with 95% intervals."
        yield Chart(f"ablation-{attacker}-{option}", caption, figure)


def heat_maps(board: pd.DataFrame) -> Iterator[Chart]:
    for entries in groups(board, ["task"]):
        entries = entries.assign(contest=group_codes(entries, CONTEST))
        contests = entries.drop_duplicates("contest")
        if len(contests) < 2 or entries["label"].nunique() < 2:
            continue
        task = entries["task"].iloc[0]
        labels = entries.groupby("label")["rank"].mean().sort_values().index
        scores = entries.pivot(index="contest", columns="label", values="score")[labels] * SCALES[task]
        best = scores.max(axis=1)
        shares = 100 * scores.clip(lower=0).div(best.where(best > 0, 1), axis=0)
        varying = [axis for axis in SETTING if contests[axis].nunique() > 1]
        names = [", ".join([*row[varying].dropna(), f"budget {row['budget_rule']}"]) for _, row in contests.iterrows()]

        width = 1.6 + 0.07 * max(map(len, names)) + 0.6 * len(labels)
        figure = Figure((max(width, 5), 1.1 + 0.04 * max(map(len, labels)) + 0.32 * len(contests)))
        shared = [contests[axis].iloc[0] for axis in ("dataset", "victim") if axis not in varying]
        panel = figure.add_subplot(title=f"{', '.join(shared) or task}: {SCORE_AXES[task]}")
        image = panel.imshow(shares, cmap="Blues", vmin=0, vmax=100, aspect="auto")
        for line, column in np.argwhere(scores.notna()):
            ink = "white" if shares.iat[line, column] > 60 else "black"
            panel.text(column, line, f"{scores.iat[line, column]:z.1f}", ha="center", va="center", color=ink)
        panel.set_xticks(range(len(labels)), labels, rotation=35, ha="right", rotation_mode="anchor")
        panel.set_yticks(range(len(names)), names)
        panel.grid(False)
        figure.colorbar(image, label="% of row's best")
        yield Chart(f"heatmap-{task}", "Each attacker in each setting. An empty cell has no results.", figure)


def _side_by_side(setting: Setting, board: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, float]]:
    """Each label's rows, with a shift between -0.5 and 0.5 that keeps its intervals off the others'."""
    labels = setting.labels_in(board)
    for place, label in enumerate(labels):
        yield label, board[board["label"] == label], (place + 0.5) / len(labels) - 0.5


def _sweeps(rows: pd.DataFrame) -> Iterator[tuple[str, str, dict[str, str]]]:
    """Labels that differ in one option alone: their attacker, the option, and each label's value."""
    variants = rows[["attacker", "label", "params"]].drop_duplicates().drop_duplicates("label", keep=False)
    families: dict[tuple[str, str, str], dict[str, str]] = defaultdict(dict)
    for attacker, label, params in variants.itertuples(index=False):
        options = json.loads(params)
        for option, value in options.items():
            others = json.dumps(options | {option: None}, sort_keys=True)
            families[attacker, option, others].setdefault(json.dumps(value), label)
    for (attacker, option, _), labels in families.items():
        if len(labels) > 1:
            values = {label: json.loads(value) for value, label in labels.items()}
            order = sorted(values, key=lambda label: _value_order(values[label]))
            yield attacker, option, {label: str(values[label]) for label in order}


def _value_order(value: object) -> tuple[float, str]:
    return (value, "") if isinstance(value, int | float) else (np.inf, str(value))
