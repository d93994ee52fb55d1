"""From suites to a checked plan."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from attacks.contract.view import BrokenContract
from benchmark.plan.arena import Arena, find_targets, load_entry
from benchmark.plan.series import Series
from benchmark.plan.setting import Setting
from benchmark.suites.methods import attacks_of, victims_of
from benchmark.suites.reading import Suites
from benchmark.suites.suite import DatasetEntry, Suite
from graphs.errors import UserError
from graphs.graph import Graph
from victims.tasks.classification import Classification
from victims.tasks.retrieval import DEFAULT_RADIUS, RADII, Retrieval
from victims.tasks.targets import TargetRule
from victims.tasks.task import Task


@dataclass(frozen=True)
class Plan:
    suites: Suites
    series: list[Series]

    @property
    def graphs(self) -> dict[str, Graph]:
        return {series.setting.dataset: series.setting.arena.graph for series in self.series}


def make_plan(suites: Suites, tune_if_possible: bool = False) -> Plan:
    """Raises a `UserError` for the first thing that is wrong anywhere in the suites."""
    series = [
        each
        for suite in suites.parts
        for entry in suite.datasets
        for each in _series_on(entry, suite, suites.folder, tune_if_possible)
    ]
    for each in series:
        try:
            _ = each.method  # asks the attack for its access and its surrogates
        except BrokenContract as error:
            raise UserError(f"attacker {each.attacker.label}: {error}") from None
    _refuse_ambiguity(series)
    return Plan(suites, series)


def _series_on(entry: DatasetEntry, suite: Suite, folder: Path, tune_if_possible: bool) -> Iterator[Series]:
    # Names and options come first, so that a slip in one does not wait for a download.
    preset = entry.name.lower()
    victims = [victim for given in suite.victims for victim in victims_of(given, suite.task, preset, folder)]
    attackers = [
        a for given in suite.attackers for a in attacks_of(given, suite.task, preset, folder, tune_if_possible)
    ]
    name, graph = load_entry(entry, folder)
    tasks: list[Task] = [Classification(perturb) for perturb in suite.perturb]
    if suite.task == "retrieval":
        tasks = [Retrieval(entry.query or suite.query or RADII.get(name, DEFAULT_RADIUS))]
    try:
        for task in tasks:
            if reason := task.declines(graph):
                raise UserError(reason)
        arena = Arena(graph, tasks[0].parts(graph, suite.split_seed))
        targets = _targets(suite, arena)
        for victim in victims:
            victim.instance.check(arena.partly_labelled if suite.task == "classification" else arena.unlabelled)
    except UserError as error:
        raise UserError(f"dataset {name}: {error}") from None
    for task, scenario, victim in product(tasks, suite.scenario, victims):
        setting = Setting(suite, name, arena, task, scenario, victim, targets)
        yield from (Series(setting, attacker) for attacker in attackers)


def _targets(suite: Suite, arena: Arena) -> TargetRule | tuple[int, ...]:
    if not isinstance(suite.targets, TargetRule):
        return find_targets(arena.graph, suite.targets, labelled=suite.task == "classification")
    available = len(arena.parts.test_targets)
    if not available:
        raise UserError("the graph is too small or too regular to have test targets; list some under `targets`")
    if (suite.targets.count or 0) > available:
        raise UserError(f"targets: {suite.targets.count} is more than the {available} test targets")
    return suite.targets


def _refuse_ambiguity(series: list[Series]) -> None:
    """Within a run, each name must mean one thing, and no cell may come twice."""
    meanings: dict[tuple[object, ...], str] = {}
    for each in series:
        setting, axes = each.setting, tuple(each.setting.axes.values())
        for what, name, meaning in (
            (f"the dataset {setting.dataset}", (setting.dataset,), setting.arena.graph.digest),
            (f"the victim {setting.victim.label} (or its targets)", axes, setting.protocol),
            (f"the attacker {each.attacker.label}", (*axes, each.attacker.label), each.method),
        ):
            if meanings.setdefault(name, meaning) != meaning:
                raise UserError(f"{what} is defined in two ways; give one of them another name or `label`")
    files = Counter(slot.file for each in series for slot in each.slots)
    for each in series:
        if any(files[slot.file] > 1 for slot in each.slots):
            where = f"{each.setting.victim.label} on {each.setting.dataset}"
            raise UserError(f"the attacker {each.attacker.label} against {where} is listed twice")
