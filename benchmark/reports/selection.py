"""Figures of how options were chosen on the validation targets."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.ticker import MaxNLocator

from benchmark.analysis.experiments import groups
from benchmark.reports.style import Chart, Looks, single_panel


def histories(trials: pd.DataFrame, looks: Looks) -> Iterator[Chart]:
    for study in groups(trials.dropna(subset="score"), ["study"]):
        first = study.iloc[0]
        name = ", ".join(first[["label", "dataset", "victim"]].dropna())
        colour = looks.colours[first["attacker"]]
        figure, panel = single_panel("trial", "validation score")
        best = study.groupby("trial")["score"].max().cummax()
        panel.step(best.index, best, where="post", color=colour, linewidth=1, label="best so far")
        hollow = {"markerfacecolor": "none", "markersize": 11, "color": "black"}
        for kind, points, look in (
            ("scored", study[~study["stopped_early"]], {"marker": "o", "color": colour}),
            ("stopped early", study[study["stopped_early"]], {"marker": "x", "color": colour}),
            ("defaults", study[study["default"]], {"marker": "s", **hollow}),
            ("chosen", study[study["chosen"]], {"marker": "o", **hollow}),
        ):
            if len(points):
                panel.plot(points["trial"], points["score"], linestyle="", label=kind, **look)
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
        panel.set_title(name)
        figure.legend(loc="outside lower center", ncols=5, columnspacing=0.8, handletextpad=0.4)
        chosen = "".join(f" Chosen: {options}" for options in study.loc[study["chosen"], "options"].unique())
        yield Chart(f"selection-{name}", f"Selection for {name}.{chosen}", figure)
