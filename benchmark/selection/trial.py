"""One selection trial: one setting of the options, scored at each epoch count that it reaches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from attacks.contract.attack import Attack
from attacks.contract.referee import Secrets, needs_of, referee
from benchmark.plan.model import Model
from benchmark.plan.setting import problem_for, surrogate
from search_spaces.criterion import gains
from search_spaces.space import RESOURCE
from victims.recipe import Lesson, Recipe, Weights
from victims.tasks.targets import TargetRule
from victims.tasks.task import Task

if TYPE_CHECKING:
    from benchmark.work.kit import Kit

PATIENCE = 2  # epoch counts in a row that fail to beat a trial's own best, after which it stops


@dataclass(frozen=True)
class Ground:
    """Where a study's trials are played. It names no test target."""

    task: Task
    arena: str  # the graph that is attacked
    training_arena: str  # the one that surrogates learn from
    judges: tuple[Model, ...]
    teachers: dict[str, Model]  # the victim and the proxy, where the attack's access includes them
    budget: int
    targets: int


class Rung(NamedTuple):
    score: float  # the mean gain
    standard_error: float  # over the targets
    seconds: float  # since the rung before


@dataclass(frozen=True)
class Trial:
    ground: Ground
    variants: Sequence[Attack]  # alike but for their ascending epochs
    bars: Sequence[float]  # the trial stops after a variant unless its best score so far reaches that one's bar
    fewest: int = 1  # variants that are scored even after the score has stopped rising

    def __call__(self, kit: "Kit") -> list[Rung]:
        ground, task = self.ground, self.ground.task
        arena, proxy = kit.arena(ground.arena), ground.teachers.get("proxy")
        victim: Any = ground.judges[0].recipe
        problem = problem_for(self.variants[0], task, arena, np.arange(0), victim)
        needs = [needs_of(attack, problem) for attack in self.variants]
        trainings = {
            name: _trained(
                [each[name] for each in needs],
                surrogate(name, recipe, ground.training_arena, 0, (), ground.teachers).lesson(kit),
            )
            for name, recipe in needs[0].items()
        }
        judges = [kit.judge(model, task) for model in ground.judges]
        graph = arena.partly_labelled
        targets = TargetRule(count=ground.targets).choose(graph, arena.parts.validation_targets, judges[0], 0)
        secrets = Secrets(judges[0], kit.judge(proxy, task) if proxy else None, graph.labels, arena.parts.labelled)

        rungs: list[Rung] = []
        for attack, recipes, bar in zip(self.variants, needs, self.bars, strict=True):
            started = perf_counter()
            models = {
                name: recipes[name].load(next(weights), arena.unlabelled, kit.device)
                for name, weights in trainings.items()
            }
            edits = referee(attack, problem, secrets, models, targets, np.full(len(targets), ground.budget), 0).edits
            outcomes = [task.columns(graph, targets, j.clean_answers(targets), j.answers(edits)) for j in judges]
            gained = np.mean([gains(task.name, outcome) for outcome in outcomes], axis=0)
            error = gained.std() / max(1, len(gained) - 1) ** 0.5
            rungs.append(Rung(float(gained.mean()), float(error), perf_counter() - started))
            best = int(np.argmax([rung.score for rung in rungs]))
            if rungs[best].score < bar or len(rungs) >= max(self.fewest, best + 1 + PATIENCE):
                break
        return rungs


def _trained(recipes: Sequence[Recipe], lesson: Lesson) -> Iterator[Weights]:
    """Each recipe's weights, from one training if they differ only in their epochs."""
    epochs = [getattr(recipe, RESOURCE, 0) for recipe in recipes]
    ascending = len(recipes) > 1 and epochs == sorted(set(epochs))
    if ascending and all(recipe.but(**{RESOURCE: epochs[-1]}) == recipes[-1] for recipe in recipes):
        return recipes[-1].checkpoints(lesson, epochs)
    return (recipe.train(lesson) for recipe in recipes)
