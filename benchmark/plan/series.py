"""One attacker in one setting, across the suite's budgets and seeds."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from attacks.contract.attack import Attack
from attacks.contract.referee import access_of
from benchmark.plan.cell import Cell
from benchmark.plan.setting import Setting, sources
from benchmark.results.naming import cell_file
from benchmark.selection.study import Study, plan_study
from benchmark.suites.budget import Budget
from benchmark.suites.methods import Method
from graphs.hashing import digest


class Slot(NamedTuple):
    """A cell's place in the plan, which is known before any option is selected."""

    budget: Budget
    seed: int
    cell: str
    file: str


@dataclass(frozen=True, eq=False)
class Series:
    setting: Setting
    attacker: Method[Attack]

    @cached_property
    def access(self) -> frozenset[str]:
        return access_of(self.attacker.instance, self.setting.task.name)

    @cached_property
    def skipped(self) -> str | None:
        """Why these cells do not apply, if so."""
        setting, attack = self.setting, self.attacker.instance
        if reason := setting.victim.instance.declines(setting.arena.graph, setting.scenario):
            return reason
        if reason := attack.declines(setting.problem(attack)):
            return reason
        if "proxy" in self.access and not setting.victim.instance.is_trained_here:
            return "a victim with given weights has no separately seeded copy to be the proxy"
        if self.access & {"labels", "all_labels"} and setting.arena.graph.labels is None:
            return "the attack needs labels, and this graph has none"
        return None

    @cached_property
    def study(self) -> Study | None:
        return plan_study(self.setting, self.attacker) if self.attacker.space and not self.skipped else None

    @cached_property
    def method(self) -> str:
        """Identifies the attacker's options, version and source, and those of its surrogates."""
        attack = self.attacker.instance
        surrogates = {} if self.skipped else self.setting.surrogates(self.attacker, 0)
        return digest(
            self.attacker.name,
            attack.version,
            attack.model_dump(mode="json"),
            sources(self.attacker),
            {name: model.key for name, model in surrogates.items()},
            self.study and self.study.key,
            self.setting.suite.loss_traces and "queries" in self.access,
        )

    @cached_property
    def slots(self) -> list[Slot]:
        setting, label = self.setting, self.attacker.label
        lineage = [
            (digest(setting.dataset), setting.arena.graph.digest),
            (digest(setting.axes), setting.protocol),
            (digest(setting.axes, label), self.method),
        ]
        cells = {
            (budget, seed): digest(lineage, str(budget), seed)
            for seed in setting.suite.seeds
            for budget in setting.suite.budgets
        }
        return [Slot(*axes, cell, cell_file(lineage, cell)) for axes, cell in cells.items()]

    def axes(self, slot: Slot) -> dict[str, Any]:
        attacker = {"attacker": self.attacker.name, "label": self.attacker.label}
        return self.setting.axes | attacker | {"budget_rule": str(slot.budget), "seed": slot.seed}

    def cells(self, slots: list[Slot], chosen: Mapping[str, Any]) -> Iterator[Cell]:
        """The cells of these slots, with the options that selection has `chosen`."""
        setting, attack = self.setting, self.attacker.instance.but(**chosen)
        access = access_of(attack, setting.task.name)
        constants = {
            "access": "+".join(["graph", *sorted(access - {"graph"})]),
            "params": json.dumps(attack.model_dump(mode="json"), sort_keys=True),
            "graph": setting.arena.graph.digest,
            "protocol": setting.protocol,
            "method": self.method,
        }
        models = {
            seed: (
                setting.model("victim", seed),
                setting.model("proxy", seed) if "proxy" in access else None,
                setting.surrogates(replace(self.attacker, instance=attack), seed),
            )
            for seed in {slot.seed for slot in slots}
        }
        for slot in slots:
            yield Cell(
                self.axes(slot) | constants | {"cell": slot.cell},
                setting.task,
                setting.scenario == "poisoning",
                setting.targets,
                attack,
                slot.budget,
                *models[slot.seed],
                setting.suite.loss_traces,
            )
