"""What selection maximises, and on which models an attack of a given access is judged."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from victims.classifiers.gcn import GCN
from victims.encoders.retrievers import EPAGCL, GRACE
from victims.recipe import Victim


def score(task: str, columns: Mapping[str, Any]) -> float:
    """The mean demotion, or the mean fall of the margin, which unlike success does not saturate."""
    if task == "retrieval":
        return float(np.mean(columns["position_change"]))
    return float(np.mean(columns["margin_before"] - columns["margin_after"]))


def judged_on(access: Set[str]) -> str:
    """The strongest model that the access lets an attacker measure: `victim`, `proxy` or `own`."""
    if access & {"queries", "weights"}:
        return "victim"
    return "proxy" if "proxy" in access else "own"


def own_judges(task: str) -> list[Victim]:
    """The models that an attacker trains to stand in for a victim that it cannot see."""
    if task == "classification":
        return [GCN()]
    return [method(epochs=200, check_every=0, loss_nodes=2048) for method in (GRACE, EPAGCL)]
