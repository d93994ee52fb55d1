"""What classification and retrieval have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from graphs.edits import PAD, Edits
from graphs.graph import Graph
from graphs.splits import Split
from victims.networks.network import Network


class Judge(ABC):
    """A network at work on a task. It holds no labels."""

    def __init__(self, network: Network) -> None:
        self.network = network

    @abstractmethod
    def answers(self, edits: Edits) -> np.ndarray:
        """What a query returns for each edit set: class probabilities, or the target's rank."""

    @abstractmethod
    def clean_answers(self, targets: np.ndarray) -> np.ndarray:
        """The answers on the clean graph."""

    @abstractmethod
    def loss(self, edits: Edits) -> np.ndarray:
        """What an attack minimises: the logit margin of the clean prediction, or minus the rank."""

    def estimate(self, edits: Edits) -> np.ndarray:
        """A cheaper loss that orders one target's edit sets nearly alike."""
        return self.loss(edits)


@dataclass(frozen=True, eq=False)
class Parts:
    """A dataset's one division of its nodes for a task."""

    split: Split
    validation_targets: np.ndarray
    test_targets: np.ndarray
    labelled: np.ndarray  # the nodes whose labels the `labels` access reveals


class Task(ABC):
    name: ClassVar[str]
    perturb: str
    query: str | None

    @abstractmethod
    def judge(self, network: Network) -> Judge: ...

    @abstractmethod
    def declines(self, graph: Graph) -> str | None:
        """Why the task makes no sense on `graph`, if so."""

    @abstractmethod
    def parts(self, graph: Graph, seed: int) -> Parts: ...

    @abstractmethod
    def partners(self, graph: Graph, target: int) -> np.ndarray:
        """The nodes whose edge to `target` may be flipped, in ascending order."""

    def features(self, graph: Graph) -> np.ndarray:
        """The features that may be flipped."""
        return np.arange(0 if self.perturb == "structure" else graph.inputs.shape[1])

    @abstractmethod
    def loss(self, answers: np.ndarray, clean: np.ndarray | None) -> np.ndarray:
        """The loss that `answers` show, beside the `clean` answer. Lower is better for the attack."""

    @abstractmethod
    def clean_score(self, judge: Judge, graph: Graph, parts: Parts) -> float:
        """The model's quality on the clean graph, from 0 to 1."""

    @abstractmethod
    def columns(self, graph: Graph, targets: np.ndarray, before: np.ndarray, after: np.ndarray) -> dict[str, Any]:
        """The result columns, from the answers before and after the attack."""

    def violation(self, graph: Graph, edits: Edits, budgets: np.ndarray) -> str | None:
        """What is wrong with the first kind of edit that the task or a set's budget forbids, if any."""
        partners, features, sizes = edits.partners, edits.features, edits.sizes
        faults = {
            "a node that the graph does not have": (partners < PAD) | (partners >= graph.num_nodes),
            "a self-loop": partners == edits.targets[:, None],
            "the same edge twice": _repeats(partners),
            "the same feature twice": _repeats(features),
            f"an edge, with perturb: {self.perturb}": (partners != PAD) & (self.perturb == "features"),
            f"a feature, with perturb: {self.perturb}": (features != PAD) & (self.perturb == "structure"),
            "a feature that the graph does not have": (features < PAD) | (features >= graph.inputs.shape[1]),
        }
        for fault, found in faults.items():
            if found.any():
                return f"flips {fault} at target {edits.targets[found.any(1)][0]}"
        for row in np.flatnonzero(sizes > budgets)[:1]:
            return f"makes {sizes[row]} flips at target {edits.targets[row]}, over the budget of {budgets[row]}"
        return None


def _repeats(ids: np.ndarray) -> np.ndarray:
    ordered = np.sort(ids, axis=1)
    return (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] != PAD)
