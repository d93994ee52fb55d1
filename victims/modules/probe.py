"""Find out how far a model sees, by experiment.

The user's graph may be too small or shallow to tell depths apart, and a distant influence may be too faint to
measure. So a depth must pass three tests: a NaN, which never fades, must not travel further on a long made-up
graph; and local outputs must equal the whole pass, under edits, on that graph and on the real one.
"""

from copy import deepcopy

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from graphs.edits import PAD, Edits
from graphs.graph import Graph
from victims.modules.scorers import Local, WholeGraph

DEEPEST = 5  # beyond it, a field is most of the graph
TOLERANCE = 5e-5  # relative to the largest entry of a node's output
_SPINE = 4 * DEEPEST + 4


def depth_of(whole: WholeGraph) -> int | None:
    """The least depth at which receptive fields give the model's outputs, or None if it is not local."""
    try:
        # On the CPU, where a table of per-node embeddings that is indexed out of range does no lasting harm.
        made_up = WholeGraph(deepcopy(whole.model), _caterpillar(whole.graph), torch.device("cpu"))
        depths = range(_spread_of_nan(made_up), DEEPEST + 1)
        return next((depth for depth in depths if _agrees(made_up, depth) and _agrees(whole, depth)), None)
    except torch.OutOfMemoryError:
        raise
    except Exception:  # it ran on the real graph, so it is tied to that graph's nodes
        return None


def close(ours: Tensor, theirs: Tensor) -> bool:
    scale = theirs.abs().amax(1, keepdim=True).clamp(min=theirs.abs().nanmean())
    return bool((((ours - theirs).abs() <= TOLERANCE * scale) | (ours.isnan() & theirs.isnan())).all())


def _caterpillar(graph: Graph) -> Graph:
    """A long path from node 0 with legs, triangles and a hub, and one isolated node. It has `graph`'s features."""
    rng, spine = np.random.default_rng(0), np.arange(_SPINE)
    hips = np.r_[spine.repeat(rng.integers(3, size=_SPINE)), np.full(30, _SPINE // 2)]
    legs, size = _SPINE + np.arange(len(hips)), _SPINE + len(hips) + 1
    rows, columns = np.r_[spine[1:], legs, legs[::3]], np.r_[spine[:-1], hips, (hips[::3] + 1) % _SPINE]
    kept = (rows < _SPINE) | (columns > 0)  # no leg joins the two ends of the path
    half = sp.csr_array((np.ones(kept.sum()), (rows[kept], columns[kept])), shape=(size, size))
    return Graph(half + half.T, graph.inputs[rng.integers(graph.num_nodes, size=size)])


@torch.no_grad()
def _spread_of_nan(made_up: WholeGraph) -> int:
    rows = made_up.rows.clone()
    rows[0] = torch.nan
    reached = made_up.model.propagate(rows, made_up.edge_index)[:_SPINE].isnan().any(1)
    return int(np.flatnonzero(reached.numpy()).max(initial=0))


def _agrees(whole: WholeGraph, depth: int) -> bool:
    local, graph, rng = Local(whole, depth), whole.graph, np.random.default_rng(0)
    hub, loner = int(graph.degrees.argmax()), int(graph.degrees.argmin())
    nodes = rng.permutation(graph.num_nodes)[:64]
    unedited = Edits.at(np.r_[hub, loner, nodes])
    if not close(local.recomputed(unedited), whole.clean[unedited.targets]):
        return False

    trials = [
        Edits.at(loner, np.setdiff1d(np.r_[hub, nodes[:2]], loner)),
        Edits.at(hub, np.setdiff1d(np.r_[graph.neighbours(hub)[:2], nodes[2:4]], hub)),
        Edits.at(nodes[0], graph.neighbours(nodes[0]), [0 if graph.has_binary_features else PAD]),
    ]
    edits = Edits.stack(trials)
    expected = torch.stack([whole.everywhere(edit) for edit in trials])
    found = whole.clean.repeat(len(edits), 1, 1)
    for span, sets, moved, outputs in local.changes(edits):
        found[span][sets, moved] = outputs
    at_targets = expected[np.arange(len(edits)), edits.targets]
    return close(local.recomputed(edits), at_targets) and close(found.flatten(0, 1), expected.flatten(0, 1))
