"""Viking (Gupta and Chakraborty, 2021), with clusters for labels: cut the neighbours in the target's cluster."""

from collections.abc import Mapping

import numpy as np
import torch

from attacks.contract.attack import EdgeRanking
from attacks.contract.view import Problem, Scene, View
from attacks.surrogates.clusters import Centres
from victims.options import Count
from victims.recipe import Recipe


class Viking(EdgeRanking):
    tasks = ("retrieval",)
    access = ("proxy",)

    clusters: Count = 7

    def needs(self, problem: Problem) -> Mapping[str, Recipe]:
        return {"centres": Centres(clusters=self.clusters)}

    def prepare(self, scene: Scene) -> np.ndarray:
        return torch.cdist(scene.proxy.network.clean, scene.models["centres"]).argmin(1).cpu().numpy()

    def scores(self, view: View) -> np.ndarray:
        # The fall in the target's share of same-cluster neighbours takes two values, in this order.
        return view.prepared[view.partners] == view.prepared[view.target]
