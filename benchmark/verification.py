"""Replay stored edits through the plain full-graph computation, with the stored weights."""

import pkgutil
from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from rich.console import Console
from rich.progress import track
from torch.nn.functional import normalize

from benchmark.plan.arena import Arena
from benchmark.plan.planning import make_plan
from benchmark.results.folder import Folder
from benchmark.results.schema import AXES, ROWS
from benchmark.results.storage import Location
from benchmark.suites.budget import Budget
from benchmark.suites.reading import Source, read_suites
from benchmark.work.weights import WeightStore
from graphs.edits import Edits
from graphs.errors import UserError
from graphs.graph import Graph
from graphs.hashing import derive_seed
from victims.catalogue import VICTIMS
from victims.recipe import Lesson, Victim, Weights
from victims.tasks.classification import Classification, probabilities
from victims.tasks.retrieval import Retrieval, centroid
from victims.tasks.task import Task

PROBABILITY = 1e-4
RETRAINED_PROBABILITY = 0.05  # rounding grows over the epochs of a retraining
COSINE = 1e-5  # nodes this close to the target may rank on either side of it

REPLAYS = 8  # victims kept loaded, as a setting's files come in no order of seeds
CPU = torch.device("cpu")
Row = dict[str, Any]


@dataclass
class Verdict:
    rows: int = 0
    faults: list[str] = field(default_factory=list)


def verify(location: Location, *, suite: Source | None = None, sample: int | None = None) -> Verdict:
    """Check every row, or `sample` rows of each cell, on the CPU.

    A victim of the user's own needs `suite`, because no code is ever loaded on a result folder's word.
    """
    folder, verdict = Folder.open(location), Verdict()
    records = {protocol: record for run in folder.runs() for protocol, record in run["protocols"].items()}
    own = {s.setting.protocol: s.setting.victim.instance for s in make_plan(read_suites(suite)).series} if suite else {}
    store, targets = WeightStore(folder), dict[tuple[str, str], list[int]]()

    @lru_cache(REPLAYS)
    def replay_of(protocol: str, model: str, graph: str, task: Task) -> _Replay:
        record = records[protocol]
        victim = own.get(protocol) or _builtin(record, task.name)
        return _Replay(task, folder.graph(graph), record["split_seed"], victim, store.read(model))

    for file in track(folder.names("results"), "cells", console=Console(stderr=True)):
        try:
            rows = _read_cell(folder, file, records)
        except UserError as error:
            verdict.faults.append(f"{error}; delete it and run the suite again")
            continue
        first, attacked = rows[0], [row["target"] for row in rows]
        task = Retrieval(first["query"]) if first["query"] else Classification(first["perturb"])
        replay = replay_of(first["protocol"], first["model"], first["graph"], task)
        where = "{dataset}, {victim}, {label}, budget {budget_rule}, seed {seed}".format_map(first)
        if targets.setdefault((first["protocol"], first["model"]), attacked) != attacked:
            verdict.faults.append(f"{where}: its targets differ from another cell's on the same weights")
        for place in np.sort(np.random.default_rng(0).permutation(len(rows))[:sample]):
            verdict.rows += 1
            verdict.faults += [f"{where}, target {attacked[place]}: {fault}" for fault in replay.faults(rows[place])]
    return verdict


def _read_cell(folder: Folder, file: str, protocols: Container[str]) -> list[Row]:
    table = folder.read_table(f"results/{file}")
    if not len(table) or any(name not in table.column_names for name in ROWS.names):
        raise UserError(f"results/{file} lacks rows or columns")
    rows = table.to_pylist()
    shared = {tuple(row[name] for name in (*AXES, "cell", "graph", "protocol", "model")) for row in rows}
    if len(shared) > 1 or rows[0]["protocol"] not in protocols or not file.endswith(f"-{rows[0]['cell']}.parquet"):
        raise UserError(f"results/{file} holds rows of another cell")
    return rows


def _builtin(record: dict[str, Any], task: str) -> Victim:
    if record["options"] is None:
        raise UserError(f"the victim {record['victim']} is your own code; give the suite that names it, unchanged")
    return pkgutil.resolve_name(VICTIMS[record["victim"]][0]).for_task(task).model_validate(record["options"])


class _Replay:
    """One victim's weights in one setting."""

    def __init__(self, task: Task, graph: Graph, split_seed: int, victim: Victim, weights: Weights) -> None:
        self.task, self.victim, self.arena = task, victim, Arena(graph, task.parts(graph, split_seed))
        self.network = victim.load(weights, self.arena.unlabelled, CPU)
        self.clean = self.network.plain(self.arena.unlabelled)

    def faults(self, row: Row) -> Iterator[str]:
        try:
            yield from self._faults(row)
        except (TypeError, ValueError, IndexError) as error:
            yield f"the row cannot be replayed: {error}"

    def _faults(self, row: Row) -> Iterator[str]:
        graph, target = self.arena.graph, row["target"]
        degree = graph.degrees[target]
        if (row["degree"], row["budget"]) != (degree, Budget.parse(row["budget_rule"]).of(degree)):
            yield "its degree or budget does not fit the graph and the rule"
        edits = Edits.at(target, row["edges_added"] + row["edges_removed"], row["features_flipped"])
        if violation := self.task.violation(graph, edits, np.array([row["budget"]])):
            yield f"the row {violation}"
            return
        if set(edits.single()[1]) & set(graph.neighbours(target)) != set(row["edges_removed"]):
            yield "its added and removed edges do not fit the graph"
        kind = "rank" if row["query"] else "probabilities"
        for moment, outputs in (("before", self.clean), ("after", self._attacked(row, edits))):
            stored = row[f"{kind}_{moment}"]
            if row["query"]:
                cosines = normalize(outputs) @ centroid(self.clean, graph, target, row["query"])
                lowest, highest = (int((cosines > cosines[target] + gap).sum()) for gap in (COSINE, -COSINE))
                if not lowest <= stored < highest:
                    yield f"rank_{moment} is {stored}, but the replay gives {lowest}"
            else:
                retrained = moment == "after" and row["scenario"] == "poisoning"
                gap = abs(probabilities(outputs[[target]])[0] - stored).max()
                if not gap <= (RETRAINED_PROBABILITY if retrained else PROBABILITY):
                    yield f"probabilities_{moment} are off by {gap:.2g}"
        answers = (np.array([row[f"{kind}_{moment}"]]) for moment in ("before", "after"))
        for column, values in self.task.columns(graph, np.array([target]), *answers).items():
            # `misled` turns on the order of classes that may be equal in single precision.
            if column != "misled" and not np.allclose(values[0], row[column], atol=PROBABILITY):
                yield f"{column} does not follow from its {kind}"

    def _attacked(self, row: Row, edits: Edits) -> torch.Tensor:
        attacked, network = self.arena.unlabelled.edited(edits), self.network
        if row["scenario"] == "poisoning":
            labelled = replace(attacked, labels=self.arena.partly_labelled.labels)
            lesson = Lesson(labelled, self.arena.parts.split, derive_seed("victim", row["seed"]), CPU)
            network = self.victim.load(self.victim.train(lesson), attacked, CPU)
        return network.plain(attacked)
