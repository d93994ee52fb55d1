"""The command line. A command imports Torch or Ray only when it is called."""

import sys

import typer

from benchmark.cli import analysis, inspecting, running
from graphs.errors import UserError

app = typer.Typer(
    help="Measure how far a few edits at one node can move a graph neural network.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would show local variables, and so a URI's credentials
)
for command in (running.run, running.select, analysis.leaderboard, analysis.report, inspecting.status, running.verify):
    app.command()(command)
app.command("list")(inspecting.list_names)


def main() -> None:
    """Exits with 1 when cells fail or rows disagree, with 2 for bad input and with 130 on Ctrl-C."""
    try:
        app()
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
