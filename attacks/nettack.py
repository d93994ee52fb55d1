"""Nettack (Zügner, Akbarnejad and Günnemann, "Adversarial Attacks on Neural Networks for Graph Data", 2018).

In each round, score every flip exactly on a surrogate and make the best.
"""

from typing import NamedTuple

import numpy as np
from torch.nn.functional import normalize

from attacks.contract.attack import Attack
from attacks.contract.view import Scene, View
from attacks.parts.drift import StudentAttack
from attacks.parts.linear_flips import LinearFlips, LinearModel
from attacks.parts.transfer import TransferAttack, strongest_rival
from attacks.parts.unnoticeable import CooccurrenceTest, DegreeTest
from attacks.surrogates.classifiers import EarlyStoppedLinearGCN
from graphs.edits import Edits
from victims.options import NonNegative


class Nettack(Attack):
    """The name for both tasks. Each has its own class, as their options differ."""

    @classmethod
    def for_task(cls, task: str) -> type[Attack]:
        return LinearNettack if task == "classification" else StudentNettack


class Prepared(NamedTuple):
    model: LinearModel
    degree_test: DegreeTest | None
    cooccurrence_test: CooccurrenceTest | None


class LinearNettack(TransferAttack):
    """The paper's direct attack: lower the true class's logit margin on a linear GCN."""

    flips_features = True
    surrogate = EarlyStoppedLinearGCN

    weight_decay: NonNegative = 0.0
    degree_test: bool = True
    cooccurrence_test: bool = True

    def prepare(self, scene: Scene) -> Prepared:
        graph, flips_features = scene.graph, scene.task.perturb != "structure"
        return Prepared(
            LinearModel.of(scene.models["surrogate"]),
            DegreeTest(graph.degrees) if self.degree_test else None,
            CooccurrenceTest(graph.inputs) if self.cooccurrence_test and flips_features else None,
        )

    def run(self, view: View) -> Edits:
        state = LinearFlips(view.prepared.model, view.target)
        clean = view.graph.inputs[[view.target]].toarray()[0] != 0 if len(view.features) else np.zeros(0, bool)
        present, test = clean.copy(), view.prepared.cooccurrence_test
        addable = test.passes(np.flatnonzero(clean)) if test else np.ones_like(clean)
        for _ in range(view.budget):
            margins = np.concatenate([_feature_margins(view, state, present, addable), _edge_margins(view, state)])
            best = int(margins.argmin())
            if margins[best] == np.inf:
                break
            if best < len(present):
                state.flip_feature(best, -1 if present[best] else 1)
                present[best] ^= True
            else:
                state.flip_edge(best - len(present))
        partners = np.setxor1d(state.neighbours, view.graph.neighbours(view.target), assume_unique=True)
        return view.edits(partners, np.flatnonzero(present != clean))


def _edge_margins(view: View, state: LinearFlips) -> np.ndarray:
    """The margin after flipping the edge to each node; infinite where that is barred."""
    if not len(view.partners):
        return np.full(1, np.inf)
    logits, neighbours, degrees = state.after_edge_flips(), state.neighbours, state.degrees.astype(int) - 1
    margins = logits[view.label].copy()
    logits[view.label] = -np.inf
    margins -= logits.max(0)
    margins[view.target] = np.inf
    margins[neighbours[(degrees[neighbours] == 1) | (len(neighbours) == 1)]] = np.inf  # would isolate a node
    if test := view.prepared.degree_test:
        margins[~test.passes(degrees, view.target, neighbours)] = np.inf
    return margins


def _feature_margins(view: View, state: LinearFlips, present: np.ndarray, addable: np.ndarray) -> np.ndarray:
    """The margin over the strongest wrong class after flipping each feature; infinite where that is barred."""
    if not len(view.features):
        return np.zeros(0)
    logits, weights = state.logits(), state.model.weights
    rival = strongest_rival(logits, view.label)
    shifts = np.where(present, -1, 1) * state.own_weight() * (weights[view.label] - weights[rival])
    return np.where(present | addable, logits[view.label] - logits[rival] + shifts, np.inf)


class StudentNettack(StudentAttack):
    """As CLEAVE's authors adapt it to retrieval: delete what leaves the lowest cosine, even if that is no gain."""

    def run(self, view: View) -> Edits:
        aim, left, deleted = self.aim(view), view.partners, view.partners[:0]
        if len(left) <= view.budget:
            return view.edits(left)
        for _ in range(view.budget):
            sets = np.column_stack([np.tile(deleted, (len(left), 1)), left])
            best = int((normalize(view.prepared.network.at_target(view.edits(sets))) @ aim).argmin())
            deleted, left = sets[best], np.delete(left, best)
        return view.edits(deleted)
