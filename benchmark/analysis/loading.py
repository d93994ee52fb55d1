"""Rows from one or several result folders."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds

from benchmark.results.folder import Folder
from benchmark.results.schema import AXES, ROWS
from benchmark.results.storage import Location
from graphs.errors import UserError, unknown

# Rows that agree on these repeat one experiment, wherever they were run.
_IDENTITY = [*AXES, "protocol", "method"]
_NODE_COLUMNS = ("target", "edges_added", "edges_removed")

# Text is constant within a cell, so reading it as categories saves most of the memory.
_TEXT = [field.name for field in ROWS if field.type == pa.string()]
_FORMAT = ds.ParquetFileFormat(dictionary_columns=_TEXT)
_SCHEMA = pa.schema(
    field.with_type(pa.dictionary(pa.int32(), pa.string())) if field.name in _TEXT else field for field in ROWS
)


def load(*folders: Location, columns: Sequence[str] | None = None, ids: bool = False, **filters: Any) -> pd.DataFrame:
    """One row for each attacked target. A cell that several folders hold comes from the first.

    A filter names a column and the value or values to keep: `dataset="cora", budget=[1, 5]`.
    With `ids`, targets and partners carry the graph's own node names, as does a `target` filter.
    """
    opened = open_folders(folders)
    names = ROWS.names if columns is None else list(dict.fromkeys(listed(columns)))
    if ids:
        targets = filters.pop("target", None)
        rows = _with_node_ids(read_rows(opened, [*names, "graph", "target"], filters), opened)
        if targets is not None:
            rows = rows[rows["target"].astype(str).isin(map(str, listed(targets)))]
    else:
        rows = read_rows(opened, names, filters)
    return as_plain_text(rows[names]).reset_index(drop=True)


def open_folders(locations: Sequence[Location]) -> list[Folder]:
    if not locations:
        raise UserError("name at least one result folder")
    return [Folder.open(location) for location in locations]


def read_rows(folders: Sequence[Folder], columns: Iterable[str], filters: Mapping[str, Any]) -> pd.DataFrame:
    """`columns` and those that identify a cell, with text as categories."""
    fields = {name: ds.field(name) for name in [*_IDENTITY, *map(_known, columns)]}
    if len(folders) == 1:
        return _read(folders[0], fields, condition(filters)).to_pandas(split_blocks=True)

    # Which copy of a cell counts must not depend on what its rows hold, so filters on that come last.
    of_cells = condition({name: values for name, values in filters.items() if name in _IDENTITY})
    tables = [
        _read(folder, fields | {"origin": ds.scalar(place), "wanted": condition(filters)}, of_cells)
        for place, folder in enumerate(folders)
    ]
    rows = pa.concat_tables(tables).to_pandas(split_blocks=True)
    first = rows.groupby(_IDENTITY, observed=True, dropna=False, sort=False)["origin"].transform("min")
    return rows.loc[rows["wanted"] & (rows["origin"] == first), list(fields)].reset_index(drop=True)


def condition(filters: Mapping[str, Any]) -> ds.Expression:
    """True of the rows that pass every filter."""
    expression = ds.scalar(True)
    for name, values in filters.items():
        kind = ROWS.field(_known(name)).type
        if pa.types.is_list(kind):
            raise UserError(f"cannot filter on {name}, which holds lists")
        try:
            allowed = pa.array(listed(values)).cast(kind)
        except pa.ArrowException:
            raise UserError(f"cannot filter {name} by {values!r}: the column holds {kind}") from None
        expression &= ds.field(name).isin(allowed)
    return expression


def listed(values: Any) -> list[Any]:
    return list(values) if pd.api.types.is_list_like(values) else [values]


def as_plain_text(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with its categories as ordinary text columns."""
    categories = frame.select_dtypes("category")
    return frame.assign(**{name: column.astype(object).infer_objects() for name, column in categories.items()})


def holder_of_graph(folders: Sequence[Folder], digest: str) -> Folder:
    return next((folder for folder in folders if folder.exists(f"graphs/{digest}.npz")), folders[0])


def _known(column: str) -> str:
    if column not in ROWS.names:
        raise unknown("column", column, ROWS.names)
    return column


def _read(folder: Folder, columns: dict[str, ds.Expression], wanted: ds.Expression) -> pa.Table:
    paths = [folder.path(f"results/{name}") for name in folder.names("results")]
    with folder.explained("read", "results"):
        # A dataset keeps the footer of each file it has read, so no one dataset gets them all.
        parts = [
            ds.FileSystemDataset.from_paths(paths[start : start + 500], _SCHEMA, _FORMAT, folder.filesystem)
            .to_table(columns=columns, filter=wanted)
            .combine_chunks()
            for start in range(0, len(paths) or 1, 500)
        ]
    return pa.concat_tables(parts)


def _with_node_ids(rows: pd.DataFrame, folders: Sequence[Folder]) -> pd.DataFrame:
    node_ids = {digest: holder_of_graph(folders, digest).graph(digest).node_ids for digest in set(rows["graph"])}

    def named(digest: str, nodes: Any) -> Any:
        names = node_ids[digest]
        return nodes if names is None else names[nodes].tolist()

    columns = rows.columns.intersection(_NODE_COLUMNS)
    return rows.assign(**{name: list(map(named, rows["graph"], rows[name])) for name in columns})
