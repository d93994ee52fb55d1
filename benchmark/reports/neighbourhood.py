"""A drawing of one attack."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from benchmark.analysis.leaderboard import REFERENCE
from benchmark.analysis.loading import holder_of_graph
from benchmark.reports.setting import Setting
from benchmark.reports.style import Chart, Looks
from benchmark.results.folder import Folder
from graphs.graph import Graph

_MOST_PARTNERS, _MOST_LEAVES = 20, 8
_OWN_CLASS, _OTHER = "#3d4f63", "#d5d9de"


def neighbourhood(setting: Setting, looks: Looks, folders: Sequence[Folder]) -> Iterator[Chart]:
    if (row := _example(setting)) is None:
        return
    graph = holder_of_graph(folders, row["graph"]).graph(row["graph"])
    colour = looks[row["label"]]["color"]
    figure = Figure((8.4 if setting.task == "classification" else 5.4, 4.6))
    if setting.task == "classification":
        drawing, bars = figure.subplots(1, 2, width_ratios=(3, 2))
        _draw_probabilities(bars, row, colour)
        outcome = f"margin {row['margin_before']:.2f} to {row['margin_after']:.2f}"
    else:
        drawing = figure.add_subplot()
        outcome = f"rank {row['rank_before']:.0f} to {row['rank_after']:.0f}"
    _draw_edits(drawing, graph, row, colour)
    drawing.set_title(f"{row['label']}, budget {row['budget']}, seed {row['seed']}: {outcome}")
    caption = (
        f"Node {_name(graph, row['target'])}, a typical success: its neighbours and new partners, "
        f"each with up to {_MOST_LEAVES} of its own neighbours."
    )
    if flipped := len(row["features_flipped"]):
        caption += f" Features flipped as well: {flipped}."
    yield Chart("neighbourhood", caption, figure)


def _example(setting: Setting) -> pd.Series | None:
    """The median success of the strongest attacker but the reference, on a target that keeps some edges."""
    rows = setting.rows[setting.rows["success"]]
    added, removed = (rows[name].map(len).astype(int) for name in ("edges_added", "edges_removed"))
    rows = rows[(added + removed > 0) & (rows["degree"] + added <= _MOST_PARTNERS)]
    if rows.empty:
        return None
    rows = rows[rows["label"] == min(setting.labels_in(rows), key=lambda label: label == REFERENCE)]
    if (keeps_edges := rows["degree"] > rows["budget"]).any():
        rows = rows[keeps_edges]
    rows = rows[rows["budget"] == rows["budget"].max()]
    return rows.sort_values(["score", "margin_after", "seed", "target"]).iloc[len(rows) // 2]


def _draw_edits(panel: Axes, graph: Graph, row: pd.Series, colour: Any) -> None:
    target, added, removed = row["target"], row["edges_added"], row["edges_removed"]
    partners = np.r_[graph.neighbours(target), added]
    places = _fan(graph, target, partners)
    nodes = np.array(list(places))
    kept = [(u, v) for u in partners for v in graph.neighbours(u) if v in places and not (v == target and u in removed)]
    kinds: dict[str, tuple[list[Any], dict[str, Any]]] = {
        "edge": (kept, {"color": "#b4bac1", "linewidth": 0.7}),
        "added": ([(target, u) for u in added], {"color": colour, "linewidth": 2.4}),
        "removed": ([(target, u) for u in removed], {"color": colour, "linewidth": 1.8, "linestyle": ":"}),
    }
    key = {}
    for kind, (edges, look) in kinds.items():
        if edges:
            panel.add_collection(LineCollection([(places[u], places[v]) for u, v in edges], zorder=1, **look))
            key[kind] = Line2D([], [], **look)

    alike = np.zeros(len(nodes), bool)
    if graph.labels is not None and graph.labels[target] >= 0:
        alike = graph.labels[nodes] == graph.labels[target]
        key["target's class"] = Line2D([], [], color=_OWN_CLASS, marker="o", linestyle="")
    sizes = np.where(nodes == target, 240, np.where(np.isin(nodes, partners), 110, 28))
    x, y = np.transpose(list(places.values()))
    panel.scatter(x, y, sizes, np.where(alike, _OWN_CLASS, _OTHER), edgecolors="white")
    backing = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
    for node in (target, *added, *removed):
        name = _name(graph, node)[:24]
        panel.annotate(name, places[node], (0, 10), textcoords="offset points", ha="center", size=8, bbox=backing)
    panel.set(xlim=(-2.1, 2.1), ylim=(-2.1, 2.1), aspect="equal")
    panel.set_axis_off()
    panel.legend(key.values(), key, loc="upper center", bbox_to_anchor=(0.5, 0.02), ncols=4, columnspacing=1)


def _fan(graph: Graph, target: int, partners: np.ndarray) -> dict[int, tuple[float, float]]:
    """The target in the middle, its partners in a ring, and the neighbours of each fanned out behind it."""
    sector = 2 * np.pi / len(partners)
    polar = {target: (0.0, 0.0)} | {node: (1.1, place * sector) for place, node in enumerate(partners)}
    for partner in partners:
        leaves = [node for node in graph.neighbours(partner) if node not in polar][:_MOST_LEAVES]
        step = min(0.85 * sector / max(len(leaves), 1), 0.16)
        for place, leaf in enumerate(leaves):
            polar[leaf] = (1.95, polar[partner][1] + step * (place - (len(leaves) - 1) / 2))
    return {node: (radius * np.cos(angle), radius * np.sin(angle)) for node, (radius, angle) in polar.items()}


def _draw_probabilities(panel: Axes, row: pd.Series, colour: Any) -> None:
    before, after = row["probabilities_before"], row["probabilities_after"]
    classes = np.sort(np.argsort(-np.maximum(before, after))[:10])
    places = np.arange(len(classes))
    panel.bar(places - 0.2, before[classes], 0.4, color="#b4bac1", label="before")
    panel.bar(places + 0.2, after[classes], 0.4, color=colour, label="after")
    panel.set_xticks(places, [f"{c}\n(true)" if c == row["true_class"] else str(c) for c in classes])
    panel.set(xlabel="class", ylabel="probability", ylim=(0, 1))
    panel.grid(False, axis="x")
    panel.legend()


def _name(graph: Graph, node: int) -> str:
    return str(node if graph.node_ids is None else graph.node_ids[node])
