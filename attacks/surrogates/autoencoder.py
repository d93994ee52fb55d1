"""RLP's one-layer variational graph autoencoder (Kipf and Welling, 2016)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import softplus

from attacks.surrogates.student import linear_layer
from graphs.graph import Graph
from victims.adam import Adam
from victims.networks.layers import inputs_of
from victims.networks.topology import Topology
from victims.options import Count, Positive
from victims.recipe import Lesson, Recipe, Weights, to_weights
from victims.sparse import SparseMatrix, multiplier

MAX_LOG_DEVIATION = 10


class Autoencoder(Recipe):
    width: Count = 128
    epochs: Count = 2000
    learning_rate: Positive = 0.01

    def train(self, lesson: Lesson) -> Weights:
        return next(self.checkpoints(lesson, [self.epochs]))

    def load(self, weights: Weights, graph: Graph, device: torch.device) -> np.ndarray:
        """Each node's message XW + b. Aggregating them on any graph gives the means."""
        return inputs_of(graph, unit_rows=True) @ weights["w"] + weights["b"]

    def checkpoints(self, lesson: Lesson, epochs: Sequence[int]) -> Iterator[Weights]:
        graph, device, generator = without_edges_at(lesson.graph, lesson.split.test), lesson.device, lesson.generator()
        inputs = multiplier(inputs_of(graph, unit_rows=True), device)
        adjacency, topology = SparseMatrix(graph.normalised(), device), Topology(graph, device)
        edges = torch.tensor(np.stack(sp.triu(graph.adjacency).coords), device=device, dtype=torch.int64)
        w, b = linear_layer(graph.inputs.shape[1], 2 * self.width, generator)  # the means, then the log deviations
        optimiser = Adam([w, b], self.learning_rate)
        for epoch in range(1, epochs[-1] + 1):
            means, log_deviations = (adjacency @ (inputs @ w + b)).chunk(2, dim=1)
            log_deviations = log_deviations.clamp(max=MAX_LOG_DEVIATION)
            deviations = log_deviations.exp()
            codes = means.addcmul(deviations, torch.randn(means.shape, generator=generator, device=device))
            pairs = torch.randint(graph.num_nodes, edges.shape, generator=generator, device=device)
            absent = ~topology.linked(pairs[0], pairs[1, :, None])[:, 0]
            missed = softplus(-_products(codes, edges)).sum() / max(1, graph.num_edges)
            invented = (softplus(_products(codes, pairs)) * absent).sum() / absent.sum().clamp(min=1)
            divergence = (means.square().sum() + deviations.square().sum()) / 2 - log_deviations.sum()  # + a constant
            optimiser.descend(missed + invented + divergence / graph.num_nodes**2)
            if epoch in epochs:
                yield to_weights({"w": w[:, : self.width], "b": b[: self.width]})

    def gpu_bytes(self, graph: Graph) -> int:
        return super().gpu_bytes(graph) + 32 * self.width * graph.num_edges


def without_edges_at(graph: Graph, nodes: np.ndarray) -> Graph:
    kept = sp.diags_array(np.isin(np.arange(graph.num_nodes), nodes, invert=True).astype(np.float32))
    return replace(graph, adjacency=kept @ graph.adjacency @ kept)


def _products(codes: Tensor, pairs: Tensor) -> Tensor:
    return (codes.index_select(0, pairs[0]) * codes.index_select(0, pairs[1])).sum(1)
