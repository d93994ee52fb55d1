"""Sever: search sets of removals by their exact rank on an ensemble of self-supervised surrogates."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from attacks.contract.view import Problem, Scene, View
from attacks.parts.set_search import SetSearch
from graphs.edits import Edits
from victims.encoders.retrievers import EPAGCL, GCA, GRACE
from victims.options import Count, Share, Whole
from victims.recipe import Recipe
from victims.tasks.task import Judge


class Sever(SetSearch):
    tasks = ("retrieval",)

    exhaustive: Whole = 2000
    beam: Count = 8
    rescore: Count = 8
    epochs: Count = 600
    width: Count = 256
    power: Share = 0.5  # ranks are averaged at this power: at 1 one member's outlier decides, near 0 caution does

    def needs(self, problem: Problem) -> Mapping[str, Recipe]:
        """Members that disagree where victims do: on feature scaling, temperature and views."""
        shared: dict[str, Any] = {"epochs": self.epochs, "hidden": 2 * self.width, "width": self.width}
        shared |= {"loss_nodes": 2048, "check_every": 0}
        return {
            "warm": GRACE(temperature=0.7, **shared),
            "cold": GRACE(temperature=0.3, unit_rows=True, **shared),
            "by degree": GCA(**shared),
            "with additions": EPAGCL(**shared),
        }

    def prepare(self, scene: Scene) -> list[Judge]:
        return [scene.task.judge(network) for network in scene.models.values()]

    def run(self, view: View) -> Edits:
        def cosine(edits: Edits) -> np.ndarray:
            return np.mean([member.estimate(edits) for member in view.prepared], axis=0)

        def loss(edits: Edits) -> np.ndarray:
            return -np.mean([(1 + member.answers(edits)) ** self.power for member in view.prepared], axis=0)

        return self.search(view, cosine, loss)
