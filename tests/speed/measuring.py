"""What the benchmarks share."""

import multiprocessing
import resource
import time
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch

from attacks.contract.testing import CPU, Bench
from graphs import Edits, load_dataset
from victims.classifiers.gcn import GCN
from victims.tasks.classification import Classification

BUDGET = 5


@dataclass
class Row:
    """Seconds for the same work, side by side."""

    work: str
    baseline: float
    ours: float
    goal: float | None = None
    note: str = ""

    def __str__(self):
        ratio = self.baseline / self.ours
        verdict = "" if self.goal is None else f"{'reaches' if ratio >= self.goal else 'MISSES'} {self.goal:,}×"
        times = f"{duration(self.baseline):>9} {duration(self.ours):>9}"
        return f"{self.work:<58}{times}{ratio:>10,.1f}×  {verdict:<15} {self.note}".rstrip()


def duration(seconds):
    unit, scale = next((pair for pair in (("s", 1), ("ms", 1e3)) if seconds * pair[1] >= 1), ("µs", 1e6))
    return f"{seconds * scale:.3g} {unit}" if seconds < 100 else f"{seconds:.0f} s"


def timed(work, repeats=5, warm=True):
    """The median seconds that `work` takes, and its result. Without a GPU they are CPU seconds."""
    clock = time.perf_counter if torch.cuda.is_initialized() else time.process_time
    if warm:
        work()
    times = []
    for _ in range(repeats):
        started = clock()
        result = work()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        times.append(clock() - started)
    return float(np.median(times)), result


@cache
def classifier(dataset="cora_lcc", victim=GCN, device=CPU):
    return Bench(load_dataset(dataset), Classification(), victim(), device)


def correct_targets(bench, count):
    pool = np.random.default_rng(0).permutation(bench.parts.test_targets)
    return pool[bench.victim.predictions[pool] == bench.graph.labels[pool]][:count]


def candidates(graph, targets, each):
    """`each` random sets of distinct flips for every target."""
    rng, repeated = np.random.default_rng(0), np.repeat(targets, each)
    steps = rng.integers(1, graph.num_nodes // BUDGET, (len(repeated), BUDGET)).cumsum(1)
    return Edits.at(repeated, (repeated[:, None] + steps) % graph.num_nodes)


def apart(work, *arguments):
    """The result of `work` in a forked process, and that process's peak memory in GB."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(_with_peak, (work, *arguments))


def _with_peak(work, *arguments):
    return work(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
