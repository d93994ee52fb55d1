"""How far can one set of removals beat CLEAVE on all the retrievers at once, given their own weights?

An attack with only the graph cannot tell victims apart, so it cannot expect to do better than this.
Usage: python docs/experiments/one_set.py FOLDER DATASET SEED, on the results of sever.yaml.
"""

import sys

import numpy as np

import benchmark
from attacks.contract.referee import Secrets, referee
from attacks.contract.testing import CPU
from attacks.contract.view import Problem
from attacks.parts.set_search import SetSearch
from benchmark.results.folder import Folder
from benchmark.work.weights import WeightStore
from graphs import load_dataset
from victims.encoders.retrievers import EPAGCL, GCA, GRACE
from victims.tasks.retrieval import Retrieval

RETRIEVERS = {"grace": GRACE, "gca": GCA, "epagcl": EPAGCL}


class OneSet(SetSearch):
    weights: tuple[float, ...]

    def run(self, view):
        ladders = [victim.ladder(view.target) for victim in view.models.values()]
        return self.search(
            view,
            estimate=lambda edits: -np.dot(self.weights, [ladder(edits) for ladder in ladders]),
            loss=lambda edits: -np.dot(self.weights, [victim.answers(edits) for victim in view.models.values()]),
        )


def main(folder, dataset, seed):
    rows = benchmark.load(folder, dataset=dataset, seed=int(seed), label="cleave")
    graph, task, victims = load_dataset(dataset), Retrieval(rows["query"].iloc[0]), {}
    store, digests = WeightStore(Folder.open(folder)), rows.groupby("victim").model.first()
    for name, method in RETRIEVERS.items():
        victims[name] = task.judge(method.parse({}, name, dataset).load(store.read(digests[name]), graph, CPU))
    targets = rows.target.unique()
    problem = Problem(task, graph, task.parts(graph, seed=42).split, targets)
    secrets, budgets = Secrets(victims["grace"], None, None, targets), np.full(len(targets), 5)

    # The geometric mean is highest where each victim weighs the inverse of its own mean demotion.
    scale = cleave = rows.groupby("victim").position_change.mean()[list(victims)].to_numpy()
    for _ in range(3):
        attack = OneSet(weights=1 / scale, exhaustive=2000, rescore=4, shortlist=32)
        edits = referee(attack, problem, secrets, victims, targets, budgets, seed=0).edits
        means = np.array([np.mean(v.answers(edits) - v.clean_answers(targets)) for v in victims.values()])
        scale, ratios = np.sqrt(scale * means), means / cleave
        print(*map("{} {:.2f},".format, victims, ratios), f"geometric mean {np.exp(np.log(ratios).mean()):.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
