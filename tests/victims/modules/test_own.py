import json
import pickle
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import torch
import yaml
from safetensors.torch import save_file, save_model

from graphs import Edits, Graph, UserError, load_dataset
from tests.victims.cases import assert_exact, awkward_edits, graph_of, lesson_on, ring, through
from tests.victims.modules import habits
from victims.modules.own import own_victim


def own(module, /, task="classification", folder=Path(), **options):
    return own_victim(module, options, task=task, folder=folder, where="victims[0]")


def fitted(victim, graph, device):
    victim.check(graph)
    weights = victim.train(lesson_on(graph, device))
    return victim.load(weights, replace(graph, labels=None), device), weights


def rebuilt(module, weights):
    """`module` with the trained weights."""
    module.load_state_dict({n[len("module.") :]: torch.tensor(w) for n, w in weights.items() if "module." in n})
    return through(module.eval())


@pytest.mark.parametrize(
    ("module", "arguments", "depth"),
    [
        (habits.Plain, {"hidden": 5}, 2),
        (habits.LogSoftmax, {}, 2),
        (habits.InPlace, {}, 2),
        (habits.Tied, {}, 2),
        (habits.Normed, {"norm": "BatchNorm"}, 2),
        (habits.Normed, {"norm": "GraphNorm"}, None),
        (habits.Convolutions, {"layers": 1}, 2),
        (habits.Convolutions, {"layers": 3}, 4),
        (habits.Convolutions, {"layers": 6}, None),
        (habits.Embedded, {}, None),
        (habits.Indexed, {}, None),
        (habits.Pooled, {}, None),
        (habits.Faint, {}, 3),
        (habits.BySender, {}, 4),
    ],
)
def test_the_depth_is_found_and_outputs_are_exact(module, arguments, depth, graph, device):
    network, weights = fitted(own(module, arguments=arguments, epochs=3), graph, device)
    sizes = {"num_nodes": graph.num_nodes} if issubclass(module, habits.Embedded) else {}
    assert network.depth == depth
    assert_exact(network, rebuilt(module(30, **sizes, **arguments), weights), awkward_edits(graph, drawn=6))


@pytest.mark.parametrize("adjacency", [1 - np.eye(6), np.zeros((6, 6)), ring(5), np.kron(np.eye(4), [[0, 1], [1, 0]])])
@pytest.mark.parametrize(("module", "depth"), [(habits.Convolutions, 3), (habits.Pooled, None)])
def test_a_shallow_graph_cannot_certify_a_wrong_depth(module, depth, adjacency, device):
    graph = graph_of(adjacency)
    network, weights = fitted(own(module, "retrieval", epochs=1), graph, device)
    assert network.depth == depth
    reference = module(8) if module is habits.Convolutions else module(8, 256)
    assert_exact(network, rebuilt(reference, weights), awkward_edits(graph, drawn=4))


def test_cached_convolutions_still_feel_edits(graph, device):
    network, weights = fitted(own(habits.Convolutions, arguments={"cached": True}, epochs=3), graph, device)
    assert_exact(network, rebuilt(habits.Convolutions(30), weights), awkward_edits(graph, drawn=2))


