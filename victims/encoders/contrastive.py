"""Contrastive training, shared by the retrievers and by the attackers' own encoders."""

from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, ClassVar, Literal

import numpy as np
import scipy.sparse as sp
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import elu, linear, normalize, prelu

from graphs.graph import Graph
from victims.adam import Adam
from victims.encoders.loss import contrastive_loss
from victims.encoders.views import Views, surviving
from victims.networks.layers import Layers, inputs_of
from victims.networks.local_gcn import LocalGCN
from victims.options import Count, NonNegative, Positive, Rate, Real, Whole
from victims.recipe import Lesson, Recipe, Weights, to_tensors, to_weights
from victims.sparse import multiplier, training_dtype

Parameters = dict[str, Tensor]
Scaling = Literal[False, True, "training"]


class Contrastive(Recipe):
    """Two views, a projection head and one Adam step an epoch, as in GRACE (Zhu et al., 2020)."""

    width: Count = 256
    epochs: Count = 200
    learning_rate: Positive = 1e-3
    weight_decay: NonNegative = 1e-5
    temperature: Annotated[Real, Field(ge=0.02)] = 0.5  # below that, exp(1/τ) overflows
    edge_drop_1: Rate = 0.2
    edge_drop_2: Rate = 0.3
    feature_drop_1: Rate = 0.1
    feature_drop_2: Rate = 0.1
    loss_nodes: Count | None = None  # contrast only this many nodes, drawn each epoch

    def entry_chances(self, graph: Graph, rate: float) -> sp.csr_array:
        """Each entry's chance of being in a view with this edge rate."""
        return surviving(graph, rate)

    def column_chances(self, graph: Graph, rate: float) -> np.ndarray:
        """Each feature's chance of being in a view with this feature rate."""
        return np.full(graph.inputs.shape[1], 1 - rate)

    def head_activation(self, hidden: Tensor) -> Tensor:
        return elu(hidden)

    def views(self, graph: Graph, device: torch.device) -> Views:
        entries = [self.entry_chances(graph, rate) for rate in (self.edge_drop_1, self.edge_drop_2)]
        columns = [self.column_chances(graph, rate) for rate in (self.feature_drop_1, self.feature_drop_2)]
        return Views(entries, np.stack(columns), device)

    def descend(
        self, embed: Callable[[], Tensor], parameters: Sequence[Tensor], generator: torch.Generator
    ) -> Iterator[int]:
        """Train `parameters`, yielding each epoch's number. `embed` draws two views: [2, nodes, width]."""
        shapes = [(self.width, self.width), (self.width,)] * 2
        head = [uniform(shape, self.width**-0.5, generator) for shape in shapes]
        optimiser = Adam([*parameters, *head], self.learning_rate, self.weight_decay)
        for epoch in range(1, self.epochs + 1):
            embedded = embed()
            if self.loss_nodes is not None and self.loss_nodes < embedded.shape[1]:
                order = torch.randperm(embedded.shape[1], generator=generator, device=generator.device)
                embedded = embedded.index_select(1, order[: self.loss_nodes])
            w1, b1, w2, b2 = (part.to(embedded.dtype) for part in head)
            projected = linear(self.head_activation(linear(embedded, w1, b1)), w2, b2)
            optimiser.descend(contrastive_loss(projected, self.temperature))
            yield epoch


