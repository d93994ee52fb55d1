"""The deletion loop and the fill that CLEAVE and AGPOA share."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from graphs.graph import Graph
from victims.networks.field import Field
from victims.networks.local_gcn import LocalGCN

MOMENTUM = 0.6
LOOKALIKES = 50


def descend(
    aims: Sequence[tuple[LocalGCN, Tensor]], target: int, budget: int, degree_exponent: float = 0.0
) -> list[int]:
    """Delete, one by one, the edge whose gradient most lowers the cosine of each network to its query.

    It stops when no deletion helps.
    """
    graph = aims[0][0].graph
    neighbours = graph.neighbours(target)
    fields = [(Field(network, target, neighbours), query) for network, query in aims]
    weights, momentum = fields[0][0].clean.clone(), np.zeros(len(neighbours))
    preference, deleted = graph.degrees[neighbours] ** float(degree_exponent), []
    for _ in range(min(budget, len(neighbours))):
        gradients = [field.cosine_gradient(weights, query) for field, query in fields]
        if steps := [(gradient.sum(0) / norm).cpu().numpy() for gradient, norm in gradients if norm > 0]:
            momentum = MOMENTUM * momentum + sum(steps) / len(steps)
        scores = -momentum * preference
        if scores.max() <= 0:
            break
        place = scores.argmax()
        weights[:, place] = preference[place] = 0
        deleted.append(int(neighbours[place]))
    return deleted


def filled(graph: Graph, target: int, deleted: list[int], budget: int) -> list[int]:
    """Spend the rest of the budget: first on neighbours among the target's lookalikes, each group by cosine."""
    left = np.setdiff1d(graph.neighbours(target), deleted)
    if len(deleted) + len(left) <= budget or len(deleted) == budget:
        return [*deleted, *left.tolist()][:budget]
    inputs = graph.inputs
    products, squares = inputs @ inputs[[target]].toarray()[0], inputs.power(2).sum(1)
    cosines, distances = products / np.sqrt(squares * squares[target]).clip(min=1e-12), squares - 2 * products
    nearest, aligned = (
        np.setdiff1d(np.argsort(key, kind="stable")[:LOOKALIKES], target) for key in (distances, -cosines)
    )
    lookalikes = np.intersect1d(nearest, aligned)
    lookalikes = lookalikes if len(lookalikes) else np.union1d(nearest, aligned)
    order = np.lexsort((-cosines[left], ~np.isin(left, lookalikes)))
    return [*deleted, *left[order].tolist()][:budget]
