"""Shows what a run would do, and writes nothing to its folder."""

from collections import Counter
from typing import Any

import typer

from benchmark.api import default_location
from benchmark.cli.printing import print_table
from benchmark.plan.planning import make_plan
from benchmark.results.folder import Folder
from benchmark.suites.reading import read_suites


def show_plan(suite: str, out: str | None, only: dict[str, Any]) -> None:
    plan = make_plan(read_suites(suite, only))
    folder = Folder(out or default_location(plan))
    done = {*folder.names("results"), *folder.names("outdated")}
    rows, models, counts = [], set(), Counter[str]()
    for series in plan.series:
        missing = [slot for slot in series.slots if f"{slot.file}.parquet" not in done]
        counts.update(
            {"skipped" if series.skipped else "to run": len(missing), "done": len(series.slots) - len(missing)}
        )
        if not series.skipped:
            models |= {model.key for cell in series.cells(missing, {}) for model in cell.models}
        axes = series.setting.axes
        task = " ".join(str(axes[axis]) for axis in ("task", "scenario", "query" if axes["query"] else "perturb"))
        state = f"skipped: {series.skipped}" if series.skipped else f"{len(missing)} of {len(series.slots)}"
        rows.append([task, axes["dataset"], axes["victim"], series.attacker.label, state])
    print_table(f"Plan for {folder.shown}", ["task", "dataset", "victim", "attacker", "cells to run"], rows)
    studies = len({series.study.key for series in plan.series if series.study})
    cells = ", ".join(f"{counts[state]} {state}" for state in ("to run", "done", "skipped"))
    typer.echo(f"Cells: {cells}. Models, unless cached: {len(models)}. Selections: {studies}.")
