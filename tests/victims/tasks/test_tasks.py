import numpy as np
import pytest
import torch

from graphs import Edits
from victims.tasks.classification import Classification
from victims.tasks.retrieval import Retrieval, ranks


def test_ties_go_to_the_lower_id(device):
    similarities = torch.tensor([0.5, 0.9, 0.5, 0.5 + 1e-7, 0.1], device=device).expand(5, -1)
    assert ranks(similarities, np.arange(5)).tolist() == [1, 0, 2, 3, 4]


def test_classification_columns(graph):
    targets = np.flatnonzero(graph.labels == 0)[:3]
    before, after = np.tile([0.6, 0.3, 0.1], (3, 1)), np.array([[0.5, 0.4, 0.1], [0.2, 0.7, 0.1], [0.1, 0.1, 0.8]])
    columns = Classification().columns(graph, targets, before, after)
    assert columns["success"].tolist() == [False, True, True]
    assert columns["misled"].tolist() == [False, True, False]
    np.testing.assert_allclose([columns["margin_before"], columns["margin_after"]], [[0.3] * 3, [0.1, -0.5, -0.7]])


@pytest.mark.parametrize(
    ("task", "edits", "fault"),
    [
        (Classification(), Edits.at(7, [7]), "a self-loop"),
        (Classification(), Edits.at(7, [1, 1]), "the same edge twice"),
        (Classification(), Edits.at(7, [90]), "a node that the graph does not have"),
        (Classification(), Edits.at(7, [], [1]), "a feature, with perturb: structure"),
        (Classification("features"), Edits.at(7, [1]), "an edge, with perturb: features"),
        (Classification("both"), Edits.at(7, [1, 2], [3]), "over the budget of 2"),
        (Retrieval(), Edits.at(7, [1]), "only deletions"),
    ],
)
def test_forbidden_edits_are_named(task, edits, fault, graph):
    assert fault in task.violation(graph, edits, np.array([2]))


def test_an_edge_costs_one_and_the_last_node_is_reachable(graph):
    assert Classification().violation(graph, Edits.at(7, [0, -1, 89]), np.array([2])) is None
    assert Classification().partners(graph, 7).tolist() == [*range(7), *range(8, 90)]
