"""InfAttack (Wang et al., 2024): cut the same-class neighbours that most support the target's label."""

import warnings
from collections.abc import Collection
from typing import Literal

import numpy as np

from attacks.contract.attack import EdgeRanking
from attacks.contract.view import Scene, View
from graphs.errors import UserError
from graphs.graph import UNLABELLED


class InfAttack(EdgeRanking):
    tasks = ("retrieval",)

    labels: Literal["known", "predicted"] = "known"

    def access_on(self, task: str) -> Collection[str]:
        # The classifier learns from `labels` under both settings.
        return ("labels", "all_labels") if self.labels == "known" else ("labels",)

    def prepare(self, scene: Scene) -> tuple[np.ndarray, np.ndarray]:
        """Every node's class probabilities and its class."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        inputs, taught = scene.graph.inputs.astype(float), np.flatnonzero(scene.labels != UNLABELLED)
        if len(np.unique(scene.labels[taught])) < 2:
            raise UserError("infattack needs labels of at least two classes among the validation targets")
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the method stops at 100 steps
            classifier = LogisticRegression(max_iter=100).fit(inputs[taught], scene.labels[taught])
        given = scene.all_labels if self.labels == "known" else np.full(inputs.shape[0], UNLABELLED)
        probabilities = np.zeros((len(given), max(given.max(), scene.labels.max()) + 1))
        probabilities[:, classifier.classes_] = classifier.predict_proba(inputs)
        return probabilities, np.where(given == UNLABELLED, probabilities.argmax(1), given)

    def scores(self, view: View) -> np.ndarray:
        (probabilities, classes), target, partners = view.prepared, view.target, view.partners
        own = classes[target]
        rival = np.where(np.arange(probabilities.shape[1]) == own, -1, probabilities[target]).argmax()
        scale = (view.graph.degrees + 1.0) ** -0.5
        scale[target] = len(partners) ** -0.5  # the target has lost an edge
        lead = scale * (probabilities[:, own] - probabilities[:, rival])
        around = view.graph.adjacency[partners] @ lead + lead[partners]
        influence = scale[target] * scale[partners] ** 2 * around + scale[target] ** 3 * lead[partners]
        return np.where(classes[partners] == own, influence, -np.inf)
