"""One (dataset, victim, attacker, budget, seed): a plain function that knows nothing of Ray."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from attacks.contract.attack import Attack
from attacks.contract.referee import Secrets, referee
from benchmark.plan.model import Model
from benchmark.plan.setting import problem_for
from benchmark.results.schema import ROWS
from benchmark.suites.budget import Budget
from graphs.edits import Edits
from graphs.errors import UserError
from graphs.graph import Graph
from victims.recipe import Victim
from victims.tasks.classification import probabilities
from victims.tasks.targets import TargetRule
from victims.tasks.task import Task

if TYPE_CHECKING:
    from benchmark.work.kit import Kit


@dataclass(frozen=True)
class Cell:
    constants: dict[str, Any]  # the columns that all its rows share
    task: Task
    poisoning: bool
    targets: TargetRule | tuple[int, ...]
    attack: Attack
    budget: Budget
    victim: Model
    proxy: Model | None
    surrogates: dict[str, Model]
    loss_traces: bool

    @property
    def models(self) -> list[Model]:
        return [self.victim, *filter(None, [self.proxy]), *self.surrogates.values()]

    def __call__(self, kit: "Kit") -> pa.Table:
        """A row for each target."""
        arena, seed, recipe = kit.arena(self.victim.arena), self.victim.seed, self.victim.recipe
        assert isinstance(recipe, Victim)
        graph, judge = arena.graph, kit.judge(self.victim, self.task)
        if isinstance(self.targets, TargetRule):
            pool = arena.parts.test_targets
            targets = self.targets.choose(graph, pool, judge, seed)
        else:
            pool = targets = np.array(self.targets)
        budgets = self.budget.of(graph.degrees[targets])

        proxy = kit.judge(self.proxy, self.task) if self.proxy else None
        secrets = Secrets(judge, proxy, graph.labels, arena.parts.labelled)
        models = {name: kit.loaded(model) for name, model in self.surrogates.items()}
        problem = problem_for(self.attack, self.task, arena, pool, recipe)
        attempts = referee(self.attack, problem, secrets, models, targets, budgets, seed)

        before = judge.clean_answers(targets)
        if self.poisoning:
            after = probabilities(recipe.poisoned(self.victim.lesson(kit), attempts.edits).detach())
        else:
            after = judge.answers(attempts.edits)
        if not np.isfinite(after).all():
            raise UserError("the victim's output on an attacked graph is not a number")

        trained_for = [self.proxy, *self.surrogates.values()]
        shared = self.constants | {
            "model": kit.trained[self.victim.key].digest,
            "clean_score": kit.clean_score(self.victim, self.task),
            "setup_seconds": attempts.setup_seconds + sum(kit.trained[m.key].seconds for m in trained_for if m),
        }
        columns = {
            "budget": budgets,
            "target": targets,
            "degree": graph.degrees[targets],
            **_edit_columns(graph, attempts.edits),
            "queries": attempts.queries,
            "seconds": attempts.seconds,
            "loss_trace": [trace if self.loss_traces and trace else None for trace in attempts.traces],
            **self.task.columns(graph, targets, before, after),
        }
        return pa.table({name: columns.get(name, [shared.get(name)] * len(targets)) for name in ROWS.names}, ROWS)


def _edit_columns(graph: Graph, edits: Edits) -> dict[str, list[list[int]]]:
    columns: dict[str, list[list[int]]] = {"edges_added": [], "edges_removed": [], "features_flipped": []}
    for edit in edits:
        target, partners, features = edit.single()
        flipped, neighbours = set(partners.tolist()), set(graph.neighbours(target).tolist())
        columns["edges_added"].append(sorted(flipped - neighbours))
        columns["edges_removed"].append(sorted(flipped & neighbours))
        columns["features_flipped"].append(sorted(features.tolist()))
    return columns
