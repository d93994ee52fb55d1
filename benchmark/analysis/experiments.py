"""The rows to be scored, with different experiments kept apart."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmark.analysis.loading import condition, listed, read_rows
from benchmark.results.folder import Folder
from benchmark.results.schema import AXES, PLAN, SETTING
from graphs.errors import unknown

# What a leaderboard holds fixed while it compares labels.
CONTEST = [*SETTING, "budget_rule"]
METRICS = {"classification": "success", "retrieval": "position_change"}

_SCORED = ["access", "model", "clean_score", "budget", "target", "degree"]
_SCORED += ["success", "misled", "position_change", "queries", "seconds", "setup_seconds"]


def scored_rows(
    folders: Sequence[Folder],
    filters: Mapping[str, Any],
    degree_above_budget: bool,
    columns: Iterable[str] = (),
) -> pd.DataFrame:
    """Rows with their task's main `score`.

    A dataset under several protocols, or a label with several methods, gets the digest added to its name.
    """
    rows = read_rows(folders, [*_SCORED, *columns], filters)
    _check_names(rows, folders, filters)
    if degree_above_budget:
        rows = rows[rows["degree"] > rows["budget"]].reset_index(drop=True)
    rows["misled"] = rows["misled"].astype(float)
    rows["score"] = np.where(rows["task"] == "retrieval", rows["position_change"], rows["success"]).astype(float)

    variant = group_codes(rows, [*CONTEST, "label", "protocol", "method"])
    variants = rows.iloc[np.unique(variant, return_index=True)[1]].astype(object)
    for name, digest, within in (("dataset", "protocol", SETTING), ("label", "method", [*CONTEST, "label"])):
        mixed = variants.groupby(list(within), dropna=False)[digest].transform("nunique") > 1
        variants.loc[mixed, name] += " #" + variants.loc[mixed, digest].str[:6]
        rows[name] = pd.Categorical(variants[name]).take(variant)
    return rows


def unfinished_cells(folders: Sequence[Folder], filters: Mapping[str, Any], rows: pd.DataFrame) -> pd.DataFrame:
    """The planned cells that pass the filters and that no folder has finished, with a state and a reason."""
    on_axes = {name: values for name, values in filters.items() if name in AXES}
    if "budget" in filters:
        on_axes["budget_rule"] = filters["budget"]
    cells = _unfinished(folders).filter(condition(on_axes)).to_pandas().drop_duplicates(list(AXES))
    if len(folders) == 1 or cells.empty:
        return cells
    finished = rows[list(AXES)].drop_duplicates().astype(cells.dtypes[list(AXES)])
    return cells.merge(finished, how="left", indicator=True).query("_merge == 'left_only'")[cells.columns]


def group_codes(rows: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """A code for each row's values in `columns`, counting from 0 in order of appearance."""
    return rows.groupby(list(columns), observed=True, dropna=False, sort=False).ngroup().to_numpy()


def groups(frame: pd.DataFrame, columns: Sequence[str]) -> Iterator[pd.DataFrame]:
    """The parts of `frame` that agree on `columns`, in order of appearance. Null counts as a value."""
    return (part for _, part in frame.groupby(group_codes(frame, columns)))


def in_natural_order(frame: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Sorted with the numbers in text read as numbers, so that budget 5 comes before budget 10."""

    def padded(value: Any) -> Any:
        return re.sub(r"(?<![\d.])\d+", lambda n: n[0].zfill(12), value) if isinstance(value, str) else value

    return frame.sort_values(columns, key=lambda column: column.map(padded), ignore_index=True)


def _unfinished(folders: Sequence[Folder]) -> pa.Table:
    schema = pa.schema([*map(PLAN.field, AXES), ("state", pa.string()), ("reason", pa.string())])
    return pa.Table.from_pylist([cell for folder in folders for cell in folder.unfinished()], schema)


def _check_names(rows: pd.DataFrame, folders: Sequence[Folder], filters: Mapping[str, Any]) -> None:
    """A misspelt name in a filter would otherwise just leave its rows out."""
    for axis in filters.keys() & set(AXES):
        asked = {str(value) for value in listed(filters[axis]) if value is not None}
        if absent := asked - set(map(str, rows[axis].unique())):
            known = [
                *read_rows(folders, [], {})[axis].dropna().unique(),
                *_unfinished(folders)[axis].to_pylist(),
            ]
            names = {str(value) for value in known if value is not None}
            if absent - names:
                raise unknown(axis, min(absent - names), names)
