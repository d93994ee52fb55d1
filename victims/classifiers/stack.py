"""Train many small GCNs as one stacked model, each on its own edited graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from graphs.edits import Edits
from graphs.graph import Graph
from victims.adam import Adam
from victims.networks.local_gcn import feature_signs
from victims.recipe import Lesson
from victims.sparse import SparseMatrix, multiplier


class Propagation(Protocol):
    """Each model's Â, cut to the rows that the outputs of some groups of nodes depend on."""

    rows: np.ndarray

    def spread(self, projected: Tensor) -> Tensor:
        """The first layer: [nodes, models, width] to [models, rows, width]."""

    def collect(self, hidden: Tensor, group: int) -> Tensor:
        """The second layer: [models, rows, width] to [models, the group's nodes, width]."""


class SparsePropagation:
    def __init__(self, graphs: Sequence[Graph], groups: Sequence[np.ndarray], device: torch.device) -> None:
        matrices = [graph.normalised() for graph in graphs]
        wanted = np.concatenate(groups)
        self.rows = np.unique(np.concatenate([matrix[wanted].indices for matrix in matrices]))
        first = sp.block_diag([matrix[self.rows] for matrix in matrices], format="csr")
        model, node = np.divmod(first.indices, graphs[0].num_nodes)
        first.indices = node * len(graphs) + model
        self._first = SparseMatrix(first, device)
        self._second = [
            SparseMatrix(sp.block_diag([matrix[group][:, self.rows] for matrix in matrices], "csr"), device)
            for group in groups
        ]

    def spread(self, projected: Tensor) -> Tensor:
        return (self._first @ projected.flatten(0, 1)).unflatten(0, (projected.shape[1], -1))

    def collect(self, hidden: Tensor, group: int) -> Tensor:
        return (self._second[group] @ hidden.flatten(0, 1)).unflatten(0, (len(hidden), -1))


TRAIN, VALIDATION, TARGETS = range(3)


@dataclass(frozen=True)
class Schedule:
    hidden: int
    epochs: int
    learning_rate: float
    weight_decay: float
    dropout: float
    patience: int | None  # stop after this many epochs without a lower validation loss, and keep the lowest
    linear: bool = False  # no ReLU and no biases


class Stack:
    """One model for each edit set. All start from the same weights and draw the same dropout masks."""

    def __init__(self, schedule: Schedule, lesson: Lesson, edits: Edits, propagation: Propagation) -> None:
        self.schedule, self.lesson, self.propagation, self.count = schedule, lesson, propagation, len(edits)
        self.inputs = multiplier(lesson.graph.inputs, lesson.device)
        signs = feature_signs(lesson.graph, edits)
        models = signs.nonzero()[0]
        flips = (models, edits.targets[models], edits.features[signs != 0], signs[signs != 0, None])
        self.feature_flips = [torch.tensor(part, device=lesson.device) for part in flips]

    def fit(self) -> dict[str, Tensor]:
        """The kept weights: `w1` is [features, models, width]; the others have the model first."""
        schedule, lesson, device = self.schedule, self.lesson, self.lesson.device
        rng = np.random.default_rng(lesson.seed)  # NumPy's stream is the same on every device
        weights = self._initial_weights(rng)
        trained = [weights[name] for name in (("w1", "w2") if schedule.linear else weights)]
        optimiser = Adam(trained, schedule.learning_rate, schedule.weight_decay)
        assert lesson.graph.labels is not None
        train_labels, validation_labels = (
            torch.tensor(lesson.graph.labels[part], device=device).expand(self.count, -1)
            for part in (lesson.split.train, lesson.split.validation)
        )
        kept = {name: value.detach().clone() for name, value in weights.items()}
        lowest_loss = torch.full((self.count,), torch.inf, device=device)
        most_correct, last_record = torch.zeros_like(lowest_loss), 0

        hidden = self.hidden(weights)
        for epoch in range(schedule.epochs):
            # Drawn for all nodes, so that a model's masks do not depend on what else is in the stack.
            draws = rng.random((lesson.graph.num_nodes, schedule.hidden), np.float32)[self.propagation.rows]
            mask = torch.from_numpy(draws).to(device).ge_(schedule.dropout).div_(1 - schedule.dropout)
            logits = self.logits(weights, hidden * mask, TRAIN)
            optimiser.descend(cross_entropy(logits, train_labels, reduction="sum") / train_labels.shape[1])

            hidden = self.hidden(weights)  # dropout comes later, so this also serves the next epoch
            with torch.no_grad():
                logits = self.logits(weights, hidden, VALIDATION)
                loss = cross_entropy(logits, validation_labels, reduction="none").sum(1)
                correct = (logits.gather(1, validation_labels[:, None])[:, 0] == logits.amax(1)).sum(1)
                record = (loss < lowest_loss) | (validation_labels.shape[1] == 0)
                if schedule.patience is None:
                    record |= correct > most_correct
                lowest_loss, most_correct = lowest_loss.minimum(loss), most_correct.maximum(correct)
                if record.any():
                    last_record = epoch
                    for name, value in weights.items():
                        chosen = record[:, None] if name == "w1" else record[:, None, None]
                        torch.lerp(kept[name], value, chosen.float(), out=kept[name])
            if schedule.patience is not None and epoch - last_record >= schedule.patience:
                break
        return kept

    def hidden(self, weights: dict[str, Tensor]) -> Tensor:
        w1 = weights["w1"]
        projected = (self.inputs @ w1.flatten(1)).unflatten(1, w1.shape[1:])
        models, nodes, features, signs = self.feature_flips
        if len(models):
            projected = projected.index_put((nodes, models), signs * w1[features, models], accumulate=True)
        aggregated = self.propagation.spread(projected)
        return aggregated if self.schedule.linear else (aggregated + weights["b1"]).relu_()

    def logits(self, weights: dict[str, Tensor], hidden: Tensor, group: int) -> Tensor:
        """[models, classes, nodes]: with the few classes in the middle, the softmax vectorises."""
        return torch.baddbmm(weights["b2"], weights["w2"].mT, self.propagation.collect(hidden, group).mT)

    def _initial_weights(self, rng: np.random.Generator) -> dict[str, Tensor]:
        graph, width = self.lesson.graph, self.schedule.hidden

        def uniform(fan_out: int, *shape: int) -> Tensor:
            values = rng.uniform(-1, 1, shape) / fan_out**0.5
            return torch.tensor(values, dtype=torch.float32, device=self.lesson.device)

        biased = not self.schedule.linear
        return {
            "w1": uniform(width, graph.inputs.shape[1], 1, width).repeat(1, self.count, 1),
            "b1": uniform(width, 1, width).repeat(self.count, 1, 1) * biased,
            "w2": uniform(graph.num_classes, width, graph.num_classes).repeat(self.count, 1, 1),
            "b2": uniform(graph.num_classes, graph.num_classes, 1).repeat(self.count, 1, 1) * biased,
        }
