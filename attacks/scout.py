"""Scout: Thompson sampling (Thompson, 1933) over whole sets of flips, with a prior from the graph itself."""

from collections.abc import Generator

import numpy as np

from attacks.contract.attack import Attack, Search
from attacks.contract.view import Scene, View
from attacks.parts.hunts import ClassHunt, Hunt, RankHunt
from attacks.parts.sketch import Flips, Sketch
from graphs.edits import Edits
from victims.options import Count

_ROUNDS = 20
_ADDITIONS = 2048  # new neighbours to choose among
_SIMILARITIES = (0, 0.01, 0.02, 0.05, 0.1, 0.2)  # where a defence might draw its line


class Scout(Attack):
    access = ("queries",)
    flips_features = True

    queries: Count = 100

    def prepare(self, scene: Scene) -> Sketch:
        return Sketch(scene.graph, np.random.default_rng(scene.seed))

    def run(self, view: View) -> Search:
        if not (view.num_flips and view.budget):
            return view.edits()
        hunt: Hunt
        if view.task.name == "retrieval":
            hunt, left = RankHunt(Flips(view, view.partners)), self.queries
        else:
            clean = (yield view.edits())[0]
            partners, probes = yield from self._heeded(view, clean)
            hunt, left = ClassHunt(Flips(view, _shortlist(view, partners)), clean), self.queries - 1 - probes
            if not left:
                guess = hunt.propose(1, boldness=0)
                return hunt.flips.edits(guess) if len(guess) else view.edits()
        for rounds in range(min(_ROUNDS, left), 0, -1):
            sets = hunt.propose(left // rounds, boldness=(rounds - 1) / _ROUNDS)
            if len(sets):
                hunt.learn(sets, answers := (yield hunt.flips.edits(sets)))
                view.trace.append(
                    float(view.task.loss(answers, clean if view.task.name != "retrieval" else None).min())
                )
                left -= len(sets)
        return hunt.flips.edits(hunt.best)

    def _heeded(self, view: View, clean: np.ndarray) -> Generator[Edits, np.ndarray, tuple[np.ndarray, int]]:
        """The partners left once those too unlike the target for the victim to heed are gone, and the queries spent."""
        partners, probes = view.partners, 0
        if view.graph.features is None:
            return partners, probes
        present = view.graph.features.sign().power(2)
        shared, sizes = present @ present[[view.target]].toarray()[0], np.diff(present.indptr)
        similarity = shared / (sizes + sizes[view.target] - shared).clip(min=1)
        for level in _SIMILARITIES:
            unlike = similarity[partners] <= level
            strangers = np.setdiff1d(partners[unlike], view.graph.neighbours(view.target), assume_unique=True)
            if not len(strangers):
                continue
            if unlike.all() or probes >= self.queries // 5:
                break
            answer = (yield view.edits(strangers[similarity[strangers].argmax()]))[0]
            probes += 1
            if not np.allclose(answer, clean, rtol=1e-4, atol=0):
                break
            partners = partners[~unlike]
        return partners, probes


def _shortlist(view: View, partners: np.ndarray) -> np.ndarray:
    """The target's neighbours, and the others that would move it most."""
    linked = np.isin(partners, view.graph.neighbours(view.target))
    others = partners[~linked]
    return np.r_[partners[linked], others[np.argsort(-view.prepared.pull[others], kind="stable")[:_ADDITIONS]]]
