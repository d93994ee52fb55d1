"""Victims made of a module, and how each task trains one."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from graphs.errors import UserError
from graphs.graph import Graph
from graphs.hashing import derive_seed
from victims.adam import Adam
from victims.encoders.contrastive import Contrastive
from victims.modules.model import DropoutFromCPU, Inputs, Model, edges_of, finite, seeded
from victims.modules.network import ModuleNetwork
from victims.options import Count, NonNegative, Positive
from victims.recipe import Lesson, Victim, Weights, to_tensors, to_weights
from victims.sparse import training_dtype

# Stored beside the weights, as `load` sees no labels, and a constructor may draw what its state does not hold.
BUILT_WITH = "outputs_and_seed"
DIVERGED = "in training; try a lower learning_rate"


class ModuleVictim(Victim):
    @abstractmethod
    def build(self, graph: Graph, outputs: int) -> Model:
        """A new model on the CPU."""

    @abstractmethod
    def outputs(self, graph: Graph) -> int:
        """How wide the output should be."""

    @abstractmethod
    def fit(self, model: Model, lesson: Lesson) -> Weights:
        """Train `model`, and return the state to keep."""

    def train(self, lesson: Lesson) -> Weights:
        outputs, seed = self.outputs(lesson.graph), derive_seed("module", lesson.seed)
        with seeded(seed, lesson.device):
            state = self.fit(self.build(lesson.graph, outputs).to(lesson.device), lesson)
        return {**state, BUILT_WITH: np.array([outputs, seed])}

    def load(self, weights: Weights, graph: Graph, device: torch.device) -> ModuleNetwork:
        state = to_tensors(weights, torch.device("cpu"))
        outputs, seed = state.pop(BUILT_WITH).tolist()
        with seeded(seed, device):
            model = self.build(graph, outputs)
        model.load_state_dict(state)
        return ModuleNetwork(model, graph, device)


class Supervised(ModuleVictim):
    """Full-batch Adam on the training labels. Keeps the epoch of best validation accuracy, then lowest loss."""

    tasks: ClassVar[tuple[str, ...]] = ("classification",)
    supervised = True

    epochs: Count = 200
    learning_rate: Positive = 0.01
    weight_decay: NonNegative = 5e-4

    def outputs(self, graph: Graph) -> int:
        return graph.num_classes

    def fit(self, model: Model, lesson: Lesson) -> Weights:
        graph, device = lesson.graph, lesson.device
        x, edge_index = model.inputs(graph.inputs, device), edges_of(graph, device)
        labels, train, validation = (
            torch.tensor(part, device=device) for part in (graph.labels, lesson.split.train, lesson.split.validation)
        )
        optimiser = Adam(trainable(model), self.learning_rate, self.weight_decay)
        record, kept = (-1.0, 0.0), {}
        for _ in range(self.epochs):
            with DropoutFromCPU():
                logits = model.train()(x, edge_index)
            optimiser.descend(cross_entropy(logits[train], labels[train]))
            with torch.no_grad():
                logits = finite(model.eval()(x, edge_index), DIVERGED)[validation]
            correct = (logits.argmax(1) == labels[validation]).sum().item()
            score = (correct, -cross_entropy(logits, labels[validation], reduction="sum").item())
            if score >= record:  # with no validation nodes all epochs tie, and the last is kept
                record, kept = score, to_weights(model.state_dict())
        return kept


class SelfSupervised(Contrastive, ModuleVictim):
    """GRACE's training with the module as its encoder. Keeps the last epoch."""

    tasks: ClassVar[tuple[str, ...]] = ("retrieval",)
    presets = {"demo": {"epochs": 50}}

    def outputs(self, graph: Graph) -> int:
        return self.width

    def fit(self, model: Model, lesson: Lesson) -> Weights:
        graph, device, generator = lesson.graph, lesson.device, lesson.generator()
        x, views = model.inputs(graph.inputs, device), self.views(graph, device)
        entries = torch.stack([views.pattern.columns.long(), views.rows.long()])
        links = entries[0] != entries[1]  # a module adds self-loops itself if it wants them
        in_view = [links & (entries[1] // graph.num_nodes == view) for view in (0, 1)]
        entries %= graph.num_nodes

        def embed() -> Tensor:
            present, columns = views.draw(generator)
            pair = [model(_masked(x, columns[k]), entries[:, in_view[k] & (present > 0)]) for k in (0, 1)]
            return finite(torch.stack(pair), DIVERGED).to(training_dtype(device))

        with torch.no_grad():  # the head must fit a module that sets its own width
            width = model.eval()(x, edges_of(graph, device)).shape[1]
        for _ in self.but(width=width).descend(embed, trainable(model.train()), generator):
            pass
        return to_weights(model.state_dict())


def trainable(model: Model) -> list[Tensor]:
    parameters: list[Tensor] = [parameter for parameter in model.parameters() if parameter.requires_grad]
    if not parameters:
        raise UserError("the model has no parameters to train")
    return parameters


def _masked(x: Inputs, columns: Tensor) -> Inputs:
    return x * columns if isinstance(x, Tensor) else x.scaled(columns)
