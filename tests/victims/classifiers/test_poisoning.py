import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy

from tests.plain.defences import dense_jaccard, dense_svd
from tests.victims.cases import awkward_edits, dense_edited, lesson_on
from victims.classifiers.gcn import GCN
from victims.classifiers.jaccard import GCNJaccard
from victims.classifiers.svd import GCNSVD


def train_one(victim, lesson, adjacency, x):
    """Every logit of one dense GCN trained by `torch.optim`, from the same draws as the stack's."""
    rng, classes, hidden = np.random.default_rng(lesson.seed), lesson.graph.num_classes, victim.hidden
    shapes = [(x.shape[1], hidden), (hidden,), (hidden, classes), (classes,)]
    w1, b1, w2, b2 = weights = [
        torch.tensor(rng.uniform(-1, 1, shape) / shape[-1] ** 0.5, requires_grad=True) for shape in shapes
    ]
    looped = torch.tensor(adjacency + np.eye(len(x)))
    scale = looped.sum(1).rsqrt().nan_to_num(0)
    normalised, x = scale[:, None] * looped * scale, torch.tensor(x).double()
    labels, train, validation = torch.tensor(lesson.graph.labels), lesson.split.train, lesson.split.validation

    def forward(mask=1):
        return normalised @ ((normalised @ x @ w1 + b1).relu() * mask) @ w2 + b2

    optimiser = torch.optim.Adam(weights, victim.learning_rate, weight_decay=victim.weight_decay)
    lowest, most = np.inf, 0
    for _ in range(victim.epochs):
        mask = torch.tensor(rng.random((len(x), hidden), np.float32) >= victim.dropout) / (1 - victim.dropout)
        optimiser.zero_grad()
        cross_entropy(forward(mask)[train], labels[train]).backward()
        optimiser.step()
        logits = forward().detach()
        loss = cross_entropy(logits[validation], labels[validation])
        correct = (logits.argmax(1) == labels)[validation].sum()
        if loss < lowest or correct > most:
            kept = logits
        lowest, most = min(lowest, loss), max(most, correct)
    return kept


@pytest.mark.parametrize(
    ("kind", "cleaned"),
    [
        (GCN, lambda adjacency, x: adjacency),
        (GCNJaccard, lambda adjacency, x: dense_jaccard(adjacency, x, 0.01)),
        (GCNSVD, lambda adjacency, x: dense_svd(adjacency, 15)),
    ],
)
def test_the_stack_equals_separate_plain_trainings(kind, cleaned, graph, device):
    victim, lesson = kind(epochs=25, learning_rate=0.05), lesson_on(graph, device, seed=3)
    edits = awkward_edits(graph, drawn=3)[np.array([0, 2, 4, 7, -4, -3, -2])]
    expected = []
    for edit in edits:
        adjacency, x = dense_edited(graph, edit)
        expected.append(train_one(victim, lesson, cleaned(adjacency, x), x)[edit.targets])
    np.testing.assert_allclose(victim.poisoned(lesson, edits).cpu(), torch.cat(expected), atol=2e-3)
    clean = victim.load(victim.train(lesson), graph, device).clean
    np.testing.assert_allclose(clean[edits.targets[:1]].cpu(), expected[0], atol=2e-3)
