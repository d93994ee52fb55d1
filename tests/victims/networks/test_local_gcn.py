from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import torch
from torch.nn.functional import leaky_relu
from torch_geometric.nn import GCNConv

from graphs import Edits
from tests.victims.cases import assert_exact, awkward_edits, awkward_graph, dense_edited, in_small_spans, through
from victims.networks.layers import Layers
from victims.networks.local_gcn import LocalGCN
from victims.tasks.retrieval import Retrieval

FORMS = {
    "classifier": {},
    "linear": {"slope": 1.0},
    "retriever": {"slope": 0.2, "output_slope": 0.2},
    "bias_first": {"bias_first": True},
    "unit_rows": {"slope": 0.2, "output_slope": 0.2, "unit_rows": True},
}


def random_layers(graph, device, **form):
    generator, shapes = torch.Generator().manual_seed(0), [(graph.inputs.shape[1], 12), (12,), (12, 6), (6,)]
    return Layers(*((torch.randn(shape, generator=generator) / 2).to(device) for shape in shapes), **form)


def pyg_form(layers):
    def convolution(weight, bias):
        layer = GCNConv(*weight.shape, bias=not layers.bias_first)
        layer.lin = torch.nn.Linear(*weight.shape, bias=layers.bias_first)
        layer.lin.weight.data = weight.T.cpu()
        (layer.lin if layers.bias_first else layer).bias.data = bias.cpu()
        return layer

    first, second = convolution(layers.w1, layers.b1), convolution(layers.w2, layers.b2)

    def forward(x, edge_index):
        x = x / x.sum(1, keepdim=True).clamp(min=1) if layers.unit_rows else x
        return leaky_relu(second(leaky_relu(first(x, edge_index), layers.slope), edge_index), layers.output_slope)

    return through(forward)


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("form", FORMS)
def test_outputs_equal_pygs_on_the_edited_graph(form, seed, device):
    graph = awkward_graph(seed=seed)
    layers = random_layers(graph, device, **FORMS[form])
    # Only retrievers divide rows by their sums, and retrieval flips no features.
    edits = awkward_edits(graph, features=form != "unit_rows", seed=seed)
    assert_exact(LocalGCN(layers, graph), pyg_form(layers), edits)


@pytest.mark.parametrize("features", ["none", "real"])
def test_other_features_in_several_spans(features, graph, device, monkeypatch):
    in_small_spans(monkeypatch)
    graph = replace(graph, features=None if features == "none" else graph.features * np.linspace(-1, 2, 30))
    layers = random_layers(graph, device)
    assert_exact(LocalGCN(layers, graph), pyg_form(layers), awkward_edits(graph, features=False))


@pytest.mark.parametrize("radius", ["1hop", "2hop", "blend"])
def test_ranks_equal_those_of_the_whole_edited_graph(radius, graph, device, monkeypatch):
    if radius == "blend":
        in_small_spans(monkeypatch)
    layers = random_layers(graph, device, **FORMS["retriever"])
    embed, edits = pyg_form(layers), awkward_edits(graph, features=False)
    adjacency, x = dense_edited(graph, Edits.at(0))
    clean, expected = embed(adjacency, x).astype(float), []
    for edit in edits:
        target = edit.targets.item()
        around = (adjacency + (radius == "2hop") * adjacency @ adjacency)[target] > 0
        around[target] = False
        query = clean[around].mean(0) if around.any() else clean[target]
        query = query + (radius == "blend") * clean[target]
        embeddings = embed(*dense_edited(graph, edit)).astype(float)
        cosines = embeddings @ query / np.linalg.norm(embeddings, axis=1) / np.linalg.norm(query)
        lead = cosines - cosines[target]
        expected.append((lead > 1e-6).sum() + (abs(lead[:target]) <= 1e-6).sum())
    assert Retrieval(radius).judge(LocalGCN(layers, graph)).answers(edits).tolist() == expected


def test_the_ladder_places_the_target_among_unmoved_rivals(graph, device):
    network = LocalGCN(random_layers(graph, device, **FORMS["retriever"]), graph)
    ranker, hub = Retrieval("1hop").judge(network), int(graph.degrees.argmax())
    edits = Edits.at(hub, np.array(list(combinations(graph.neighbours(hub), 2))))
    cosines, rivals = ranker.estimate(edits), np.delete(ranker.similarities(hub).cpu().numpy(), hub)
    places = ranker.ladder(hub)(edits)
    assert places.astype(int).tolist() == (rivals > cosines[:, None]).sum(1).tolist()
    assert np.array_equal(np.argsort(places, kind="stable"), np.argsort(1 - cosines, kind="stable"))
