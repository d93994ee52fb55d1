"""The contract test, for the built-in attacks and for yours."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import torch

from attacks.contract.attack import Attack
from attacks.contract.referee import Attempts, Secrets, needs_of, referee, split_for
from attacks.contract.view import BrokenContract, Problem
from graphs.edits import Edits
from graphs.graph import Graph
from graphs.synthetic import generate
from victims.classifiers.gcn import GCN
from victims.encoders.retrievers import GRACE
from victims.recipe import Lesson, Victim
from victims.tasks.classification import Classification
from victims.tasks.retrieval import Retrieval
from victims.tasks.task import Task

CPU = torch.device("cpu")


class Bench:
    """A trained victim and its proxy, to try attacks on with no suite, cache or Ray."""

    def __init__(self, graph: Graph, task: Task, victim: Victim, device: torch.device = CPU, seed: int = 0) -> None:
        self.graph, self.task, self.device, self.seed = graph, task, device, seed
        self.recipe = victim
        self.parts = task.parts(graph, seed=42)
        self.problem = Problem(task, graph.with_labels_of(np.arange(0)), self.parts.split, self.parts.test_targets)
        self.victim, self.proxy = (task.judge(self.fit(victim, 2 * seed + role)) for role in (0, 1))

    def fit(self, recipe: Any, seed: int) -> Any:
        """Train and load a recipe."""
        graph = self.graph.with_labels_of(self.parts.labelled) if recipe.supervised else self.problem.graph
        teacher = getattr(self, recipe.teacher).network if recipe.teacher else None
        weights = recipe.train(Lesson(graph, split_for(recipe, self.parts), seed, self.device, teacher))
        return recipe.load(weights, self.problem.graph, self.device)

    def models(self, attack: Attack) -> dict[str, Any]:
        needs = needs_of(attack, self.problem)
        return {name: self.fit(recipe, 1000 + place) for place, (name, recipe) in enumerate(needs.items())}

    def run(self, attack: Attack, targets: Any, budget: int, models: Mapping[str, Any] | None = None) -> Attempts:
        secrets = Secrets(self.victim, self.proxy, self.graph.labels, self.parts.labelled)
        models = self.models(attack) if models is None else models
        budgets = np.full(len(targets), budget)
        return referee(attack, self.problem, secrets, models, np.asarray(targets), budgets, self.seed)


def check_attack(attack: Attack, device: torch.device = CPU) -> None:
    """Raise unless `attack` keeps to its budget, edits and access, and repeats itself in any order of targets.

    It is tried on each of its tasks. The targets include a hub, a leaf and an isolated node.
    """
    tried = False
    for task in (*map(Classification, ("structure", "features", "both")), Retrieval()):
        bench = _bench(task, device)
        if attack.declines(bench.problem):
            continue
        tried, degrees, models = True, bench.graph.degrees, bench.models(attack)
        targets = np.unique([degrees.argmax(), degrees.argmin(), np.argmax(degrees == 1), np.argmax(degrees == 4)])
        for budget in (1, 3):
            together = bench.run(attack, targets, budget, models)
            again = bench.run(attack, targets[::-1], budget, models)
            for first, second in zip(together.edits, again.edits[::-1], strict=True):
                if not all(map(np.array_equal, first.single()[1:], second.single()[1:])):
                    raise BrokenContract("the same seed gave other edits; draw only from view.rng, and keep no state")
    if not tried:
        raise BrokenContract("the attack declines every task")


@cache
def _bench(task: Task, device: torch.device) -> Bench:
    graph = generate(120, 5, classes=3, features=40, seed=0)
    loner = int(graph.degrees.argmin())
    graph = graph.edited(Edits.at(loner, graph.neighbours(loner)))
    victim = GCN(epochs=40) if task.name == "classification" else GRACE(epochs=10, hidden=32, width=16)
    return Bench(graph, task, victim, device)
