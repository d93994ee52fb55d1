import numpy as np
import pytest
import torch

from tests.victims.cases import awkward_graph, graph_of
from victims.networks.topology import Topology


@pytest.mark.parametrize("graph", [awkward_graph(400), graph_of(1 - np.eye(40)), graph_of(np.zeros((3, 3)))])
def test_linked_is_the_looped_adjacency(graph, device):
    nodes = torch.arange(graph.num_nodes, dtype=torch.int32, device=device)
    linked = Topology(graph, device).linked(nodes, nodes.repeat(len(nodes), 1))
    np.testing.assert_array_equal(linked.cpu(), graph.adjacency.toarray() + np.eye(len(nodes)))
