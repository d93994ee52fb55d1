"""What a trial costs, how that scales, and what a second core gains.

python -m tests.speed.trials [overhead] [scaling] [rerun] [cores] [--cells 10000] [--seeds 12]

`cores` needs Cora (see GRAPHSTRESS_DATA) and taskset. Each run is the real command, with an empty cache.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from contextlib import redirect_stdout, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

from benchmark.cli.printing import print_table

PARTS = ("overhead", "scaling", "rerun", "cores")
DEFAULT_TRIALS = 100


class Run(NamedTuple):
    seconds: float
    megabytes: float  # the driver's peak
    first_row: float  # seconds


def run(suite, out, cores=None):
    """Time `graphstress run`, from its start to its exit."""
    out.with_suffix(".yaml").write_text(json.dumps(suite))
    pinned = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))] if cores else []
    command = [*pinned, Path(sys.executable).with_name("graphstress"), "run", out.with_suffix(".yaml"), "--out", out]
    env = os.environ | {"GRAPHSTRESS_CACHE": f"{out}-cache"}
    started, peak = time.time(), 0
    driver = psutil.Popen(command, env=env, stdout=subprocess.DEVNULL)
    while driver.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, driver.memory_info().rss)
        time.sleep(0.1)
    if driver.returncode:
        raise SystemExit(f"the run into {out} failed")
    seconds = time.time() - started
    return Run(seconds, peak / 2**20, min(file.stat().st_mtime for file in out.glob("results/*")) - started)


def small(cells):
    """Copies of one cheap attack, so that nearly all the time is overhead."""
    attackers = [{"name": "random", "label": f"random {copy}"} for copy in range(cells // 100)]
    suite = {"task": "classification", "datasets": "demo", "victims": "gcn", "targets": 2}
    return suite | {"attackers": attackers, "budgets": list(range(1, 21)), "seeds": list(range(5))}


def real(seeds):
    suite = {"task": "classification", "datasets": "cora_lcc", "victims": "gcn", "targets": 50}
    return suite | {"attackers": ["dfda", "nettack"], "budgets": [1, 3, 5], "seeds": list(range(seeds))}


def tune_default(folder):
    """Seconds for each empty trial under Tune's defaults, without the start of Ray."""
    from ray import tune

    from benchmark.cluster.connection import connected

    with connected(None), (folder / "tune.log").open("w") as log, redirect_stdout(log):
        started = time.time()
        space = {"number": tune.grid_search(list(range(DEFAULT_TRIALS)))}
        results = tune.Tuner(
            lambda _: {"score": 0}, param_space=space, run_config=tune.RunConfig(storage_path=str(folder))
        ).fit()
        assert len(results) == DEFAULT_TRIALS and not results.errors
        return (time.time() - started) / DEFAULT_TRIALS


def measure(parts, cells, seeds, folder):
    """Rows of a measure, its value and its aim."""

    @cache
    def of(count):
        return run(small(count), folder / f"small-{count}")

    def cost(count):
        return of(count).seconds / count

    if {"overhead", "scaling", "rerun"} & parts:
        yield "seconds to the first row", f"{of(cells).first_row:.1f}", ""
        yield f"ms a cell at {cells:,}, all included", f"{1000 * cost(cells):.1f}", ""
    if "overhead" in parts:
        default = tune_default(folder)
        yield "ms an empty trial with Tune's defaults", f"{1000 * default:.0f}", ""
        yield "  times ours", f"{default / cost(cells):.1f}", "at least 50"
    if "scaling" in parts:
        fewer = cells // 10
        yield f"cost a cell, {cells:,} over {fewer:,}", f"{cost(cells) / cost(fewer):.2f}", "at most 2"
        steady = [1000 * (of(count).seconds - of(count).first_row) / count for count in (cells, fewer)]
        yield (
            "  after the first row",
            f"{steady[0]:.1f} / {steady[1]:.1f} ms = {steady[0] / steady[1]:.2f}",
            "at most 2",
        )
        many, few = of(cells).megabytes, of(fewer).megabytes
        yield "  the driver's peak memory", f"{many:.0f} / {few:.0f} MB = {many / few:.2f}", "at most 2"
    if "rerun" in parts:
        yield "seconds to run it again", f"{run(small(cells), folder / f'small-{cells}').seconds:.1f}", "seconds"
    if "cores" in parts:
        one, two = (run(real(seeds), folder / f"real-{cores}", cores).seconds for cores in (1, 2))
        yield f"{6 * seeds} real cells, one core over two", f"{one:.0f} / {two:.0f} s = {one / two:.2f}", "at least 1.7"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--cells", type=int, default=10_000, help="small cells, a multiple of 1,000")
    parser.add_argument("--seeds", type=int, default=12, help="of the real suite, with six cells each")
    given = parser.parse_args()
    if set(given.parts) - set(PARTS) or given.cells % 1000 or given.cells <= 0:
        parser.error(f"choose parts from {', '.join(PARTS)}, and a multiple of 1,000 cells")
    with TemporaryDirectory() as folder:
        rows = list(measure(set(given.parts or PARTS), given.cells, given.seeds, Path(folder)))
    print_table("Trials", ["", "measured", "aim"], rows)


if __name__ == "__main__":
    main()
