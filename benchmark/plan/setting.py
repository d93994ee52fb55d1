"""What all the attackers of one comparison share."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from attacks.contract.attack import Attack
from attacks.contract.referee import access_of, needs_of
from attacks.contract.view import Problem
from benchmark.plan.arena import Arena
from benchmark.plan.model import Model
from benchmark.suites.methods import Method
from benchmark.suites.suite import Suite
from graphs.hashing import digest
from victims.recipe import Recipe, Victim
from victims.tasks.targets import TargetRule
from victims.tasks.task import Task

PROTOCOL_VERSION = 1  # raise it when the harness would now choose other targets or score them otherwise


@dataclass(frozen=True, eq=False)
class Setting:
    suite: Suite
    dataset: str
    arena: Arena
    task: Task
    scenario: str
    victim: Method[Victim]
    targets: TargetRule | tuple[int, ...]

    @cached_property
    def axes(self) -> dict[str, str | None]:
        return {
            "task": self.task.name,
            "scenario": self.scenario,
            "perturb": self.task.perturb,
            "query": self.task.query,
            "dataset": self.dataset,
            "victim": self.victim.label,
        }

    @cached_property
    def protocol(self) -> str:
        """Identifies the graph, split, target rule and victim's method."""
        targets = self.targets.model_dump() if isinstance(self.targets, TargetRule) else self.targets
        return digest(PROTOCOL_VERSION, self.axes, self.model("victim", 0).key, targets)

    def model(self, role: str, seed: int) -> Model:
        """The victim or its proxy."""
        return Model(self.victim.instance, self.arena.digest, role, seed, sources(self.victim))

    def problem(self, attack: Attack) -> Problem:
        pool = self.arena.parts.test_targets if isinstance(self.targets, TargetRule) else np.array(self.targets)
        return problem_for(attack, self.task, self.arena, pool, self.victim.instance)

    def surrogates(self, attacker: Method[Attack], seed: int) -> dict[str, Model]:
        needs: Mapping[str, Recipe] = needs_of(attacker.instance, self.problem(attacker.instance))
        teachers = {role: self.model(role, seed) for role in ("victim", "proxy")}
        return {
            name: surrogate(name, recipe, self.arena.digest, seed, sources(attacker), teachers)
            for name, recipe in needs.items()
        }


def problem_for(attack: Attack, task: Task, arena: Arena, test_targets: np.ndarray, victim: Victim | None) -> Problem:
    known = victim if "weights" in access_of(attack, task.name) else None
    return Problem(task, arena.unlabelled, arena.parts.split, test_targets, victim_recipe=known)


def surrogate(
    name: str, recipe: Recipe, arena: str, seed: int, code: tuple[str, ...], teachers: Mapping[str, Model]
) -> Model:
    # The prefix keeps a surrogate that is called "victim" from getting the victim's seed.
    return Model(recipe, arena, f"surrogate {name}", seed, code, teachers[recipe.teacher] if recipe.teacher else None)


def sources(*methods: Method) -> tuple[str, ...]:
    return tuple(plugin.digest for method in methods for plugin in method.plugins)
