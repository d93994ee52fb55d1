from dataclasses import replace
from math import ceil

import numpy as np
import pytest
import torch

from tests.victims.cases import graph_of, ring
from victims.encoders.retrievers import EPAGCL, GCA, GRACE


def omega(scores):
    return (scores.max() - scores) / (scores.max() - scores.mean())


def test_gca_spares_what_touches_high_degrees(graph):
    receivers, senders = graph.adjacency.toarray().nonzero()
    expected = np.minimum(0.4 * omega(np.log(graph.degrees[receivers])), 0.7)
    np.testing.assert_allclose(1 - GCA().entry_chances(graph, 0.4).toarray()[receivers, senders], expected, atol=1e-6)
    expected = np.minimum(0.4 * omega(np.log(graph.degrees @ graph.features.toarray())), 0.7)
    np.testing.assert_allclose(1 - GCA().column_chances(graph, 0.4), expected, atol=1e-6)


def test_an_unused_feature_leaves_gcas_other_chances(graph):
    widened = replace(graph, features=np.c_[graph.features.toarray(), np.zeros(graph.num_nodes)])
    np.testing.assert_allclose(GCA().column_chances(widened, 0.3)[:-1], GCA().column_chances(graph, 0.3))


def test_epagcl_drops_between_low_degrees_and_adds_between_hubs(graph):
    linked, degrees = graph.adjacency.toarray() > 0, graph.degrees
    chances = EPAGCL().entry_chances(graph, 0.3).toarray()
    a = np.outer(degrees, degrees)[linked] ** -0.5
    expected = np.minimum(0.3 * (a - a.min()) / (a.mean() - a.min()), 1)
    np.testing.assert_allclose(1 - chances[linked], expected, atol=1e-6)

    weights = np.zeros(linked.shape)
    weights[~linked] = omega(np.outer(degrees + 1, degrees + 1)[~linked] ** -0.5)
    kept = np.sort(weights[~linked])[-ceil(0.1 * linked.sum()) :]
    expected = np.minimum(0.5 * weights / kept.mean(), 0.9)
    apart = ~linked & ~np.eye(len(linked), dtype=bool)
    added = apart & (chances > 0)
    np.testing.assert_allclose(chances[added], expected[added], atol=1e-6)
    # Pairs that tie at the cut may go either way.
    assert added[apart & (weights > kept[0] + 1e-9)].all()
    assert weights[added].min() >= kept[0] - 1e-9
    assert added.sum() <= len(kept)


@pytest.mark.parametrize("adjacency", [ring(12), 1 - np.eye(5)])
@pytest.mark.parametrize("kind", [GRACE, GCA, EPAGCL])
def test_regular_graphs_have_proper_chances(kind, adjacency, device):
    views = kind().views(graph_of(adjacency), device)
    for chances in (views.pattern.values, views.columns):
        assert ((chances >= 0) & (chances <= 1)).all()


def test_views_are_drawn_at_their_rates_and_normalised_by_incoming_degrees(graph, device):
    views = GRACE(edge_drop_1=0.1, edge_drop_2=0.5, feature_drop_1=0.0, feature_drop_2=0.3).views(graph, device)
    generator, size = torch.Generator(device).manual_seed(0), graph.num_nodes
    draws = [views.draw(generator) for _ in range(100)]
    present, columns = (torch.stack(part).mean(0) for part in zip(*draws, strict=True))
    np.testing.assert_allclose(columns.mean(1).cpu(), [1, 0.7], atol=0.03)
    np.testing.assert_allclose((present.view(2, -1).sum(1).cpu() - size) / graph.adjacency.nnz, [0.9, 0.5], atol=0.02)

    identity = torch.eye(2 * size, device=device)
    looped = views.pattern.with_values(draws[0][0]) @ identity
    scale = looped.sum(1).rsqrt()
    torch.testing.assert_close(views.normalised(draws[0][0]) @ identity, scale[:, None] * looped * scale)
