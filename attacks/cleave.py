"""CLEAVE (Hosseini et al., "Contrastive Surrogate Attacks on Graph-Based Retrieval").

Train a contrastive encoder on the graph alone, then follow its gradient to the edges that hold the target to
its query.
"""

from collections.abc import Mapping

from attacks.contract.attack import Attack
from attacks.contract.view import Problem, Scene, View
from attacks.parts.descent import descend, filled
from attacks.parts.single_edge import Rule, single_edge_scores
from attacks.surrogates.contrastive import ContrastiveSurrogate
from graphs.edits import Edits
from victims.options import Count, Rate, Real, Share
from victims.recipe import Recipe
from victims.tasks.retrieval import Radius, Ranker


class Cleave(Attack):
    tasks = ("retrieval",)
    presets = {
        "cora": {"epochs": 50, "degree_exponent": 1},
        "citeseer": {"epochs": 50},
        "pubmed": {"edge_drop_1": 0.5, "edge_drop_2": 0.5, "epochs": 600, "width": 512},
        "dblp": {"degree_exponent": 1},
        "amazon_photo": {"edge_drop_2": 0.3},
        "coauthor_cs": {"edge_drop_1": 0.4, "width": 128},
        "demo": {"epochs": 50},
    }

    edge_drop_1: Rate = 0.3
    edge_drop_2: Rate = 0.4
    edge_drop: Rate | None = None  # sets both rates
    epochs: Count = 300
    width: Count = 256
    degree_exponent: Real = 0.0  # β: above 0, edges to neighbours of high degree are preferred
    query: Radius | None = None  # the attack's own radius; by default the one that scores
    fill: bool = False  # spend the whole budget even when no edge helps, as the authors' code does
    single_edge: Rule | None = None  # replaces the gradient at budget 1
    adaptive: bool = False  # also try β = 0, and keep whichever demotes further on the surrogate
    ensemble: Count = 1
    hold_out: bool = False  # train without the test targets
    known_edges: Share = 1.0

    def needs(self, problem: Problem) -> Mapping[str, Recipe]:
        surrogate = ContrastiveSurrogate(
            edge_drop_1=self.edge_drop_1 if self.edge_drop is None else self.edge_drop,
            edge_drop_2=self.edge_drop_2 if self.edge_drop is None else self.edge_drop,
            epochs=self.epochs,
            hidden=self.width,
            width=self.width,
            known_edges=self.known_edges,
            held_out=tuple(problem.test_targets.tolist()) if self.hold_out else None,
        )
        return {f"encoder {member}": surrogate for member in range(self.ensemble)}

    def prepare(self, scene: Scene) -> list[Ranker]:
        return [Ranker(network, self.query or str(scene.task.query)) for network in scene.models.values()]

    def run(self, view: View) -> Edits:
        rankers, target = view.prepared, view.target
        known = rankers[0].network.graph
        if not known.degrees[target]:
            return view.edits()
        if self.single_edge and view.budget == 1:
            best = single_edge_scores(self.single_edge, rankers[0], target).argmax()
            return view.edits(known.neighbours(target)[best])

        def deletions(degree_exponent: float) -> Edits:
            aims = [(ranker.network, ranker.query(target)) for ranker in rankers]
            deleted = descend(aims, target, view.budget, degree_exponent)
            return view.edits(filled(known, target, deleted, view.budget) if self.fill else deleted)

        if not self.adaptive:
            return deletions(self.degree_exponent)
        both = Edits.stack([deletions(0), deletions(self.degree_exponent)])
        return both[rankers[0].loss(both).argmin()]
