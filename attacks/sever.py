"""Sever: search sets of removals by the target's rank on an ensemble of self-supervised surrogates."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from attacks.contract.view import Problem, Scene, View
from attacks.parts.set_search import SetSearch
from graphs.edits import Edits
from victims.encoders.retrievers import EPAGCL, GCA, GRACE
from victims.options import Count, Positive, Share, Whole
from victims.recipe import Recipe
from victims.tasks.task import Judge


class Sever(SetSearch):
    version = 2
    tasks = ("retrieval",)

    exhaustive: Whole = 2000
    beam: Count = 8
    shortlist: Count = 16
    rescore: Count = 2
    epochs: Count = 600
    width: Count = 256
    power: Share = 0.75  # ranks are averaged at this power: at 1 one member's outlier decides, near 0 caution does
    raw_weight: Positive = 1.5  # of the members on raw features, whose ranks move less and would be outvoted

    def needs(self, problem: Problem) -> Mapping[str, Recipe]:
        """Members that disagree where victims do: on feature scaling, and on whether views add edges."""
        shared: dict[str, Any] = {"epochs": self.epochs, "hidden": 2 * self.width, "width": self.width}
        shared |= {"loss_nodes": 2048, "check_every": 0}
        return {
            "warm": GRACE(temperature=0.7, **shared),
            "with additions": EPAGCL(**shared),
            "by degree": GCA(unit_rows=True, **shared),
            "scaled with additions": EPAGCL(unit_rows=True, **shared),
        }

    def prepare(self, scene: Scene) -> list[Judge]:
        return [scene.task.judge(network) for network in scene.models.values()]

    def run(self, view: View) -> Edits:
        members = view.prepared
        ladders = [member.ladder(view.target) for member in members]
        weights = [1 if network.layers.unit_rows else self.raw_weight for network in view.models.values()]

        def loss(ranks: Sequence[np.ndarray]) -> np.ndarray:
            return -np.dot(weights, (1 + np.array(ranks)) ** self.power)

        return self.search(
            view,
            estimate=lambda edits: loss([ladder(edits) for ladder in ladders]),
            loss=lambda edits: loss([member.answers(edits) for member in members]),
        )
