import numpy as np
import pytest
import torch

from graphs import Edits
from tests.plain.contrastive import PlainGRACE
from tests.victims.cases import lesson_on
from victims.encoders.contrastive import isolation_rank, uniform
from victims.encoders.retrievers import EPAGCL, GCA, GRACE

CPU = torch.device("cpu")  # only there do two trainings give the same bits
SMALL = {"hidden": 16, "width": 8, "learning_rate": 0.05}


def same(first, second):
    return all(np.array_equal(first[name], second[name]) for name in first)


def test_epochs_equal_those_of_plain_grace(graph, device, monkeypatch):
    monkeypatch.setattr("victims.encoders.contrastive.training_dtype", lambda device: torch.float32)
    rates = dict.fromkeys(("edge_drop_1", "edge_drop_2", "feature_drop_1", "feature_drop_2"), 0)
    victim, lesson = GRACE(hidden=16, width=8, epochs=5, **rates), lesson_on(graph, device)
    plain, generator = PlainGRACE(victim, graph, device), lesson.generator()
    initial = victim._initial(graph, generator)
    plain.first.lin.weight.data, plain.second.lin.weight.data = initial["w1"].T, initial["w2"].T
    for parameter in plain.head.parameters():
        parameter.data = uniform(parameter.shape, 8**-0.5, generator)
    for _ in range(victim.epochs):
        plain.epoch()
    ours = victim.load(victim.train(lesson), graph, device).clean
    torch.testing.assert_close(ours, plain(plain.data.x, plain.data.edge_index), atol=1e-4, rtol=1e-3)


def test_the_isolation_rank_follows_its_definition(graph, device):
    victim, lesson = GRACE(epochs=3, **SMALL), lesson_on(graph, device)
    network, ranks = victim.load(victim.train(lesson), graph, device), []
    for node in lesson.split.validation:
        alone = network.plain(graph.edited(Edits.at(node, graph.neighbours(node))))[node]
        cosines = torch.cosine_similarity(network.clean, alone[None])
        ranks.append((cosines > cosines[node]).sum().item())
    assert isolation_rank(network, lesson.split.validation) == pytest.approx(np.mean(ranks), abs=0.1)


def test_the_checked_epoch_of_lowest_isolation_rank_is_kept(graph):
    victim, lesson = GRACE(epochs=14, check_every=3, **SMALL), lesson_on(graph, CPU)
    candidates = list(victim.but(check_every=0).checkpoints(lesson, [3, 6, 9, 12, 14]))
    ranks = [isolation_rank(victim.load(weights, graph, CPU), lesson.split.validation) for weights in candidates]
    assert np.argmin(ranks) < 4
    assert same(victim.train(lesson), candidates[np.argmin(ranks)])


@pytest.mark.parametrize("check_every", [0, 3])
@pytest.mark.parametrize("kind", [GRACE, GCA, EPAGCL])
def test_checkpoints_equal_separate_trainings(kind, check_every, graph):
    victim, lesson, epochs = kind(check_every=check_every, **SMALL), lesson_on(graph, CPU), [2, 3, 7]
    for count, weights in zip(epochs, victim.checkpoints(lesson, epochs), strict=True):
        assert same(weights, victim.but(epochs=count).train(lesson))


def test_rows_scaled_only_in_training_give_the_same_weights_and_read_raw_features(graph):
    always, lesson = GCA(epochs=14, check_every=3, **SMALL), lesson_on(graph, CPU)
    in_training = always.but(unit_rows="training")
    weights = in_training.train(lesson)
    assert same(weights, always.train(lesson))
    scaled, raw, ours = (v.load(weights, graph, CPU).clean for v in (always, always.but(unit_rows=False), in_training))
    assert torch.equal(ours, raw)
    assert not torch.allclose(ours, scaled)
