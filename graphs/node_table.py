"""A table with a row for each node: its id, its label and its features."""

from dataclasses import dataclass

import numpy as np

from graphs.errors import UserError
from graphs.node_ids import numbering, without_points
from graphs.table import Table, each, number

ID_NAMES = ("id", "node", "nodeid")
LABEL_NAMES = ("label", "labels", "class")
MISSING = {"na", "n/a", "#n/a", "nan", "null", "<na>", "?", "-", "-1"}


@dataclass(frozen=True)
class Nodes:
    ids: np.ndarray
    features: np.ndarray | None
    labels: np.ndarray | None
    notes: list[str]


def read_nodes(table: Table) -> Nodes:
    header = table.header_with(ID_NAMES)
    if header is None:
        raise UserError("a node table needs a header that names its columns: id, then label and any features")
    titles, body = table.cells[header], table[header + 1 :]
    id_column, label_column = table.column(header, ID_NAMES), table.column(header, LABEL_NAMES)
    used = (body.cells != "").any(0) | (titles != "")
    if (unnamed := np.flatnonzero(used & (titles == ""))).size:
        raise UserError(f"column {unnamed[0] + 1} has no name; name it, or remove it if it numbers the rows")
    notes = [f"lines skipped above the node table's header: {header}"] if header else []

    ids = without_points(body.cells[:, id_column])
    body.refuse(ids, ids == "", "the node has no id")
    firsts: dict[str, int] = {}
    for row, name in enumerate(ids):
        first = firsts.setdefault(name, row)
        if first != row and (body.cells[first] != body.cells[row]).any():
            raise UserError(f"{body.place(row)}: node {name!r} has other values in {body.place(first)}")
    if len(firsts) < len(ids):
        notes.append(f"repeated node rows merged: {len(ids) - len(firsts):,}")
    rows = np.array(list(firsts.values()), int)
    rows = rows[numbering(ids[rows])]
    body = body[rows]

    columns = [int(column) for column in np.flatnonzero(used) if column not in (id_column, label_column)]
    if columns:  # said aloud, since a class column under another name would leak into the features
        shown = ", ".join(titles[columns[:5]]) + ", ..." * (len(columns) > 5)
        notes.append(f"columns read as features: {len(columns):,} ({shown})")
    features = body.numbers(columns, titles[columns]) if columns else None
    labels = None if label_column is None else _labels(body, body.cells[:, label_column])
    return Nodes(ids[rows], features, labels, notes)


def _labels(body: Table, cells: np.ndarray) -> np.ndarray:
    """Numbers if every label is one, or else names."""
    values = each(number, cells, float)
    missing = each(lambda text: text.lower() in MISSING, cells)
    if (~np.isnan(values) | missing | (cells == "")).all():
        return values
    body.refuse(cells, missing, "the label {!r} may be a class or a missing value; rename it or leave it empty")
    return cells.astype(str)
