"""The two-layer GCN of Kipf and Welling (2017), with DeepRobust's training defaults."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import torch

from graphs.edits import Edits
from graphs.graph import Graph
from victims.classifiers.stack import TARGETS, Propagation, Schedule, SparsePropagation, Stack
from victims.networks.layers import Layers
from victims.networks.local_gcn import LocalGCN
from victims.networks.network import Network
from victims.options import Count, NonNegative, Positive, Rate
from victims.recipe import Lesson, Victim, Weights, to_tensors, to_weights


class GCN(Victim):
    tasks = ("classification",)
    supervised = True
    heavy = False
    patience: ClassVar[int | None] = None
    linear: ClassVar[bool] = False

    hidden: Count = 16
    epochs: Count = 200
    learning_rate: Positive = 0.01
    weight_decay: NonNegative = 5e-4
    dropout: Rate = 0.5

    def train(self, lesson: Lesson) -> Weights:
        weights = self._stack(lesson, Edits.at(0)).fit()
        return to_weights({name: value[:, 0] if name == "w1" else value[0] for name, value in weights.items()})

    def load(self, weights: Weights, graph: Graph, device: torch.device) -> Network:
        return LocalGCN(self.layers(weights, device), graph)

    def layers(self, weights: Weights, device: torch.device) -> Layers:
        w = to_tensors(weights, device)
        return Layers(w["w1"], w["b1"][0], w["w2"], w["b2"][:, 0], slope=float(self.linear))

    def poisoned(self, lesson: Lesson, edits: Edits) -> torch.Tensor:
        floats = (lesson.graph.num_nodes + lesson.graph.inputs.shape[1]) * self.hidden
        size = max(1, (2**25 if lesson.device.type == "cuda" else 2**20) // floats)
        outputs = []
        for rows in np.array_split(np.arange(len(edits)), -(-len(edits) // size)):
            stack = self._stack(lesson, edits[rows])
            weights = stack.fit()
            outputs.append(stack.logits(weights, stack.hidden(weights), TARGETS).diagonal(dim1=0, dim2=2).T)
        return torch.cat(outputs)

    def propagation(self, graphs: Sequence[Graph], groups: Sequence[np.ndarray], device: torch.device) -> Propagation:
        """How training propagates on each of `graphs`. A defence cleans them here."""
        return SparsePropagation(graphs, groups, device)

    def _stack(self, lesson: Lesson, edits: Edits) -> Stack:
        graphs = [lesson.graph.edited(edit) for edit in edits]
        groups = (lesson.split.train, lesson.split.validation, edits.targets)
        schedule = Schedule(
            self.hidden, self.epochs, self.learning_rate, self.weight_decay, self.dropout, self.patience, self.linear
        )
        return Stack(schedule, lesson, edits, self.propagation(graphs, groups, lesson.device))


class DefendedGCN(GCN):
    """A GCN that trains on a cleaned graph."""

    clean_queries: bool = True  # off, only the training graph is cleaned, and evasion bypasses the defence

    def load(self, weights: Weights, graph: Graph, device: torch.device) -> Network:
        layers = self.layers(weights, device)
        return self.defended(layers, graph) if self.clean_queries else LocalGCN(layers, graph)

    def defended(self, layers: Layers, graph: Graph) -> Network:
        raise NotImplementedError

    def declines(self, graph: Graph, scenario: str) -> str | None:
        if scenario == "poisoning" and not self.clean_queries:
            return "clean_queries: false is for evasion; under poisoning the attacked graph is the training graph"
        return None
