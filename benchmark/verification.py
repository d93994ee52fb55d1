"""Replay stored edits through the plain full-graph computation, with the stored weights."""

import pkgutil
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from rich.console import Console
from rich.progress import track
from torch.nn.functional import normalize

from benchmark.plan.arena import Arena
from benchmark.plan.planning import make_plan
from benchmark.results.folder import Folder
from benchmark.results.storage import Location
from benchmark.suites.reading import Source, read_suites
from benchmark.work.weights import WeightStore
from graphs.edits import Edits
from graphs.errors import UserError
from graphs.hashing import derive_seed
from victims.catalogue import VICTIMS
from victims.recipe import Lesson, Victim
from victims.tasks.classification import Classification, probabilities
from victims.tasks.retrieval import Retrieval, centroid
from victims.tasks.task import Task

PROBABILITY = 1e-4
RETRAINED_PROBABILITY = 0.05  # rounding grows over the epochs of a retraining
COSINE = 1e-5  # nodes this close to the target may rank on either side of it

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
    store, replay = WeightStore(folder), None
    for file in track(folder.names("results"), "cells", console=Console(stderr=True)):
        try:
            rows = folder.read_table(f"results/{file}").to_pylist()
        except UserError as error:
            verdict.faults.append(f"{error}; delete it and run the suite again")
            continue
        first = rows[0]
        if replay is None or (replay.protocol, replay.model) != (first["protocol"], first["model"]):
            record = records[first["protocol"]]
            replay = _Replay(
                first, own.get(first["protocol"]) or _builtin(record, first["task"]), record, folder, store
            )
        for place in np.sort(np.random.default_rng(0).permutation(len(rows))[:sample]):
            row = rows[place]
            where = ", ".join(str(row[axis]) for axis in ("dataset", "victim", "label"))
            where += f", budget {row['budget_rule']}, seed {row['seed']}, target {row['target']}"
            verdict.rows += 1
            verdict.faults += [f"{where}: {fault}" for fault in replay.faults(row)]
    return verdict


def _builtin(record: dict[str, Any], task: str) -> Victim:
    if record["options"] is None:
        raise UserError(f"the victim {record['victim']} is your own code; give the suite that names it, unchanged")
    return pkgutil.resolve_name(VICTIMS[record["victim"]][0]).for_task(task).model_validate(record["options"])


class _Replay:
    """One victim's weights in one setting."""

    def __init__(self, row: Row, victim: Victim, record: dict[str, Any], folder: Folder, store: WeightStore) -> None:
        self.protocol, self.model, self.victim = row["protocol"], row["model"], victim
        self.task: Task = Retrieval(row["query"]) if row["query"] else Classification(row["perturb"])
        graph = folder.graph(row["graph"])
        self.arena = Arena(graph, self.task.parts(graph, record["split_seed"]))
        self.network = victim.load(store.read(self.model), self.arena.unlabelled, CPU)
        self.clean = self.network.plain(self.arena.unlabelled)

    def faults(self, row: Row) -> Iterator[str]:
        graph, target = self.arena.graph, row["target"]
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
