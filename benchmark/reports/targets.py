"""Figures of what happened to single targets. Each function yields only what the data supports."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from benchmark.reports.setting import Setting
from benchmark.reports.style import Chart, Looks, budget_panels, use_log_x

_CLASS_SHADES = {
    "true class": "#3d4f63",
    "strongest rival before the attack": "#e9b44c",
    "other classes": "#d5d9de",
}
_MOST_DOTS = 300


def distributions(setting: Setting, looks: Looks) -> Iterator[Chart]:
    column, meaning = {
        "classification": ("margin_after", "margin after the attack"),
        "retrieval": ("position_change", "demotion (ranks)"),
    }[setting.task]
    height = 0.8 + 0.26 * len(setting.labels)
    figure, panels = budget_panels(setting.rows, setting.budgets, meaning, height=height)
    rng = np.random.default_rng(0)
    for panel, part in panels:
        for label, values in part.groupby("label", observed=True)[column]:
            place, colour = setting.labels.index(label), looks[label]["color"]
            dots = rng.permutation(values.to_numpy())[:_MOST_DOTS]
            panel.scatter(dots, place + rng.uniform(-0.3, 0.3, len(dots)), 5, color=colour, alpha=0.4, linewidth=0)
            lower, median, upper = values.quantile([0.25, 0.5, 0.75])
            panel.plot([lower, upper], [place, place], color=colour, linewidth=2.5, solid_capstyle="butt")
            panel.plot(median, place, "o", color=colour, markerfacecolor="white")
        if setting.task == "retrieval":  # a few targets fall a hundred times as far as the median
            panel.set_xscale("symlog", linthresh=1, linscale=0.5)
            panel.xaxis.set_major_formatter("{x:g}")
        panel.axvline(0, color="grey", linewidth=0.8)
        _name_lines(panel, setting.labels)
    caption = f"Each target's {meaning}, with the median and quartiles. At most {_MOST_DOTS} dots a line."
    yield Chart("targets", caption, figure)


def against_queries(setting: Setting, looks: Looks) -> Iterator[Chart]:
    querying = setting.board.loc[setting.board["queries"] > 0, "label"]
    rows = setting.rows[setting.rows["label"].isin(querying)]
    if rows.empty:
        return
    figure, panels = budget_panels(rows, setting.budgets, "queries", "successful targets (%)")
    for panel, part in panels:
        for label, entry in part.groupby("label", observed=True):
            wins = entry.groupby(entry["queries"].clip(lower=1))["success"].sum().cumsum()
            queries, rates = np.r_[wins.index[0], wins.index], np.r_[0, 100 * wins / len(entry)]
            panel.step(queries, rates, where="post", markevery=[-1], **looks[label])
        panel.set(xlim=(max(rows["queries"].min(), 1) / 2, rows["queries"].max() * 2), ylim=(-2, 102))
        use_log_x(panel)
    looks.add_legend(figure, setting.labels_in(rows))
    caption = (
        "Targets whose attack succeeded and had ended within this many queries. "
        "A search that never stops early is a single step."
    )
    yield Chart("queries", caption, figure)


def loss_curves(setting: Setting, looks: Looks) -> Iterator[Chart]:
    rows = setting.rows[setting.rows["loss_trace"].map(len, na_action="ignore") > 0]
    if rows.empty:
        return
    figure, panels = budget_panels(rows, setting.budgets, "round of queries", "lowest loss so far", share_y=False)
    for panel, part in panels:
        for label, traces in part.groupby("label", observed=True)["loss_trace"]:
            # A search that has stopped keeps its last value, or the mean would be of the hard targets only.
            rounds = max(map(len, traces))
            padded = [np.pad(trace, (0, rounds - len(trace)), "edge") for trace in traces]
            lowest = np.minimum.accumulate(padded, axis=1).mean(axis=0)
            panel.plot(range(1, rounds + 1), lowest, markevery=[-1], **looks[label])
    looks.add_legend(figure, setting.labels_in(rows))
    yield Chart("loss", "The searches' own loss, as a mean over targets.", figure)


def probabilities(setting: Setting, looks: Looks) -> Iterator[Chart]:
    rows = setting.rows.dropna(subset=["probabilities_before", "probabilities_after"])
    if rows.empty:
        return
    lines = ["(before the attack)", *setting.labels]
    figure, panels = budget_panels(rows, setting.budgets, "mean probability", height=1 + 0.24 * len(lines))
    for panel, part in panels:
        shares = {0: _class_shares(part.drop_duplicates(["seed", "target"]), "probabilities_before")}
        for label, entry in part.groupby("label", observed=True):
            shares[1 + setting.labels.index(label)] = _class_shares(entry, "probabilities_after")
        widths = np.array(list(shares.values())).T
        bars = [
            panel.barh(list(shares), width, left=end - width, color=shade)
            for width, end, shade in zip(widths, widths.cumsum(0), _CLASS_SHADES.values(), strict=True)
        ]
        panel.set_xlim(0, 1)
        _name_lines(panel, lines)
    figure.legend([bar[0] for bar in bars], list(_CLASS_SHADES), loc="outside upper center", ncols=3)
    yield Chart("probabilities", "The victim's class probabilities at the target, before and after.", figure)


def _class_shares(rows: pd.DataFrame, column: str) -> list[float]:
    each, true_class = np.arange(len(rows)), rows["true_class"].to_numpy(int)
    before, shown = np.stack(rows["probabilities_before"]), np.stack(rows[column])
    before[each, true_class] = -1
    own, rival = shown[each, true_class].mean(), shown[each, before.argmax(1)].mean()
    return [own, rival, max(1 - own - rival, 0)]


def _name_lines(panel: Axes, names: list[str]) -> None:
    panel.set_yticks(range(len(names)), names)
    panel.set_ylim(len(names) - 0.5, -0.5)
    panel.grid(False, axis="y")
