"""GraphZoom (Tang et al., 2026): cut the neighbours whose own embeddings are most sensitive to their features."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
import scipy.sparse as sp
import torch

from attacks.contract.attack import EdgeRanking
from attacks.contract.view import Scene, View
from graphs.graph import Graph
from victims.networks.local_gcn import LocalGCN
from victims.networks.network import Network
from victims.sparse import weighted_sums


class GraphZoom(EdgeRanking):
    tasks = ("retrieval",)
    access = ("proxy",)

    def prepare(self, scene: Scene) -> Callable[[np.ndarray], np.ndarray]:
        network = scene.proxy.network
        if isinstance(network, LocalGCN):
            two_loners = Graph(sp.csr_array((2, 2)), _extremes(network.graph))
            return partial(_local_sensitivities, network, network.layers.project(two_loners))
        return np.vectorize(cache(partial(_sensitivity, network)), otypes=[float])

    def scores(self, view: View) -> np.ndarray:
        return view.prepared(view.partners)


def _extremes(graph: Graph) -> sp.csr_array:
    """A row of features that are all ones, and a row of zeros."""
    return sp.csr_array(np.repeat([[1], [0]], graph.inputs.shape[1], axis=1), dtype=np.float32)


def _sensitivity(network: Network, node: int) -> float:
    """For any model, by two whole forward passes."""
    graph, extremes = network.graph, _extremes(network.graph)
    features = (sp.vstack([graph.inputs[:node], extremes[[row]], graph.inputs[node + 1 :]]) for row in range(2))
    ones, zeros = (network.plain(replace(graph, features=changed))[node] for changed in features)
    return (ones - zeros).norm().item()


def _local_sensitivities(network: LocalGCN, extremes: torch.Tensor, nodes: np.ndarray) -> np.ndarray:
    """A node's features reach its embedding only through one term in each first-layer sum around it."""
    layers, scale, distances = network.layers, network.scale[:, None], []
    for span in network.spans((network.graph.degrees[nodes] + 1) * extremes.shape[1]):
        own = torch.tensor(nodes[span], device=network.device, dtype=torch.int32)
        owners, members, starts = network.topology.around(own)
        sums, weights = network.first_sums.index_select(0, members), scale[members]
        rows = torch.arange(len(members), device=network.device, dtype=torch.int32)
        mass = weighted_sums(weights, rows, starts, torch.ones_like(weights[:, 0]))
        outputs = []
        for projected in extremes:
            shift = (scale[own] * (projected - network.projected[own])).index_select(0, owners)
            hidden = weighted_sums(layers.hidden(shift.add_(sums).mul_(weights)), rows, starts, weights[:, 0])
            outputs.append(layers.output(scale[own] * layers.message(hidden, mass)))
        distances.append((outputs[0] - outputs[1]).norm(dim=1))
    return torch.cat(distances).cpu().numpy()
