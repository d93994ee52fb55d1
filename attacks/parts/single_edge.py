"""CLEAVE's rules for choosing one edge, for when the budget is 1."""

from typing import Literal

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import cg

from graphs.edits import Edits
from graphs.graph import Graph
from victims.tasks.retrieval import Ranker

Rule = Literal["margin", "drift", "resistance", "combo"]
RIVALS = 50


def single_edge_scores(rule: Rule, ranker: Ranker, target: int) -> np.ndarray:
    """A score for each of the target's neighbours; the highest is deleted."""
    neighbours = ranker.network.graph.neighbours(target)
    if rule == "resistance":
        return _resistances(ranker.network.graph, target)
    before = ranker.similarities(target).cpu().numpy()
    after = ranker.edited_similarities(Edits.at(target, neighbours[:, None])).cpu().numpy()
    closest = np.argsort(abs(before - before[target]), kind="stable")
    rivals = closest[closest != target][:RIVALS]
    margin = before[target] - after[:, target] + (after[:, rivals] - before[rivals]).mean(1)
    drift = (after > after[:, [target]]).sum(1) - (before > before[target]).sum()
    return {"margin": margin, "drift": drift, "combo": _standardised(margin) + _standardised(drift)}[rule]


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1)


def _resistances(graph: Graph, target: int) -> np.ndarray:
    """Effective resistances to the target within its 2-hop ball: the diagonal of the grounded Laplacian's inverse."""
    neighbours = graph.neighbours(target)
    ball = np.r_[target, neighbours, np.setdiff1d(graph.adjacency[neighbours].indices, np.r_[target, neighbours])]
    grounded = sp.csr_array(laplacian(graph.adjacency[ball][:, ball].astype(float)))[1:, 1:]
    # Solved iteratively, as a factorisation of a hub's ball fills in; float32, so that rounding does not decide a tie.
    jacobi = sp.diags_array(1 / grounded.diagonal())
    currents = (np.eye(1, len(ball) - 1, place)[0] for place in range(len(neighbours)))
    return np.array([current @ cg(grounded, current, rtol=1e-5, M=jacobi)[0] for current in currents], np.float32)
