"""What selection maximises, and on which models an attack of a given access is judged."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from victims.classifiers.gcn import GCN
from victims.encoders.retrievers import EPAGCL, GRACE
from victims.recipe import Victim


def gains(task: str, columns: Mapping[str, Any]) -> np.ndarray:
    """Each target's demotion, or the fall of its margin, which unlike success does not saturate."""
    return columns["position_change"] if task == "retrieval" else columns["margin_before"] - columns["margin_after"]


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
