"""CLEAVE's selection loop the plain way: autograd through the whole graph, with a weight on each of its 2m entries."""

import numpy as np
import torch
from torch.nn.functional import cosine_similarity


class MaskedPass:
    """A surrogate's forward pass with biases before aggregation. It reads only the weights and the graph."""

    def __init__(self, network):
        self.layers, self.size, device = network.layers, network.graph.num_nodes, network.device
        self.rows, self.columns = (
            torch.tensor(ends, device=device).long() for ends in network.graph.adjacency.nonzero()
        )
        self.first = torch.tensor(network.graph.inputs @ self.layers.w1.cpu().numpy(), device=device) + self.layers.b1
        self.clean = torch.ones(len(self.rows), device=device)

    def between(self, node, other):
        """The places of an edge's two entries."""
        return ((self.rows == node) & (self.columns == other)) | ((self.rows == other) & (self.columns == node))

    def gradient(self, weights, query, target, boost=0.0):
        """Of 1 - cos(z_t, query), in all the weights. `boost` is added to the normalised entries."""
        weights = weights.clone().requires_grad_()
        degrees = 1 + weights.new_zeros(self.size).index_add(0, self.rows, weights)
        normalised = weights / (degrees[self.rows] * degrees[self.columns]).sqrt() + boost

        def aggregate(messages):
            along_edges = normalised[:, None] * messages.index_select(0, self.columns)
            return (messages / degrees[:, None]).index_add(0, self.rows, along_edges)

        embedded = aggregate(aggregate(self.first).relu() @ self.layers.w2 + self.layers.b2)
        return torch.autograd.grad(1 - cosine_similarity(embedded[target], query, dim=0), weights)[0]


def plain_deletions(network, query, target, budget, degree_exponent):
    """The neighbours that CLEAVE cuts off, in order, with no fill."""
    graph, forward = network.graph, MaskedPass(network)
    left, median = graph.neighbours(target).tolist(), np.median(graph.degrees[graph.degrees > 0])
    weights, momentum, deleted = forward.clean.clone(), torch.zeros_like(forward.clean), []
    while left and len(deleted) < budget:
        gradient = forward.gradient(weights, query, target)
        if gradient.abs().sum() > 0:
            momentum = 0.6 * momentum + gradient / gradient.abs().sum()
        outward, inward = momentum[forward.rows == target], momentum[forward.columns == target]
        scores = dict(zip(graph.neighbours(target).tolist(), (-outward - inward).tolist(), strict=True))
        helpful = [node for node in left if scores[node] > 0]
        if not helpful:
            break
        best = max(helpful, key=lambda node: scores[node] * (graph.degrees[node] / median) ** degree_exponent)
        weights[forward.between(target, best)] = 0
        left.remove(best)
        deleted.append(best)
    return deleted
