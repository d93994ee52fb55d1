"""The three retrievers, with the settings of CLEAVE's experiments (Hosseini et al.)."""

from typing import Annotated

import numpy as np
import scipy.sparse as sp
import torch
from pydantic import Field

from graphs.graph import Graph
from victims.encoders.contrastive import Encoder, Scaling
from victims.encoders.views import hub_pairs, surviving, unimportance
from victims.options import Count, NonNegative, Positive, Real, Whole
from victims.recipe import Victim

_DEMO = {"demo": {"epochs": 50}}


def _grace(rate: float, p1: float, p2: float, f1: float, f2: float, tau: float, epochs: int) -> dict[str, float]:
    rates = {"edge_drop_1": p1, "edge_drop_2": p2, "feature_drop_1": f1, "feature_drop_2": f2}
    return {"learning_rate": rate, "temperature": tau, "epochs": epochs, **rates}


class Retriever(Encoder, Victim):
    tasks = ("retrieval",)

    check_every: Whole = 100


class GRACE(Retriever):
    """Zhu et al., 2020: entries and features are dropped uniformly."""

    presets = {
        "cora": _grace(5e-4, 0.2, 0.4, 0.3, 0.4, 0.4, 200),
        "citeseer": _grace(1e-3, 0.2, 0.0, 0.3, 0.2, 0.9, 200),
        "pubmed": _grace(1e-3, 0.4, 0.1, 0.0, 0.2, 0.7, 1500),
        "coauthor_cs": _grace(1e-3, 0.3, 0.2, 0.3, 0.4, 0.7, 1000),
        **dict.fromkeys(
            ("corafull", "dblp", "amazon_photo", "amazon_computers", "coauthor_physics"),
            _grace(1e-3, 0.1, 0.4, 0.1, 0.0, 0.7, 1000),
        ),
        **_DEMO,
    }


class GCA(Retriever):
    """Zhu et al., 2021, degree scheme: what touches nodes of high degree is dropped less often."""

    presets = _DEMO

    epochs: Count = 3000
    learning_rate: Positive = 1e-2
    temperature: Annotated[Real, Field(ge=0.02)] = 0.4
    unit_rows: Scaling = True

    def entry_chances(self, graph: Graph, rate: float) -> sp.csr_array:
        receivers = graph.degrees.repeat(graph.degrees)
        return surviving(graph, (rate * unimportance(np.log(receivers))).clip(max=0.7))

    def column_chances(self, graph: Graph, rate: float) -> np.ndarray:
        mass = graph.degrees @ (graph.inputs != 0)
        drop = np.full(len(mass), 0.7)  # a feature that no linked node has must not spoil the others' weights
        drop[mass > 0] = (rate * unimportance(np.log(mass[mass > 0]))).clip(max=0.7)
        return 1 - drop


class EPAGCL(Retriever):
    """Xu et al., 2025: entries between low degrees are dropped, and entries between hubs are added."""

    presets = {
        **dict.fromkeys(("amazon_photo", "amazon_computers", "coauthor_cs", "coauthor_physics"), {"unit_rows": True}),  # noqa: RUF024
        **_DEMO,
    }

    epochs: Count = 500
    weight_decay: NonNegative = 1e-4
    temperature: Annotated[Real, Field(ge=0.02)] = 0.3
    check_every: Whole = 50

    def head_activation(self, hidden: torch.Tensor) -> torch.Tensor:
        return hidden.relu()

    def entry_chances(self, graph: Graph, rate: float) -> sp.csr_array:
        products = graph.degrees.repeat(graph.degrees) * graph.degrees[graph.adjacency.indices]
        return surviving(graph, (rate * unimportance(-(products**-0.5))).clip(max=1)) + hub_pairs(graph)
