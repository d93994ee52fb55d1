"""CLEAVE's self-supervised surrogate."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import scipy.sparse as sp
import torch

from graphs.graph import Graph
from victims.encoders.contrastive import Encoder
from victims.networks.local_gcn import LocalGCN
from victims.options import Count, NonNegative, Rate, Share
from victims.recipe import Lesson, Weights

HELD_OUT_SHARE = 0.2


class ContrastiveSurrogate(Encoder):
    bias_first = True

    weight_decay: NonNegative = 0.0
    feature_drop_1: Rate = 0.2
    feature_drop_2: Rate = 0.3
    loss_nodes: Count | None = 2048
    known_edges: Share = 1.0
    held_out: tuple[int, ...] | None = None  # train without these nodes, and others up to a fifth of all

    def checkpoints(self, lesson: Lesson, epochs: Sequence[int]) -> Iterator[Weights]:
        graph = self.known_part(lesson.graph)
        if self.held_out is not None:
            others = np.random.default_rng(lesson.seed).permutation(np.setdiff1d(range(graph.num_nodes), self.held_out))
            kept = others[max(0, round(HELD_OUT_SHARE * graph.num_nodes) - len(self.held_out)) :]
            graph = replace(graph, features=graph.inputs).subgraph(np.sort(kept))
        return super().checkpoints(replace(lesson, graph=graph), epochs)

    def load(self, weights: Weights, graph: Graph, device: torch.device) -> LocalGCN:
        return super().load(weights, self.known_part(graph), device)

    def known_part(self, graph: Graph) -> Graph:
        """The edges that the attacker has seen. A larger share includes the smaller ones."""
        if self.known_edges == 1:
            return graph
        edges = sp.triu(graph.adjacency, format="coo")
        edges.data[np.random.default_rng(42).permutation(edges.nnz)[round(self.known_edges * edges.nnz) :]] = 0
        return replace(graph, adjacency=edges + edges.T)
