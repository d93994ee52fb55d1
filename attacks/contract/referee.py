"""Runs an attack on all targets in step: grants its access, answers and counts its queries, checks its edits."""

from collections.abc import Generator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np

from attacks.contract.attack import Attack, Search
from attacks.contract.view import ACCESS, BrokenContract, Problem, Scene, View
from graphs.edits import Edits
from graphs.errors import unknown
from graphs.hashing import derive_seed
from graphs.splits import Split
from victims.recipe import Recipe
from victims.tasks.task import Judge, Parts

_IN_STEP = 64  # searches alive at once: enough to fill a batch, few enough to bound their memory


def access_of(attack: Attack, task: str) -> frozenset[str]:
    declared = attack.access_on(task)
    access = frozenset([declared] if isinstance(declared, str) else declared) | {"graph"}
    for kind in access.difference(ACCESS):
        raise BrokenContract(str(unknown("access", kind, ACCESS)))
    return access


def needs_of(attack: Attack, problem: Problem) -> Mapping[str, Recipe]:
    """The attack's surrogates. None may learn from what the attack itself may not see."""
    access, needs = access_of(attack, problem.task.name), attack.needs(problem)
    for name, recipe in needs.items():
        if not isinstance(recipe, Recipe):
            raise BrokenContract(f"the model {name!r} must be a victims.Recipe, not {type(recipe).__name__}")
        if recipe.supervised and not access & {"labels", "all_labels"}:
            raise BrokenContract(f"the model {name!r} trains on labels, which the attack's access does not include")
        if recipe.teacher and {"proxy": "proxy", "victim": "weights"}[recipe.teacher] not in access:
            raise BrokenContract(f"the model {name!r} learns from the {recipe.teacher}, beyond the attack's access")
    return needs


def split_for(recipe: Recipe, parts: Parts) -> Split:
    """A supervised model trains and validates on labelled nodes, which in retrieval are only some of each part."""
    if not recipe.supervised:
        return parts.split
    train, validation = (np.intersect1d(part, parts.labelled) for part in (parts.split.train, parts.split.validation))
    return Split(train, validation, parts.split.test)


@dataclass(frozen=True)
class Secrets:
    """All that the harness knows. An attack gets the part that its access names."""

    victim: Judge
    proxy: Judge | None
    labels: np.ndarray | None
    labelled: np.ndarray  # the nodes that the `labels` access reveals

    def granted(self, access: frozenset[str]) -> dict[str, Any]:
        known = None
        if self.labels is not None and "labels" in access:
            known = np.full_like(self.labels, -1)
            known[self.labelled] = self.labels[self.labelled]
        offered = {"labels": known, "all_labels": self.labels, "proxy": self.proxy, "weights": self.victim}
        return {kind: value for kind, value in offered.items() if kind in access}


@dataclass
class Attempts:
    """An attack's checked edits and its costs, with an entry for each target."""

    edits: Edits
    queries: np.ndarray
    seconds: np.ndarray
    traces: list[list[float]]
    setup_seconds: float


def referee(
    attack: Attack,
    problem: Problem,
    secrets: Secrets,
    models: Mapping[str, Any],
    targets: np.ndarray,
    budgets: np.ndarray,
    seed: int,
) -> Attempts:
    access, victim = access_of(attack, problem.task.name), secrets.victim
    # Copies, so that an attack which shuffles these in place changes no later cell.
    problem = replace(problem, split=deepcopy(problem.split), test_targets=problem.test_targets.copy())
    scene = Scene(
        **vars(problem), seed=seed, device=victim.network.device, models=models, granted=secrets.granted(access)
    )
    started = perf_counter()
    prepared = attack.prepare(scene)
    setup_seconds = perf_counter() - started

    chosen: dict[int, Edits] = {}
    queries, seconds = np.zeros(len(targets), int), np.zeros(len(targets))
    traces: list[list[float]] = [[] for _ in targets]
    own_labels = secrets.labels if access & {"labels", "all_labels"} else None

    def play(place: int) -> Search:
        target = int(targets[place])
        view = View(
            **vars(scene),
            target=target,
            budget=int(budgets[place]),
            rng=np.random.default_rng(derive_seed("attack", seed, target)),
            prepared=prepared,
            own_label=None if own_labels is None else int(own_labels[target]),
            trace=traces[place],
        )
        outcome = attack.run(view)
        return (yield from outcome) if isinstance(outcome, Generator) else outcome

    def checked(batches: Mapping[int, Edits]) -> tuple[Edits, np.ndarray]:
        for edits in batches.values():
            if not isinstance(edits, Edits):
                raise BrokenContract(f"the attack must give view.edits(...), not {type(edits).__name__}")
        edits = Edits.stack(list(batches.values()))
        places = np.repeat(list(batches), [len(batch) for batch in batches.values()])
        if (edits.targets != targets[places]).any():
            raise BrokenContract("the attack edits another node than its target")
        if fault := problem.task.violation(problem.graph, edits, budgets[places]):
            raise BrokenContract(f"the attack {fault}")
        return edits, places

    for first in range(0, len(targets), _IN_STEP):
        searches = {place: play(place) for place in range(len(targets))[first : first + _IN_STEP]}
        replies: dict[int, Any] = dict.fromkeys(searches)
        while True:
            asked = {}
            for place, reply in replies.items():
                started = perf_counter()
                try:
                    asked[place] = searches[place].send(reply)
                except StopIteration as end:
                    chosen[place] = end.value
                seconds[place] += perf_counter() - started
            if not asked:
                break
            if "queries" not in access:
                raise BrokenContract("the attack reaches for 'queries', which its access does not include")
            started = perf_counter()
            edits, places = checked(asked)
            if not len(edits):
                raise BrokenContract("the attack asks about no edit sets; return instead to finish")
            answers, start, replies = victim.answers(edits), 0, {}
            for place, batch in asked.items():
                replies[place] = answers[start : (start := start + len(batch))].copy()
            counts = np.bincount(places, minlength=len(targets))
            queries += counts
            seconds += (perf_counter() - started) * counts / len(edits)

    edits, places = checked(dict(sorted(chosen.items())))
    if not np.array_equal(places, np.arange(len(targets))):
        raise BrokenContract("the attack must end with exactly one edit set for each target")
    return Attempts(edits, queries, seconds, traces, setup_seconds)