class Encoder(Contrastive):
    """A two-layer GCN with one learnt PReLU slope, trained contrastively."""

    # CLEAVE's form instead: biases before aggregation, ReLU, no output activation, `nn.Linear`'s initial weights.
    bias_first: ClassVar[bool] = False

    hidden: Count = 512
    unit_rows: Scaling = False  # divide each node's features by their sum: always, or only in `training`
    check_every: Whole = 0  # keep the checked epoch of lowest isolation rank; 0 keeps the last epoch

    def train(self, lesson: Lesson) -> Weights:
        return next(self.checkpoints(lesson, [self.epochs]))

    def load(self, weights: Weights, graph: Graph, device: torch.device) -> LocalGCN:
        w = to_tensors(weights, device)
        slopes = (0.0, 1.0) if self.bias_first else (w["slope"].item(),) * 2
        layers = Layers(w["w1"], w["b1"], w["w2"], w["b2"], *slopes, self.bias_first, self.unit_rows is True)
        return LocalGCN(layers, graph)

    def checkpoints(self, lesson: Lesson, epochs: Sequence[int]) -> Iterator[Weights]:
        as_trained = self.but(epochs=epochs[-1], unit_rows=bool(self.unit_rows))

        def rated(weights: Weights) -> tuple[float, Weights]:
            if not (self.check_every and len(lesson.split.validation)):
                return 0.0, weights
            network = as_trained.load(weights, lesson.graph, lesson.device)
            return isolation_rank(network, lesson.split.validation), weights

        checked: list[tuple[float, Weights]] = []
        for epoch, parameters in as_trained.epochs_of(lesson):
            due = self.check_every and epoch % self.check_every == 0
            if due or epoch in epochs:
                best = min([rated(to_weights(parameters)), *checked], key=lambda entry: entry[0])
                checked = [best] if due else checked
                if epoch in epochs:
                    yield best[1]

    def epochs_of(self, lesson: Lesson) -> Iterator[tuple[int, Parameters]]:
        """Train, yielding the live parameters after each epoch."""
        graph, generator, dtype = lesson.graph, lesson.generator(), training_dtype(lesson.device)
        views, parameters = self.views(graph, lesson.device), self._initial(graph, generator)
        inputs = multiplier(inputs_of(graph, bool(self.unit_rows)), lesson.device, dtype)

        def embed() -> Tensor:
            w = {name: value.to(dtype) for name, value in parameters.items()}
            present, columns = views.draw(generator)
            adjacency = views.normalised(present)
            # Masking a feature is the same as masking its row of W₁, which leaves X as it is.
            projected = torch.cat([inputs @ (mask[:, None] * w["w1"]) for mask in columns.to(dtype)])
            if self.bias_first:
                embedded = adjacency @ torch.addmm(w["b2"], (adjacency @ (projected + w["b1"])).relu(), w["w2"])
            else:
                hidden = prelu(adjacency @ projected + w["b1"], w["slope"])
                embedded = prelu(adjacency @ (hidden @ w["w2"]) + w["b2"], w["slope"])
            return embedded.unflatten(0, (2, -1))

        return ((epoch, parameters) for epoch in self.descend(embed, list(parameters.values()), generator))

    def _initial(self, graph: Graph, generator: torch.Generator) -> Parameters:
        parameters = {} if self.bias_first else {"slope": torch.full((1,), 0.25, device=generator.device)}
        for layer, shape in enumerate([(graph.inputs.shape[1], self.hidden), (self.hidden, self.width)], 1):
            bound = shape[0] ** -0.5 if self.bias_first else (6 / sum(shape)) ** 0.5
            parameters[f"w{layer}"] = uniform(shape, bound, generator)
            parameters[f"b{layer}"] = uniform(shape[1:], bound * self.bias_first, generator)
        return parameters


def uniform(shape: Sequence[int], bound: float, generator: torch.Generator) -> Tensor:
    return torch.empty(tuple(shape), device=generator.device).uniform_(-bound, bound, generator=generator)


def isolation_rank(network: LocalGCN, nodes: np.ndarray) -> float:
    """How far down, on average, a node is found when the query is its own embedding without its edges."""
    layers, corpus, total = network.layers, normalize(network.clean), 0.0
    for span in network.spans(np.full(len(nodes), len(corpus) // 8)):
        own = torch.tensor(nodes[span], device=network.device)
        similarity = layers.output(layers.message(layers.hidden(network.projected[own]))) @ corpus.T
        total += (similarity > similarity.gather(1, own[:, None])).sum().item()
    return total / len(nodes)
