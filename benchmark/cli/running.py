"""The commands that train and attack."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from benchmark.cli.analysis import print_leaderboard
from benchmark.cli.printing import print_table

if TYPE_CHECKING:
    from benchmark.work.session import Summary

Suite = Annotated[str, typer.Argument(help="A YAML file, or a built-in suite's name (see `graphstress list`).")]
Out = Annotated[str | None, typer.Option(metavar="DIR", help="A path or a URI.", show_default="runs/SUITE")]
Address = Annotated[str | None, typer.Option(metavar="RAY", help="Join this Ray cluster: auto, or HOST:PORT.")]
InProcess = Annotated[bool, typer.Option("--in-process", help="Work in this process, without Ray.")]
Keep = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Keep only this; may be repeated.", rich_help_panel="Narrowing")
]
Use = Annotated[
    list[str] | None,
    typer.Option(metavar="N", help="Use this instead of the suite's; may be repeated.", rich_help_panel="Narrowing"),
]


def run(
    suite: Suite,
    out: Out = None,
    address: Address = None,
    in_process: InProcess = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the suite and show the plan.")] = False,
    dataset: Keep = None,
    victim: Keep = None,
    attacker: Keep = None,
    seed: Use = None,
    budget: Use = None,
) -> None:
    """Run the cells of a suite that are not done yet, and show the leaderboard."""
    from benchmark import api

    only: dict[str, Any] = {
        "datasets": dataset,
        "victims": victim,
        "attackers": attacker,
        "seeds": seed,
        "budgets": budget,
    }
    if dry_run:
        from benchmark.cli.dry_run import show_plan

        return show_plan(suite, out, only)
    summary = api.run(suite, out, address=address, in_process=in_process, **only)
    _print_choices(summary)
    print_leaderboard(summary)
    counts = (
        f"{summary.done} run, {summary.reused} reused, {len(summary.skipped)} skipped, {len(summary.failed)} failed"
    )
    typer.echo(f"Cells: {counts}. Results are in {summary.shown}.")
    raise typer.Exit(bool(summary.failed))


def select(
    suite: Suite,
    out: Out = None,
    address: Address = None,
    in_process: InProcess = False,
    dataset: Keep = None,
    victim: Keep = None,
    attacker: Keep = None,
) -> None:
    """Choose attack options on the validation targets."""
    from benchmark import api

    only: dict[str, Any] = {"datasets": dataset, "victims": victim, "attackers": attacker}
    summary = api.select(suite, out, address=address, in_process=in_process, **only)
    _print_choices(summary)
    raise typer.Exit(bool(summary.failed))


def verify(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A result folder, as a path or a URI.")],
    suite: Annotated[str | None, typer.Option(help="The suite, needed where a victim is your own code.")] = None,
    sample: Annotated[int | None, typer.Option(min=1, help="Check only this many rows of each cell.")] = None,
) -> None:
    """Replay the stored edits through the plain full-graph computation."""
    from benchmark import verification

    verdict = verification.verify(folder, suite=suite, sample=sample)
    typer.echo("\n".join([*verdict.faults, f"{verdict.rows} rows replayed; {len(verdict.faults)} disagreements."]))
    raise typer.Exit(bool(verdict.faults))


def _print_choices(summary: "Summary") -> None:
    import json

    choices = sorted(summary.choices, key=lambda c: (c.task, c.attacker, c.dataset, c.victim or ""))
    if choices:
        columns = ["task", "attacker", "dataset", "victim", "default", "chosen", "trials", "seconds"]
        rows = [
            [c.task, c.attacker, c.dataset, c.victim or "any", *scores, c.trials, f"{c.seconds:.0f}"]
            for c in choices
            for scores in [(f"{c.default_score:.3f}", f"{c.score:.3f} ± {c.standard_error:.3f}")]
        ]
        print_table("Scores on the validation targets", columns, rows)
    for choice in choices:
        text = ", ".join(f"{option}: {json.dumps(value, default=str)}" for option, value in choice.entry.items())
        typer.echo(f"- {{{text}}}  # {', '.join(filter(None, [choice.task, choice.dataset, choice.victim]))}")
