"""What every figure shares: colours, markers, panels and legends."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from math import ceil
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter

from benchmark.analysis.leaderboard import REFERENCE

SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # names are text, whatever dollar signs they hold
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#ececec",
    "legend.frameon": False,
    "lines.markersize": 5,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 160,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}
SCORE_AXES = {"classification": "success rate (%)", "retrieval": "mean demotion (ranks)"}
SCALES = {"classification": 100, "retrieval": 1}

_PAIRED = [matplotlib.colormaps["tab20"](i) for i in range(20)]
_COLOURS = [*_PAIRED[::2], *_PAIRED[1::2]]
_VARIANTS = list(zip("os^DvP<X>*", cycle(["-", "--", ":", "-."])))


@dataclass(frozen=True)
class Chart:
    name: str
    caption: str
    figure: Figure


class Looks:
    """One colour for each attacker. Its variants differ in marker and dash."""

    def __init__(self, board: pd.DataFrame) -> None:
        attackers = sorted(set(board["attacker"]) - {REFERENCE})
        self.colours: dict[str, Any] = dict(zip(attackers, cycle(_COLOURS))) | {REFERENCE: "black"}
        self._labels = {
            label: {"color": self.colours[attacker], "marker": marker, "linestyle": dash}
            for attacker, labels in board.groupby("attacker")["label"]
            for label, (marker, dash) in zip(sorted(set(labels)), cycle(_VARIANTS))
        }

    def __getitem__(self, label: str) -> dict[str, Any]:
        """Keyword arguments for `plot`."""
        return self._labels[label]

    def add_legend(self, figure: Figure, labels: Sequence[str]) -> None:
        """Beside the panels, which keep their size."""
        shown = list(dict.fromkeys(labels))
        handles = [Line2D([], [], **self[label]) for label in shown]
        legend = figure.legend(handles, shown, loc="outside right center", handlelength=3)
        box = legend.get_window_extent()
        width, height = figure.get_size_inches()
        figure.set_size_inches(width + box.width / figure.dpi, max(height, box.height / figure.dpi + 0.3))


def single_panel(x: str, y: str) -> tuple[Figure, Axes]:
    figure = Figure((5.2, 3.6))
    return figure, figure.add_subplot(xlabel=x, ylabel=y)


def budget_panels(
    frame: pd.DataFrame,
    budgets: Sequence[str],
    x: str,
    y: str = "",
    height: float = 3.0,
    share_y: bool = True,
) -> tuple[Figure, Iterator[tuple[Axes, pd.DataFrame]]]:
    """A panel for each budget that `frame` has, paired with its part of the frame."""
    present = set(frame["budget_rule"].unique())
    budgets = [budget for budget in budgets if budget in present]
    columns = 2 if len(budgets) == 4 else min(len(budgets), 3)
    lines = ceil(len(budgets) / columns)
    figure = Figure((2.6 + 2.4 * columns, 0.4 + height * lines))
    panels = figure.subplots(lines, columns, sharey=share_y, squeeze=False).ravel()
    for unused in panels[len(budgets) :]:
        unused.remove()
    for panel, budget in zip(panels, budgets, strict=False):
        panel.set(title=f"budget {budget}", xlabel=x, ylabel=y if panel.get_subplotspec().is_first_col() else "")
    return figure, zip(panels, (frame[frame["budget_rule"] == budget] for budget in budgets), strict=False)


def plot_scores(panel: Axes, positions: Any, entries: pd.DataFrame, look: dict[str, Any]) -> None:
    """Leaderboard rows as points with their intervals."""
    task = entries["task"].iloc[0]
    score, low, high = (entries[name].to_numpy(float) * SCALES[task] for name in ("score", "low", "high"))
    panel.vlines(positions, low, high, color=look["color"], linewidth=1, alpha=0.45)
    panel.plot(positions, score, **look)
    if task == "classification":
        panel.set_ylim(-2, 102)


def use_log_x(panel: Axes) -> None:
    """With ticks as plain numbers, since matplotlib's own need math text."""
    panel.set_xscale("log")
    panel.autoscale_view()
    low, high = panel.get_xlim()
    axis: Axis = panel.xaxis
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 60 * low else (1,), numticks=6))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())
