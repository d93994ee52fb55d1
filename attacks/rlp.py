"""RLP, a baseline of CLEAVE (Hosseini et al.): delete the edges that a link predictor finds least likely."""

from collections.abc import Mapping

import numpy as np

from attacks.contract.attack import EdgeRanking
from attacks.contract.view import Problem, View
from attacks.surrogates.autoencoder import Autoencoder
from victims.options import Count, Positive
from victims.recipe import Recipe


class RLP(EdgeRanking):
    tasks = ("retrieval",)

    width: Count = 128
    epochs: Count = 2000
    learning_rate: Positive = 0.01

    def needs(self, problem: Problem) -> Mapping[str, Recipe]:
        return {"autoencoder": Autoencoder(width=self.width, epochs=self.epochs, learning_rate=self.learning_rate)}

    def scores(self, view: View) -> np.ndarray:
        # The encoder on the star that holds only the target's edges.
        messages, degree = view.models["autoencoder"], len(view.partners) + 1
        own, others, spoke = messages[view.target], messages[view.partners], (2 * degree) ** -0.5
        centre, leaves = own / degree + spoke * others.sum(0), others / 2 + spoke * own
        return -(leaves * centre).sum(1)  # logits, as the sigmoid would round the large ones to a tie
