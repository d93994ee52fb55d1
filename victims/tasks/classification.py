"""Node classification: make the model give the target a wrong class."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from torch import Tensor

from graphs.edits import Edits
from graphs.graph import UNLABELLED, Graph
from graphs.splits import stratified_split
from victims.networks.network import Network
from victims.tasks.task import Judge, Parts, Task


class Classifier(Judge):
    @cached_property
    def predictions(self) -> np.ndarray:
        """Every node's class on the clean graph."""
        return self.network.clean.argmax(1).cpu().numpy()

    def answers(self, edits: Edits) -> np.ndarray:
        return probabilities(self.network.at_target(edits))

    def clean_answers(self, targets: np.ndarray) -> np.ndarray:
        return probabilities(self.network.clean[targets])

    def loss(self, edits: Edits) -> np.ndarray:
        return margin(self.network.at_target(edits).cpu().numpy(), self.predictions[edits.targets])


@dataclass(frozen=True)
class Classification(Task):
    name = "classification"
    query = None

    perturb: str = "structure"

    def judge(self, network: Network) -> Classifier:
        return Classifier(network)

    def declines(self, graph: Graph) -> str | None:
        if graph.num_classes < 2:
            return "classification needs labels of at least two classes; retrieval needs none"
        if self.perturb != "structure" and not graph.has_binary_features:
            kind = "no" if graph.features is None else "non-binary"
            return f"perturb: {self.perturb} flips binary features, and this graph has {kind} features"
        return None

    def parts(self, graph: Graph, seed: int) -> Parts:
        assert graph.labels is not None
        split = stratified_split(graph.labels, train=0.1, validation=0.1, seed=seed)
        return Parts(split, split.validation, split.test, labelled=np.union1d(split.train, split.validation))

    def partners(self, graph: Graph, target: int) -> np.ndarray:
        return np.arange(0) if self.perturb == "features" else np.delete(np.arange(graph.num_nodes), target)

    def loss(self, answers: np.ndarray, clean: np.ndarray | None) -> np.ndarray:
        assert clean is not None
        return margin(answers, np.full(len(answers), clean.argmax()))

    def clean_score(self, judge: Judge, graph: Graph, parts: Parts) -> float:
        """Accuracy on the test part."""
        assert graph.labels is not None and isinstance(judge, Classifier)
        nodes = parts.split.test[graph.labels[parts.split.test] != UNLABELLED]
        return float(np.mean(judge.predictions[nodes] == graph.labels[nodes])) if len(nodes) else np.nan

    def columns(self, graph: Graph, targets: np.ndarray, before: np.ndarray, after: np.ndarray) -> dict[str, Any]:
        assert graph.labels is not None
        classes = graph.labels[targets]
        return {
            "success": after.argmax(1) != classes,
            "true_class": classes,
            "margin_before": margin(before, classes),
            "margin_after": margin(after, classes),
            "misled": after.argmax(1) == np.argsort(-before, axis=1, kind="stable")[:, 1],
            "probabilities_before": before.tolist(),
            "probabilities_after": after.tolist(),
        }


def probabilities(logits: Tensor) -> np.ndarray:
    """In double precision, so that a confident model's answers still differ."""
    return logits.T.double().softmax(0).T.cpu().numpy()  # along the long axis, the softmax vectorises


def margin(scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each row's score for its class, minus its highest other score."""
    others, rows = scores.T.copy(), np.arange(len(scores))
    others[classes, rows] = -np.inf
    return scores[rows, classes] - others.max(0)
