"""Puts the tables and figures on one page."""

import base64
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Any

import jinja2
import matplotlib.style
import pandas as pd
import yaml

from benchmark.analysis.experiments import group_codes, groups, scored_rows, unfinished_cells
from benchmark.analysis.leaderboard import PARTIAL, summarise
from benchmark.analysis.loading import listed, open_folders
from benchmark.analysis.tables import (
    EMPTY,
    LEFT_ALIGNED,
    LEGEND,
    Table,
    contest_table,
    overall_tables,
    setting_name,
)
from benchmark.reports import scores, selection, targets
from benchmark.reports.neighbourhood import neighbourhood
from benchmark.reports.setting import Setting
from benchmark.reports.style import SETTINGS, Chart, Looks
from benchmark.results.folder import Folder
from benchmark.results.schema import ROWS, SETTING
from benchmark.results.storage import Location, Storage

_FIGURES = (
    scores.against_budget,
    scores.against_time,
    targets.distributions,
    scores.by_degree,
    targets.against_queries,
    targets.loss_curves,
    targets.probabilities,
    scores.ablations,
)
_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)


@dataclass
class Section:
    title: str
    tables: list[Table] = field(default_factory=list)
    charts: Iterable[Chart] = ()  # drawn one at a time, as they are saved
    facts: str = ""
    file_prefix: str = ""
    uneven: bool = False  # its figures set scores on different targets side by side


def report(*folders: Location, out: Location | None = None, degree_above_budget: bool = False, **filters: Any) -> str:
    """Write `index.html`, and each figure under `figures/` as PDF and PNG. Returns where the page is.

    They go to `out`, or else to `report/` in the first folder. Filters are those of `leaderboard`.
    """
    opened = open_folders(folders)
    rows = scored_rows(opened, filters, degree_above_budget, ROWS.names)
    board = summarise(rows, unfinished_cells(opened, filters, rows))
    storage, prefix = (opened[0], "report/") if out is None else (Storage(out), "")
    if out is None:  # no figure of an earlier report stays behind; a folder of the user's is left as it is
        for name in storage.names("report/figures"):
            storage.delete(f"report/figures/{name}")

    sections, taken = [], set[str]()
    with matplotlib.style.context(["default", SETTINGS]):
        for section in _sections(opened, rows, board, _trials(opened, filters)):
            figures = []
            for chart in section.charts:
                stem = _file_stem(f"{section.file_prefix} {chart.name}", taken)
                figures.append(_saved(chart, storage, f"{prefix}figures/{stem}") | {"stem": stem})
            if section.tables or figures:
                sections.append((section, figures))

    chosen = [f"{name} = {', '.join(map(str, listed(values)))}" for name, values in filters.items()]
    page = _TEMPLATES.get_template("page.html").render(
        sections=sections,
        rows=len(rows),
        filters=chosen + ["degree above budget"] * degree_above_budget,
        runs=[(folder.shown, folder.runs()) for folder in opened],
        pretty=lambda value: yaml.safe_dump(value, sort_keys=False, default_flow_style=None, allow_unicode=True),
        legend=LEGEND if len(rows) else EMPTY,
        left_aligned=LEFT_ALIGNED,
    )
    storage.write(f"{prefix}index.html", page.encode())
    return f"{storage.shown.rstrip('/')}/{prefix}index.html"


def _sections(
    folders: Sequence[Folder], rows: pd.DataFrame, board: pd.DataFrame, trials: pd.DataFrame
) -> Iterator[Section]:
    scored = board[board["score"].notna()]
    looks = Looks(pd.concat([frame[["attacker", "label"]] for frame in (scored, trials)]))
    yield Section("Overall", overall_tables(board, min_settings=2), scores.heat_maps(scored), uneven=_is_uneven(scored))

    positions = rows.groupby(group_codes(rows, SETTING)).indices.values()
    rows_of = {_setting_key(rows.iloc[where[0]]): where for where in positions}
    for entries in groups(board, SETTING):
        first = entries.iloc[0]
        section = Section(setting_name(first), [*map(contest_table, groups(entries, ["budget_rule"]))])
        if _setting_key(first) in rows_of:
            setting = Setting(entries[entries["score"].notna()], rows.iloc[rows_of[_setting_key(first)]])
            drawings = [draw(setting, looks) for draw in _FIGURES]
            section.charts = chain(*drawings, neighbourhood(setting, looks, folders))
            section.facts, section.file_prefix = _facts(setting.rows), setting.name
            section.uneven = _is_uneven(setting.board)
        yield section
    yield Section("Selection", charts=selection.histories(trials, looks))


def _setting_key(row: pd.Series) -> tuple[str, ...]:
    return tuple(row[list(SETTING)].dropna())


def _is_uneven(board: pd.DataFrame) -> bool:
    return board["note"].astype(str).str.contains(PARTIAL, regex=False).any()


def _facts(rows: pd.DataFrame) -> str:
    models = rows.drop_duplicates(["seed", "model"])
    graphs, protocols = (", ".join(rows[name].unique()) for name in ("graph", "protocol"))
    return (
        f"Seeds {', '.join(map(str, sorted(set(models['seed']))))}. "
        f"The victim's mean score on the clean graph is {models['clean_score'].mean():.3f}. "
        f"Graph {graphs}, protocol {protocols}."
    )


def _trials(folders: Sequence[Folder], filters: dict[str, Any]) -> pd.DataFrame:
    trials = pd.concat([folder.trials().to_pandas() for folder in folders])
    for axis in filters.keys() & {"dataset", "victim", "attacker", "label"}:
        trials = trials[trials[axis].isna() | trials[axis].isin(listed(filters[axis]))]
    return trials.drop_duplicates(["study", "trial", "options"], ignore_index=True)


def _file_stem(name: str, taken: set[str]) -> str:
    """A safe file name that no other figure has. It is added to `taken`."""
    base = "-".join(re.findall(r"[a-z0-9_]+", name.lower()))[-150:].lstrip("_-")
    stem = next(stem for stem in chain([base], (f"{base}-{n}" for n in count(2))) if stem not in taken)
    taken.add(stem)
    return stem


def _saved(chart: Chart, storage: Storage, path: str) -> dict[str, Any]:
    for kind in ("pdf", "png"):
        content = io.BytesIO()
        chart.figure.savefig(content, format=kind)
        chart.figure.set_layout_engine("none")  # laid out once, for both formats
        storage.write(f"{path}.{kind}", content.getvalue())
    png = base64.b64encode(content.getvalue()).decode()
    return {"caption": chart.caption, "png": png, "width": round(100 * chart.figure.get_figwidth())}
