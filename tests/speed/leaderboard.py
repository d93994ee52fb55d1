"""The leaderboard of 10,000 cells and 3 million rows, against pyarrow just reading them.

python -m tests.speed.leaderboard [DIR]     # DIR keeps the generated cells for another run
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmark.results.folder import Folder
from benchmark.results.schema import ROWS

TARGETS = 300
PROGRAMS = {
    "pyarrow, every column": "import pyarrow.parquet as pq; pq.read_table({folder!r} + '/results')",
    "leaderboard, printed": "from benchmark.cli import analysis; analysis.print_leaderboard({folder!r})",
}


def write_cells(location):
    """Half are classification, where each seed draws its own targets, and half retrieval."""
    results = Path(Folder.create(location).path("results"))
    results.mkdir()
    rng = np.random.default_rng(0)

    def lists(values):
        return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])

    cells = itertools.product(("classification", "retrieval"), range(5), range(4), range(1, 6), range(10), range(5))
    for number, (task, dataset, victim, budget, attacker, seed) in enumerate(cells):
        success = rng.random(TARGETS) < 0.1 + 0.08 * attacker
        targets = np.random.default_rng(seed * (task == "classification")).permutation(20_000)[:TARGETS]
        name = f"attack{attacker}" if attacker < 9 else "whitebox"
        constant = {
            "task": task,
            "scenario": "evasion",
            "perturb": "structure",
            "attacker": name,
            "label": name,
        }
        constant |= {"dataset": f"graph{dataset}", "victim": f"victim{victim}", "seed": seed, "params": "{}"}
        constant |= {"budget": budget, "budget_rule": str(budget), "clean_score": 0.8, "setup_seconds": 1.0}
        constant |= {
            "access": ("graph", "graph+labels", "graph+queries")[attacker % 3],
            "model": f"{seed:016}",
        }
        constant |= {"cell": f"{number:016}"} | dict.fromkeys(("graph", "protocol", "method"), f"{dataset:016}")
        columns = {name: pa.repeat(value, TARGETS) for name, value in constant.items()}
        columns |= {
            "target": targets,
            "degree": 1 + targets % 12,
            "success": success,
            "seconds": rng.random(TARGETS),
        }
        columns |= {
            "queries": rng.integers(0, 500, TARGETS),
            "edges_added": lists(rng.integers(0, 20_000, (TARGETS, budget))),
        }
        if task == "retrieval":
            change = success * rng.integers(1, 900, TARGETS)
            columns |= {
                "rank_before": np.ones(TARGETS, int),
                "rank_after": 1 + change,
                "position_change": change,
            }
        else:
            columns |= {"misled": success, "true_class": targets % 7}
            for moment in ("before", "after"):
                columns[f"margin_{moment}"] = rng.random(TARGETS)
                columns[f"probabilities_{moment}"] = lists(rng.random((TARGETS, 7), np.float32))
        table = pa.table({name: columns.get(name, pa.nulls(TARGETS)) for name in ROWS.names}).cast(ROWS)
        pq.write_table(table, results / f"{number}.parquet", compression="zstd", store_schema=False)


def measure(program):
    """Wall seconds, CPU seconds and peak gigabytes of a fresh interpreter."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = sys.argv[1] if len(sys.argv) > 1 else scratch
        if not Path(folder, "results").exists():
            write_cells(folder)
        measured = {name: measure(program.format(folder=folder)) for name, program in PROGRAMS.items()}
    for name, (wall, cpu, peak) in measured.items():
        print(f"{name:24}{wall:6.1f} s wall{cpu:6.1f} s CPU{peak:6.2f} GB")
    reading, ranking = measured.values()
    print(f"ratio: {ranking[0] / reading[0]:.2f} wall, {ranking[1] / reading[1]:.2f} CPU")


if __name__ == "__main__":
    main()
