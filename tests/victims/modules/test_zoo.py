import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from graphs import Edits, UserError, load_dataset
from tests.plain.modules import plain_module
from tests.victims.cases import assert_exact, awkward_edits, awkward_graph, in_small_spans, lesson_on, through
from victims.modules import zoo
from victims.tasks.classification import Classification

DEPTHS = {"GAT": 2, "SAGE": 2, "GIN": 2, "SGC": 3, "APPNP": None, "MLP": 0}
TASKS = ("classification", "retrieval")


def make(name, task, **options):
    small = {"width": 12} if task == "retrieval" else {}
    return getattr(zoo, name).for_task(task).parse({"epochs": 4, **small, **options}, name)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("name", DEPTHS)
def test_outputs_equal_those_of_pygs_layers(name, task, graph, device):
    victim = make(name, task)
    weights = victim.train(lesson_on(graph, device))
    network = victim.load(weights, replace(graph, labels=None), device)
    assert network.depth == DEPTHS[name]
    assert network.clean.shape[1] == (3 if task == "classification" else 12)
    assert_exact(network, through(plain_module(victim, weights)), awkward_edits(graph))


@pytest.mark.parametrize("task", TASKS)
def test_a_graph_without_features_in_several_spans(task, graph, device, monkeypatch):
    in_small_spans(monkeypatch)
    graph, victim = replace(graph, features=None), make("GAT", task)
    weights = victim.train(lesson_on(graph, device))
    reference = through(plain_module(victim, weights))
    assert_exact(victim.load(weights, graph, device), reference, awkward_edits(graph, features=False))


def test_a_hub_of_degree_3000_is_scored_locally(device):
    graph = awkward_graph(3200)
    graph, victim = graph.edited(Edits.at(0, np.arange(100, 3100))), make("GIN", "retrieval", epochs=1, hidden=16)
    weights = victim.train(lesson_on(graph, device))
    network, edits = victim.load(weights, graph, device), Edits.at([0, 200], [[1, 200], [0, 7]])
    assert network.depth == 2
    for edit, output in zip(edits, network.at_target(edits), strict=True):
        data = graph.edited(edit).to_pyg()
        expected = plain_module(victim, weights)(data.x, data.edge_index)[edit.targets.item()]
        assert (output.cpu() - expected).norm() < 1e-4 * expected.norm()


def test_retrieval_training_brings_a_class_together(real_data, device):
    graph = load_dataset("cora_lcc")

    def purity(epochs):
        victim = make("SAGE", "retrieval", epochs=epochs, learning_rate=0.01, hidden=32, loss_nodes=256)
        unit = torch.nn.functional.normalize(victim.load(victim.train(lesson_on(graph, device)), graph, device).clean)
        nearest = (unit @ unit.T).fill_diagonal_(-1).topk(5).indices.cpu().numpy()
        return np.mean(graph.labels[nearest] == graph.labels[:, None])

    assert purity(30) > purity(1) + 0.1


def test_edges_do_not_move_the_control_by_one_bit(graph, device):
    victim, edits = make("MLP", "classification"), awkward_edits(graph, features=False)
    network = victim.load(victim.train(lesson_on(graph, device)), graph, device)
    assert torch.equal(network.at_target(edits), network.clean[edits.targets])
    assert not any(len(changes.nodes) for changes in network.changes(edits))


@pytest.mark.parametrize("task", TASKS)
def test_training_depends_on_the_seed_alone_and_leaves_global_state(task, graph):
    victim, cpu = pickle.loads(pickle.dumps(make("GAT", task))), torch.device("cpu")
    first = victim.train(lesson_on(graph, cpu))
    torch.rand(1)
    state = torch.get_rng_state()
    again, other = (victim.train(lesson_on(graph, cpu, seed)) for seed in (0, 1))
    victim.load(first, graph, cpu).at_target(Edits.at(0, [1]))
    assert torch.equal(torch.get_rng_state(), state)
    assert all(np.array_equal(first[name], again[name]) for name in first)
    assert not np.array_equal(first["weight"], other["weight"])


def test_the_best_validation_epoch_is_kept(graph):
    lesson = lesson_on(graph, torch.device("cpu"))

    def accuracy(lesson_given, epochs):
        victim, nodes = make("MLP", "classification", epochs=epochs, learning_rate=0.2), lesson.split.validation
        network = victim.load(victim.train(lesson_given), graph, lesson.device)
        return np.mean(network.clean.argmax(1).numpy()[nodes] == graph.labels[nodes])

    unchecked = replace(lesson, split=replace(lesson.split, validation=np.arange(0)))  # keeps its last epoch
    each = [accuracy(unchecked, epochs) for epochs in range(1, 13)]
    assert each != sorted(each)
    assert [accuracy(lesson, epochs) for epochs in range(1, 13)] == np.maximum.accumulate(each).tolist()


def test_poisoning_retrains_on_the_edited_graph(graph, device):
    victim, edit = make("SAGE", "classification"), Edits.at(3, [4, 50])
    weights = victim.train(lesson_on(graph.edited(edit), device))
    data = graph.edited(edit).to_pyg()
    expected = plain_module(victim, weights)(data.x, data.edge_index)[[3]]
    torch.testing.assert_close(victim.poisoned(lesson_on(graph, device), edit).cpu(), expected, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    ("name", "task", "option"),
    [("GAT", "classification", "temperature"), ("SGC", "classification", "hidden"), ("MLP", "retrieval", "hops")],
)
def test_an_option_that_would_do_nothing_is_refused(name, task, option):
    with pytest.raises(UserError, match=f"unknown option '{option}'"):
        make(name, task, **{option: 1})


def test_pyg_is_not_imported_until_a_model_is_built():
    program = "import sys, victims.modules.zoo, victims.modules.own; sys.exit('torch_geometric' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("name", "least"), [("GAT", 0.8), ("SAGE", 0.8), ("GIN", 0.75), ("SGC", 0.8), ("APPNP", 0.8), ("MLP", 0.6)]
)
def test_the_usual_accuracy_on_cora(name, least, real_data, device):
    graph, task = load_dataset("cora_lcc"), Classification()
    parts, victim = task.parts(graph, 42), make(name, "classification", epochs=50)
    weights = victim.train(replace(lesson_on(graph, device), split=parts.split))
    assert task.clean_score(task.judge(victim.load(weights, graph, device)), graph, parts) > least