def test_probabilities_train_and_answer_as_their_logits_do(graph, device):
    logits, probabilities = (fitted(own(kind, epochs=5), graph, device)[0] for kind in (habits.Plain, habits.Softmax))
    edits = awkward_edits(graph)
    expected = logits.at_target(edits).softmax(1)
    torch.testing.assert_close(probabilities.at_target(edits).softmax(1), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize("task", ["classification", "retrieval"])
@pytest.mark.parametrize("module", [habits.Lazy, habits.Drawn])
def test_a_model_comes_back_from_its_weights_alone(module, task, graph, device):
    victim = own(module, task, epochs=2)
    network, weights = fitted(victim, graph, device)
    torch.rand(1)
    travelled = pickle.loads(pickle.dumps(victim))
    torch.testing.assert_close(travelled.load(weights, graph, device).clean, network.clean)
    assert network.depth == 2


@pytest.mark.parametrize("task", ["classification", "retrieval"])
def test_given_weights_travel_inside_the_victim(task, graph, device, tmp_path):
    def given(module):
        save_model(module, tmp_path / "net.safetensors")
        return own(habits.Tied, task, tmp_path, weights="net.safetensors")

    module = habits.Tied(30).eval()
    victim, same, other = given(module), given(module), given(habits.Tied(30))
    (tmp_path / "net.safetensors").unlink()
    assert json.dumps(victim.identity()) == json.dumps(same.identity()) != json.dumps(other.identity())
    assert "given with its weights" in victim.declines(graph, "poisoning")
    assert victim.declines(graph, "evasion") is None
    network, _ = fitted(pickle.loads(pickle.dumps(victim)), graph, device)
    assert_exact(network, through(module), awkward_edits(graph, drawn=2))


def test_retrieval_shows_the_module_two_views_of_the_graph(graph, device):
    seen = []

    class Spy(habits.Plain):
        def forward(self, x, edge_index):
            if self.training:
                seen.append((x.cpu().numpy(), edge_index.cpu().numpy()))
            return super().forward(x, edge_index)

    rates = {"edge_drop_1": 0, "edge_drop_2": 0.5, "feature_drop_1": 0.5, "feature_drop_2": 0}
    own(Spy, "retrieval", epochs=1, width=4, **rates).train(lesson_on(graph, device))
    (masked, every_edge), (x, some_edges) = seen
    assert {*zip(*every_edge, strict=True)} == {*zip(*graph.adjacency.nonzero(), strict=True)}
    assert graph.adjacency[*some_edges].all()
    assert some_edges.shape[1] / graph.adjacency.nnz == pytest.approx(0.5, abs=0.1)
    assert np.array_equal(x, graph.features.toarray())
    assert np.array_equal(masked, x * masked.any(0))
    assert 0.2 < masked.any(0).mean() < 0.8


def test_the_documented_example_fits_the_demo_graph():
    folder = Path(__file__).parents[3] / "docs" / "examples" / "model"
    options = yaml.safe_load((folder / "suite.yaml").read_text())["victims"][0]
    file, name = options.pop("name").split(":")
    module = runpy.run_path(folder / file)[name]
    network, _ = fitted(own(module, **options), load_dataset("demo"), torch.device("cpu"))
    assert network.depth == 2
    assert (folder / file).read_text() in (folder.parents[1] / "own-model.md").read_text()


def test_the_identity_holds_the_class_task_and_options():
    victims = [
        own(habits.Plain),
        own(habits.InPlace),
        own(habits.Plain, "retrieval"),
        own(habits.Plain, epochs=3),
        own(habits.Plain, arguments={"hidden": 4}),
    ]
    assert len({json.dumps(victim.identity()) for victim in victims}) == len(victims)


@pytest.mark.parametrize(
    ("module", "options", "message"),
    [
        (dict, {}, "subclass of torch.nn.Module"),
        (habits.Plain, {"epoch": 3}, "did you mean 'epochs'"),
        (habits.Plain, {"module": 3}, "unknown option 'module'"),
        (habits.Plain, {"arguments": {"hiden": 3}}, "unexpected keyword argument 'hiden'"),
        (habits.Normed, {}, "missing 1 required positional argument: 'norm'"),
        (habits.Plain, {"arguments": {"in_channels": 9}}, r"with x of shape \[90, 30\], failed"),
        (habits.Plain, {"arguments": {"out_channels": 5}}, "5 outputs, and the graph has 3 classes"),
        (habits.Lazy, {"task": "retrieval", "width": 4}, "width is passed as out_channels"),
        (habits.Returning, {"arguments": {"what": "pair"}}, "one tensor of floats, not tuple"),
        (habits.Returning, {"arguments": {"what": "pooled"}}, "a row for each of the 90 nodes"),
        (habits.Returning, {"arguments": {"what": "nan"}}, "NaN or infinite"),
        (habits.AlwaysDropping, {}, "training=self.training"),
        (habits.Remembering, {}, "would ignore edits"),
        (habits.Plain, {"weights": "net.pt"}, "safetensors.torch.save_model"),
        (habits.Plain, {"weights": "absent.safetensors"}, "absent.safetensors: No such file"),
        (habits.Plain, {"weights": "broken.safetensors"}, "cannot read the weights"),
        (habits.Plain, {"weights": "net.safetensors", "epochs": 3}, "epochs is for training"),
        (habits.Plain, {"weights": "net.safetensors", "arguments": {"hidden": 4}}, r"the weights have .* as \[.*not"),
        (habits.Tied, {"weights": "net.safetensors"}, "the weights lack between.0.weight"),
        (habits.Convolutions, {"weights": "net.safetensors"}, "no place in the model for first"),
    ],
)
def test_a_fault_is_named_before_anything_trains(module, options, message, graph, tmp_path):
    save_file(habits.Plain(30).state_dict(), tmp_path / "net.safetensors")
    (tmp_path / "broken.safetensors").write_text("not weights")
    with pytest.raises(UserError, match=message):
        own(module, folder=tmp_path, **options).check(graph)


def test_an_output_that_an_edit_makes_infinite_is_an_error(device):
    network, _ = fitted(
        own(habits.DividesByDegree, "retrieval", epochs=1, edge_drop_1=0, edge_drop_2=0), graph_of(ring(9)), device
    )
    with pytest.raises(UserError, match="lost all its edges"):
        network.at_target(Edits.at(0, [1, 8]))


def test_features_too_large_to_hold_densely_are_declined():
    graph = Graph(sp.csr_array((30_000, 30_000)))
    own(habits.Plain, "retrieval").check(graph)
    assert "30,000 nodes by 30,000 features" in own(habits.Plain, "retrieval").declines(graph, "evasion")
