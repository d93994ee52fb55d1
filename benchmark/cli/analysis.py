"""The commands that read results. Each imports what it needs when called, so that `--help` is quick."""

import os
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from benchmark.results.storage import Location


class Format(StrEnum):
    table = "table"
    csv = "csv"
    markdown = "markdown"
    latex = "latex"


Folders = Annotated[list[str], typer.Argument(metavar="DIR...", help="Result folders, as paths or URIs.")]
Filter = Annotated[
    list[str] | None,
    typer.Option(metavar="VALUE", help="Keep only this; may be repeated.", rich_help_panel="Filters"),
]
DegreeAboveBudget = Annotated[
    bool,
    typer.Option(
        "--degree-above-budget",
        help="Leave out targets that could lose every edge.",
        rich_help_panel="Filters",
    ),
]


def leaderboard(
    folders: Folders,
    format: Annotated[Format, typer.Option(help="How to write the tables.")] = Format.table,
    by: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Split each setting by degree, true_class, seed or budget."),
    ] = None,
    overall: Annotated[bool, typer.Option("--overall", help="Only mean ranks and wins across settings.")] = False,
    task: Filter = None,
    scenario: Filter = None,
    dataset: Filter = None,
    victim: Filter = None,
    attacker: Filter = None,
    label: Filter = None,
    budget: Filter = None,
    seed: Filter = None,
    degree_above_budget: DegreeAboveBudget = False,
) -> None:
    """Rank the attackers of each setting, with 95% intervals."""
    from benchmark.analysis import formats, tables
    from benchmark.analysis import leaderboard as boards

    filters = _given(task=task, scenario=scenario, dataset=dataset, victim=victim)
    filters |= _given(attacker=attacker, label=label, budget_rule=budget, seed=seed)
    board = boards.leaderboard(*folders, by=by, degree_above_budget=degree_above_budget, **filters)
    if format == Format.csv:
        typer.echo(formats.to_csv(boards.overall(board) if overall else board), nl=False)
        return
    shown = tables.overall_tables(board) if overall else tables.tables(board)
    if format == Format.table:
        formats.print_tables(shown)
    else:
        typer.echo(formats.to_latex(shown) if format == Format.latex else formats.to_markdown(shown), nl=False)


def report(
    folders: Folders,
    out: Annotated[str | None, typer.Option(help="Where to write it.", show_default="DIR/report")] = None,
    task: Filter = None,
    scenario: Filter = None,
    dataset: Filter = None,
    victim: Filter = None,
    attacker: Filter = None,
    label: Filter = None,
    budget: Filter = None,
    seed: Filter = None,
    degree_above_budget: DegreeAboveBudget = False,
) -> None:
    """Write one self-contained HTML page, and each of its figures as PDF and PNG."""
    from benchmark.reports import page

    filters = _given(task=task, scenario=scenario, dataset=dataset, victim=victim)
    filters |= _given(attacker=attacker, label=label, budget_rule=budget, seed=seed)
    typer.echo(page.report(*folders, out=out, degree_above_budget=degree_above_budget, **filters))


def print_leaderboard(folder: "Location") -> None:
    leaderboard([os.fspath(folder)])


def _given(**filters: list[str] | None) -> dict[str, Any]:
    return {name: values for name, values in filters.items() if values}
