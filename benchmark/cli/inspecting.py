"""The commands that only look."""

import json
import pkgutil
from collections import Counter
from typing import Annotated, Any

import typer

from attacks.catalogue import ATTACKS
from benchmark.cli.printing import print_table
from benchmark.suites.builtin import BUILTIN
from graphs.catalogue import DATASETS
from graphs.errors import unknown
from victims.catalogue import VICTIMS


def status(folder: Annotated[str, typer.Argument(metavar="DIR", help="A result folder, as a path or a URI.")]) -> None:
    """Count the latest run's cells that are done, left, skipped and failed. It works during a run."""
    from benchmark.results.folder import Folder

    opened = Folder.open(folder)
    unfinished = opened.unfinished()
    states = Counter(cell["state"] for cell in unfinished)
    planned = opened.read_table("plan.parquet").num_rows if opened.exists("plan.parquet") else 0
    counts = ", ".join(f"{states[state]} {state}" for state in ("left", "skipped", "failed"))
    typer.echo(f"{planned} cells: {planned - len(unfinished)} done, {counts}.")
    if trials := len(opened.names("selection")):
        typer.echo(f"{trials} selection trials done.")
    columns = ["state", "dataset", "victim", "label", "reason"]
    if problems := Counter(tuple(cell[c] for c in columns) for cell in unfinished if cell["state"] != "left"):
        rows = [(count, *problem) for problem, count in sorted(problems.items())]
        print_table(f"Tracebacks are in {opened.shown}/problems", ["cells", *columns], rows)


def list_names(
    name: Annotated[str | None, typer.Argument(help="Show this victim's or attacker's options.")] = None,
) -> None:
    """List the datasets, victims, attackers and built-in suites."""
    if name:
        return _show_options(name.lower())
    print_table("Datasets", ["name", ""], DATASETS.items())
    for title, catalogue in (("Victims", VICTIMS), ("Attackers", ATTACKS)):
        print_table(title, ["name", ""], [(name, summary) for name, (_, summary) in catalogue.items()])
    summaries = {name: path.read_text("utf-8").partition("\n")[0].removeprefix("# ") for name, path in BUILTIN.items()}
    return print_table("Suites", ["name", ""], summaries.items())


def _show_options(name: str) -> None:
    from search_spaces.builtin import SPACES

    methods = VICTIMS | ATTACKS
    if name not in methods:
        raise unknown("victim or attacker", name, methods)
    found: Any = pkgutil.resolve_name(methods[name][0])
    for task in ("classification", "retrieval"):
        cls, space = found.for_task(task), SPACES[task].get(name, {})
        if task in cls.tasks:
            access = f"; access {'+'.join(['graph', *cls().access_on(task)])}" if name in ATTACKS else ""
            rows = [
                (
                    option,
                    json.dumps(value),
                    ", ".join(f"{d} {p[option]}" for d, p in cls.presets.items() if option in p),
                    json.dumps(space[option]) if option in space else "",
                )
                for option, value in cls().model_dump(mode="json").items()
            ]
            print_table(f"{name} on {task}{access}", ["option", "default", "by dataset", "when tuned"], rows)
