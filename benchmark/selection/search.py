"""Drives a study: proposes trials, stops poor ones early, and records the choice.

Trials come in generations, and a generation depends only on those before it. So the choice is the same in any
order of completion, and an interrupted study is resumed by replaying it over the stored trials.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from benchmark.plan.setting import sources
from benchmark.results.folder import Folder
from benchmark.results.schema import TRIALS
from benchmark.selection.study import Study
from benchmark.selection.trial import Trial
from benchmark.work.agenda import Agenda
from benchmark.work.job import Failure, Job, Outcome
from search_spaces.space import RESOURCE

GENERATION = 4
SURVIVORS = 1 / 3  # a trial trains on while it is among this best share of the earlier ones at the same epoch

Point = dict[str, Any]
Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Choice:
    task: str  # with its perturbation or query: retrieval 2hop
    dataset: str
    victim: str | None
    attacker: str
    options: Point  # every dimension of the space
    entry: Point  # for a suite's attackers
    score: float
    standard_error: float
    default_score: float
    trials: int
    seconds: float


class Search:
    def __init__(self, study: Study, folder: Folder, agenda: Agenda, then: Callable[[Choice | Failure], None]) -> None:
        self.study, self.folder, self.agenda, self.then = study, folder, agenda, then
        assert study.attacker.space is not None
        self.attack, self.whole_space = study.attacker.instance, study.attacker.space
        self.space, self.epochs = (
            self.whole_space.split_resource() if study.selection.early_stopping else (self.whole_space, [])
        )
        self.default = self.attack.model_dump(mode="json", include=set(self.whole_space.dimensions))
        self.stored = set(folder.names("selection"))
        self.trials: dict[int, Rows] = {}
        self.proposed, self.failed = 0, False
        self.generations = self._generations()

    def advance(self) -> None:
        """Start generations until one has to be waited for."""
        while len(self.trials) == self.proposed:
            if (points := next(self.generations, None)) is None:
                return self.then(self._choose())
            earlier = list(self.trials.values())
            for point in points:
                self._start(self.proposed, point, earlier)
                self.proposed += 1
            if self.failed:
                return None
        return None

    def _generations(self) -> Iterator[list[Point]]:
        default = {option: self.default[option] for option in self.space.dimensions}
        yield [default]
        if (grid := self.space.grid(self.study.selection.trials)) is not None:
            others, size = [point for point in grid if point != default], GENERATION if self.epochs else len(grid)
            yield from (others[start : start + size] for start in range(0, len(others), size))
            return
        import optuna

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler, distributions = optuna.samplers.TPESampler(seed=0, n_startup_trials=8), self.space.distributions()
        optimiser = optuna.create_study(direction="maximize", sampler=sampler)
        if self.space.holds(default):
            params = self.space.to_params(default)
            optimiser.add_trial(optuna.create_trial(params=params, distributions=distributions, value=self._best(0)))
        for first in range(1, self.study.selection.trials, GENERATION):
            asked = [optimiser.ask(distributions) for _ in range(min(GENERATION, self.study.selection.trials - first))]
            yield [self.space.from_params(trial.params) for trial in asked]
            for number, trial in enumerate(asked, first):
                optimiser.tell(trial, self._best(number))

    def _start(self, number: int, point: Point, earlier: list[Rows]) -> None:
        # The defaults are always scored, even where the space leaves their epoch count out.
        counts = sorted({*self.epochs, self.default[RESOURCE]}) if self.epochs and not number else self.epochs
        variants = [point | {RESOURCE: count} for count in counts] or [point]
        if self._file(number) in self.stored:
            self.trials[number] = self.folder.read_table(f"selection/{self._file(number)}").to_pylist()
            return
        ground, attacks = self.study.ground, [self.attack.but(**options) for options in variants]
        bars = [_bar(earlier, options.get(RESOURCE) if counts else None) for options in variants]
        trial = Trial(ground, attacks, bars, 1 if number else variants.index(self.default) + 1)
        models = [*ground.judges, *ground.teachers.values()]
        heavy = self.attack.heavy or ground.judges[0].recipe.heavy
        gpu_bytes = ground.judges[0].recipe.gpu_bytes(self.study.arenas[0].graph)
        plugins = sources(self.study.attacker) + models[0].sources
        arenas = (ground.arena, ground.training_arena)
        job = Job(trial, "selection", self.study.resources, heavy, gpu_bytes, arenas, plugins)
        self.agenda.progress.expect("trials")
        self.agenda.add(job, models, partial(self._record, number, variants))

    def _record(self, number: int, variants: list[Point], outcome: Outcome) -> None:
        self.agenda.progress.tick("trials")
        if isinstance(outcome, Failure):
            if not self.failed:
                self.failed = True
                self.then(outcome._replace(reason=f"selection trial {_json(variants[0])}: {outcome.reason}"))
            return
        study = self.study
        shared = {"study": study.key, "dataset": study.dataset, "victim": study.victim, "trial": number}
        shared |= {"attacker": study.attacker.name, "label": study.attacker.label, "chosen": False}
        self.trials[number] = [
            shared
            | rung._asdict()
            | {"options": _json(options), "default": not number and options == self.default}
            | {"stopped_early": len(outcome.value) < len(variants)}
            for options, rung in zip(variants, outcome.value, strict=False)
        ]
        self._write(number)
        self.advance()

    def _choose(self) -> Choice:
        rows = [row for number in sorted(self.trials) for row in self.trials[number]]
        # A narrowed space may rule the defaults out. Otherwise they win a tie.
        permitted = [row for row in rows if self.whole_space.holds(json.loads(row["options"]))] or rows
        best = max(permitted, key=lambda row: (row["chosen"], row["score"], row["default"]))
        if not best["chosen"]:
            best["chosen"] = True
            self._write(best["trial"])
        study, task, options = self.study, self.study.ground.task, json.loads(best["options"])
        return Choice(
            task=f"{task.name} {task.query or task.perturb}",
            dataset=study.dataset,
            victim=study.victim,
            attacker=study.attacker.name,
            options=options,
            entry={**study.attacker.entry, **options},
            score=best["score"],
            standard_error=best.get("standard_error", np.nan),
            default_score=next(row["score"] for row in rows if row["default"]),
            trials=len(self.trials),
            seconds=sum(row["seconds"] for row in rows),
        )

    def _best(self, number: int) -> float:
        return max(row["score"] for row in self.trials[number])

    def _file(self, number: int) -> str:
        return f"{self.study.key}-{number:04}.parquet"

    def _write(self, number: int) -> None:
        self.folder.write_table(f"selection/{self._file(number)}", pa.Table.from_pylist(self.trials[number], TRIALS))


def _bar(earlier: list[Rows], epochs: int | None) -> float:
    """The score that the best of the earlier trials had reached by this epoch."""
    reached = []
    for rows in earlier if epochs else ():
        counts = [json.loads(row["options"])[RESOURCE] for row in rows]
        if epochs in counts:
            reached.append(max(row["score"] for row in rows[: counts.index(epochs) + 1]))
    return float(np.quantile(reached, 1 - SURVIVORS)) if reached else -np.inf


def _json(options: Point) -> str:
    return json.dumps(options, sort_keys=True)
