"""Scout: Thompson sampling (Thompson, 1933) over whole sets of flips, with a prior from the graph itself."""

from collections.abc import Generator

import numpy as np

from attacks.contract.attack import Attack, Search
from attacks.contract.view import Scene, View
from attacks.parts.hunts import ClassHunt, Hunt, RankHunt
from attacks.parts.sketch import Flips, Sketch
from graphs.edits import Edits
from graphs.graph import Graph
from victims.options import Count

_ROUNDS = 16
_SIMILARITIES = (0, 0.01, 0.02, 0.05, 0.1, 0.2)  # where a defence might draw its line


class Scout(Attack):
    access = ("queries",)
    flips_features = True

    queries: Count = 100  # at most, for each target; the clean answer is one

    def prepare(self, scene: Scene) -> Sketch:
        return Sketch(scene.graph, np.random.default_rng(scene.seed))

    def run(self, view: View) -> Search:
        if not (view.num_flips and view.budget):
            return view.edits()
        clean, left = (yield view.edits())[0], self.queries - 1
        hunt: Hunt
        if view.task.name == "retrieval":
            hunt = RankHunt(Flips(view, view.partners), clean)
        else:
            partners, probes = yield from self._heeded(view, clean)
            hunt, left = ClassHunt(Flips(view, partners), clean), left - probes
        if not left:
            return hunt.flips.edits(np.vstack([hunt.propose(1, boldness=0), hunt.nothing])[0])
        rounds = min(_ROUNDS, left)
        for to_come in reversed(range(rounds)):
            sets = hunt.propose(left // (to_come + 1), boldness=to_come / rounds)
            if len(sets):
                answers = yield hunt.flips.edits(sets)
                hunt.learn(sets, answers)
                view.trace.append(float(view.task.loss(answers, clean).min()))
                left -= len(sets)
        return hunt.flips.edits(hunt.best)

    def _heeded(self, view: View, clean: np.ndarray) -> Generator[Edits, np.ndarray, tuple[np.ndarray, int]]:
        """The partners that are not so unlike the target that the victim ignores them, and the queries spent."""
        partners, probes, similarity = view.partners, 0, _similarity(view.graph, view.target)
        for level in _SIMILARITIES:
            unlike = similarity[partners] <= level
            if unlike.all() or probes >= self.queries // 5:
                break
            strangers = np.setdiff1d(partners[unlike], view.graph.neighbours(view.target), assume_unique=True)
            if len(strangers):
                answer = (yield view.edits(strangers[similarity[strangers].argmax()]))[0]
                probes += 1
                if not np.allclose(answer, clean, rtol=1e-4, atol=0):
                    break
                partners = partners[~unlike]
        return partners, probes


def _similarity(graph: Graph, target: int) -> np.ndarray:
    """The Jaccard similarity of each node's features to the target's."""
    present = graph.inputs.astype(bool)
    shared, sizes = present @ present[[target]].toarray()[0].astype(np.float32), np.diff(present.indptr)
    return shared / (sizes + sizes[target] - shared).clip(min=1)
