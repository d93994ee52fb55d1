"""What one selection may see, which follows from the attack's access."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from attacks.contract.attack import Attack
from attacks.contract.referee import access_of, needs_of
from benchmark.plan.arena import Arena
from benchmark.plan.model import Model
from benchmark.plan.setting import Setting, sources
from benchmark.selection.trial import Ground
from benchmark.suites.methods import Method
from benchmark.suites.suite import Resources, Selection
from graphs.errors import UserError
from graphs.hashing import digest
from search_spaces.criterion import judged_on, own_judges
from victims.tasks.targets import TargetRule


@dataclass(frozen=True, eq=False)
class Study:
    dataset: str
    victim: str | None  # its label; None where the choice serves every victim
    attacker: Method[Attack]
    selection: Selection
    resources: Resources
    ground: Ground
    arenas: tuple[Arena, ...]
    surrogates: list[object]  # their identities under the default options

    @cached_property
    def key(self) -> str:
        attack, ground = self.attacker.instance, self.ground
        assert self.attacker.space is not None
        return digest(
            [self.dataset, self.victim, self.attacker.name, attack.version, attack.model_dump(mode="json")],
            [sources(self.attacker), self.surrogates, self.attacker.space.identity(), self.selection.model_dump()],
            [ground.task.perturb, ground.task.query, ground.arena, [judge.key for judge in ground.judges]],
        )


def plan_study(setting: Setting, attacker: Method[Attack]) -> Study:
    task, arena, suite = setting.task, setting.arena, setting.suite
    where = f"selection for {attacker.name} on {setting.dataset}"
    access, tested = access_of(attacker.instance, task.name), arena.parts.test_targets
    assert attacker.space is not None
    for change in attacker.space.landmarks():
        if access_of(attacker.instance.but(**change), task.name) != access:
            raise UserError(f"{where}: {next(iter(change))} changes the attack's access; sweep it instead")
    if not len(arena.parts.validation_targets):
        raise UserError(f"{where}: the graph is too small to have validation targets")
    if not isinstance(setting.targets, TargetRule):
        for node in np.intersect1d(setting.targets, arena.parts.validation_targets):
            name = node if arena.graph.node_ids is None else arena.graph.node_ids[node]
            raise UserError(f"{where}: target {name} is a validation target, so it would be tuned on; choose another")
        tested = np.union1d(tested, setting.targets)

    teachers = {
        role: setting.model(role, 0) for role, kind in (("victim", "weights"), ("proxy", "proxy")) if kind in access
    }
    training, judge = arena, judged_on(access)
    if judge != "own":
        judges: tuple[Model, ...] = (setting.model(judge, 0),)
    else:
        if task.name == "classification" and not access & {"labels", "all_labels"}:
            raise UserError(f"{where}: an attack with no labels, proxy or queries has no classifier to be judged on")
        if task.name == "retrieval":
            arena = arena.without(tested)
            if access == {"graph"}:
                arena = replace(arena, graph=arena.unlabelled)
            training = arena.without(arena.parts.validation_targets) if access == {"graph"} else arena
        judges = tuple(Model(recipe, arena.digest, "judge", 0) for recipe in own_judges(task.name))

    ground = Ground(
        task, arena.digest, training.digest, judges, teachers, suite.selection.budget, suite.selection.targets
    )
    surrogates: list[object] = [
        recipe.identity() for recipe in needs_of(attacker.instance, setting.problem(attacker.instance)).values()
    ]
    victim = None if judge == "own" else setting.victim.label
    return Study(
        setting.dataset, victim, attacker, suite.selection, suite.resources, ground, (arena, training), surrogates
    )
