"""Tables for the terminal, CSV, Markdown and LaTeX. In each, names stay text."""

import html
import re
from collections.abc import Sequence

import pandas as pd
import rich.box
import rich.console
import rich.table
from tabulate import LATEX_ESCAPE_RULES, tabulate

from benchmark.analysis.tables import EMPTY, LEFT_ALIGNED, LEGEND, SCORE_HEADS, Table

_LATEX = str.maketrans(LATEX_ESCAPE_RULES)
_NARROW_HEADS = {"95% interval": "95% interval", "% of whitebox": "% of\nwhite\nbox", "seconds": "secs"}


def print_tables(tables: Sequence[Table]) -> None:
    console = rich.console.Console(markup=False, emoji=False, highlight=False)
    # A pipe has no width to fit, so each attacker keeps to one line there.
    grids = console if console.is_terminal else rich.console.Console(markup=False, emoji=False, width=1000)
    for table in tables:
        console.print(table.title, style="bold", soft_wrap=not console.is_terminal)
        if len(table.cells):
            grids.print(_grid(table.cells.drop(columns="#")))
        for note in table.notes:
            console.print(f"! {note}", style="yellow", soft_wrap=not console.is_terminal)
        console.print()
    console.print(_footer(tables), style="dim")


def to_csv(frame: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return frame.replace({r"^(?=[=+\-@\t\r])": "'", "\n": "; "}, regex=True).to_csv(index=False, lineterminator="\n")


def to_markdown(tables: Sequence[Table]) -> str:
    blocks = []
    for table in tables:
        blocks.append(f"### {_markdown(table.title)}")
        if len(table.cells):
            blocks.append(_tabulated(table.cells.map(_markdown), "pipe"))
        if table.notes:
            blocks.append("\n".join(f"- {_markdown(note)}" for note in table.notes))
    return "\n\n".join([*blocks, _markdown(_footer(tables))]) + "\n"


def to_latex(tables: Sequence[Table]) -> str:
    """Floats for a document that loads booktabs."""
    blocks = []
    for table in tables:
        caption = ". ".join([table.title, *table.notes]).translate(_LATEX)
        lines = [r"\begin{table}[ht]", r"\centering\small", rf"\caption{{{caption}.}}"]
        if len(table.cells):
            lines.append(_tabulated(table.cells, "latex_booktabs"))
        blocks.append("\n".join([*lines, r"\end{table}"]))
    return "\n\n".join([*blocks, _footer(tables).translate(_LATEX)]) + "\n"


def _grid(cells: pd.DataFrame) -> rich.table.Table:
    grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)
    for name, column in cells.items():
        head = _NARROW_HEADS.get(name, "\n".join(name.rsplit(" ", 1)))
        if name == "attacker":  # only names fold in a narrow terminal; the rest stays whole
            grid.add_column(head, overflow="fold")
        elif name in SCORE_HEADS.values():  # the digits line up, and the marks hang to their right
            padded = column.where(column.str.endswith(("*", "=")), column + "  ")
            cells = cells.assign(**{name: padded.str.rjust(max(map(len, padded)))})
            grid.add_column(head, no_wrap=True)
        else:
            grid.add_column(head, justify="left" if name in LEFT_ALIGNED else "right", no_wrap=True)
    for row in cells.itertuples(index=False):
        grid.add_row(*row, style="bold" if row[2].endswith("*") else None)
    return grid


def _tabulated(cells: pd.DataFrame, style: str) -> str:
    sides = ["left" if name in LEFT_ALIGNED else "right" for name in cells]
    return tabulate(cells.to_numpy(), list(cells), style, colalign=sides, disable_numparse=True)


def _markdown(text: str) -> str:
    return html.escape(re.sub(r"[\\`*_\[\]|~$]", r"\\\g<0>", text), quote=False)


def _footer(tables: Sequence[Table]) -> str:
    return LEGEND if any(len(table.cells) for table in tables) else EMPTY
