"""GraphMI (Zhang et al., 2023): delete the edges that inverting the victim recovers most strongly."""

from collections.abc import Mapping

import numpy as np

from attacks.contract.attack import EdgeRanking
from attacks.contract.view import Problem, View
from attacks.surrogates.inversion import MAX_NODES, Inversion
from victims.options import Count
from victims.recipe import Recipe


class GraphMI(EdgeRanking):
    tasks = ("retrieval",)
    access = ("weights",)

    hidden: Count = 128
    epochs: Count = 200  # of the student
    steps: Count = 100

    def declines(self, problem: Problem) -> str | None:
        reason, nodes = super().declines(problem), problem.graph.num_nodes
        if reason is None and nodes > MAX_NODES:
            return f"the attack holds N × N matrices, so it takes at most {MAX_NODES:,} nodes, not {nodes:,}"
        return reason

    def needs(self, problem: Problem) -> Mapping[str, Recipe]:
        return {"inversion": Inversion(hidden=self.hidden, epochs=self.epochs, steps=self.steps)}

    def scores(self, view: View) -> np.ndarray:
        return view.models["inversion"][np.full_like(view.partners, view.target), view.partners]
