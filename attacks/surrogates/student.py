"""A small GCN distilled from another model's embeddings, as in the baselines of CLEAVE (Hosseini et al.)."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from graphs.graph import Graph
from victims.adam import Adam
from victims.encoders.contrastive import uniform
from victims.networks.layers import Layers
from victims.networks.local_gcn import LocalGCN
from victims.options import Count, Positive
from victims.recipe import Lesson, Recipe, Weights, to_tensors, to_weights
from victims.sparse import SparseMatrix, multiplier

WEIGHT_DECAY = 5e-4
PATIENCE = 30


class Student(Recipe):
    """Keeps the state of lowest training loss, and stops after `PATIENCE` epochs without a lower one."""

    teacher = "proxy"

    hidden: Count = 256
    epochs: Count = 200
    learning_rate: Positive = 0.01

    def train(self, lesson: Lesson) -> Weights:
        return next(self.checkpoints(lesson, [self.epochs]))

    def load(self, weights: Weights, graph: Graph, device: torch.device) -> LocalGCN:
        w = to_tensors(weights, device)
        return LocalGCN(Layers(w["w1"], w["b1"], w["w2"], w["b2"], bias_first=True), graph)

    def checkpoints(self, lesson: Lesson, epochs: Sequence[int]) -> Iterator[Weights]:
        assert lesson.teacher is not None
        graph, generator, wanted = lesson.graph, lesson.generator(), normalize(lesson.teacher.clean)
        inputs, adjacency = multiplier(graph.inputs, lesson.device), SparseMatrix(graph.normalised(), lesson.device)
        w1, b1 = linear_layer(graph.inputs.shape[1], self.hidden, generator)
        w2, b2 = linear_layer(self.hidden, wanted.shape[1], generator)
        parameters = {"w1": w1, "b1": b1, "w2": w2, "b2": b2}
        optimiser = Adam(parameters.values(), self.learning_rate, WEIGHT_DECAY)

        def mismatch() -> Tensor:
            return cosine_loss(adjacency @ torch.addmm(b2, (adjacency @ (inputs @ w1 + b1)).relu(), w2), wanted)

        loss = mismatch()
        lowest, best, epoch, best_epoch = loss.item(), to_weights(parameters), 0, 0
        for count in epochs:
            while epoch < min(count, best_epoch + PATIENCE):
                optimiser.descend(loss)
                loss, epoch = mismatch(), epoch + 1
                if loss.item() < lowest:
                    lowest, best, best_epoch = loss.item(), to_weights(parameters), epoch
            yield best


def cosine_loss(embedded: Tensor, wanted: Tensor) -> Tensor:
    """One minus the mean cosine to the unit rows of `wanted`."""
    return 1 - ((embedded * wanted).sum(1) / embedded.norm(dim=1).clamp(min=1e-12)).mean()


def linear_layer(inputs: int, outputs: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """A weight and a bias, drawn as `nn.Linear` draws them."""
    return uniform((inputs, outputs), inputs**-0.5, generator), uniform((outputs,), inputs**-0.5, generator)
