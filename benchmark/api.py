"""`run` and `select`."""

import os
from collections.abc import Callable
from typing import Any

from benchmark.plan.planning import Plan, make_plan
from benchmark.results.folder import Folder
from benchmark.results.storage import Location
from benchmark.suites.reading import Source, read_suites
from benchmark.work.housekeeping import exclusive
from benchmark.work.progress import Progress
from benchmark.work.session import Session, Summary
from graphs.errors import UserError


def run(
    suite: Source,
    out: Location | None = None,
    *,
    address: str | None = None,
    in_process: bool = False,
    **only: Any,
) -> Summary:
    """Run the cells of `suite` that `out` lacks, after any selection that they need.

    `suite` is a YAML file, the name of a built-in suite, or its keys as a dict. `out` is a path or a URI, by
    default `runs/<suite name>`. `datasets`, `victims` and `attackers` keep some of the suite's, by name; `seeds`
    and `budgets` replace its own. A cell that fails is listed in the summary's `failed`, and stops no other.
    """
    return _carry_out(make_plan(read_suites(suite, only)), out, address, in_process, Session.add_cells)


def select(
    suite: Source,
    out: Location | None = None,
    *,
    address: str | None = None,
    in_process: bool = False,
    **only: Any,
) -> Summary:
    """Choose the options of the `tuned` attackers, or of all that have a space if none is marked.

    The arguments are those of `run`. The summary's `choices` holds the outcome.
    """
    suites = read_suites(suite, only)
    marked = any(attacker.tuned for part in suites.parts for attacker in part.attackers)
    plan = make_plan(suites, tune_if_possible=not marked)
    if not any(series.study for series in plan.series):
        raise UserError("there is nothing to select: no attacker that applies to this suite has a search space")
    return _carry_out(plan, out, address, in_process, Session.add_studies)


def default_location(plan: Plan) -> str:
    return f"runs/{plan.suites.name}"


def _carry_out(
    plan: Plan, out: Location | None, address: str | None, in_process: bool, add_work: Callable[[Session], None]
) -> Summary:
    if address and in_process:
        raise UserError("an in-process run uses no cluster; give an address or run in process, not both")
    location = os.fspath(out or default_location(plan))
    folder, progress = Folder.create(location), Progress()
    summary = Summary(location, folder.shown)

    def say(text: str) -> None:
        progress.console.print(text, markup=False, highlight=False, soft_wrap=True)

    for name, graph in plan.graphs.items():
        if graph.notes:
            say(f"{name}: {'; '.join(graph.notes)}")
    with exclusive(folder, say), progress:
        session = Session(plan, folder, summary, progress)
        add_work(session)
        session.work(address, in_process)
    if summary.outdated:
        say(f"Moved {summary.outdated} outdated cells to {folder.shown}/outdated.")
    for reason in dict.fromkeys(f"{c['label']} failed on {c['dataset']}: {c['reason']}" for c in summary.failed):
        say(reason)
    return summary
