"""A table with a row for each link, with or without a header."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp

from graphs.errors import UserError
from graphs.node_ids import is_integer, numbering, without_points
from graphs.table import Table, each

SOURCE_NAMES = ("source", "sourceid", "src", "from", "fromid", "fromnodeid", "node1", "id1")
TARGET_NAMES = ("target", "targetid", "dst", "destination", "to", "toid", "tonodeid", "node2", "id2")
WEIGHT_NAMES = ("weight", "weights")
NAME_THE_COLUMNS = "head the columns source, target and, if there is one, weight"


@dataclass(frozen=True)
class Links:
    matrix: sp.coo_array
    ids: np.ndarray  # of its rows and columns
    notes: list[str]


def read_links(table: Table, ids: np.ndarray | None) -> Links:
    """The links among the nodes `ids`, or if that is None, among all the nodes that they mention."""
    if table.cells.shape[1] < 2:
        raise UserError("an edge list needs two columns, separated by commas, semicolons, tabs or spaces")
    header = table.header_with(SOURCE_NAMES, TARGET_NAMES)
    if header is None:
        start, columns = _unnamed_layout(table, ids)
    else:
        found = (table.column(header, names) for names in (SOURCE_NAMES, TARGET_NAMES, WEIGHT_NAMES))
        start, columns = header + 1, [column for column in found if column is not None]
    above, body = table[:start], table[start:]
    ends = without_points(body.cells[:, columns[:2]])
    body.refuse(ends, ends == "", "the link lacks one of its two nodes")
    if ids is None:
        ids = np.array(sorted(set(ends.ravel())), object)  # whatever the order of the rows
        ids = ids[numbering(ids)]
    positions = pd.Index(ids, dtype=object).get_indexer(pd.Index(ends.ravel(), dtype=object)).reshape(-1, 2)
    body.refuse(ends, positions < 0, "node {!r} is not in the node table")

    notes = []
    titles = above[:-1] if header is not None or table.is_parquet else above
    if len(titles.cells):
        skipped = titles.cells[:, columns[:2]]
        problem = "{!r} is a node, but its line does not fit the links below; " + NAME_THE_COLUMNS
        titles.refuse(skipped, each(set(ids).__contains__, skipped), problem)
        notes.append(f"lines skipped above the links: {len(skipped)}")
    if header is not None:
        body.refuse(ends, (ends == table.cells[header, columns[:2]]).all(1, keepdims=True), "a second header")
        if ignored := [title for title in np.delete(table.cells[header], columns) if title]:
            notes.append(f"edge list columns ignored: {', '.join(ignored)}")
    elif columns[2:]:
        notes.append("edge list columns read as source, target, weight")
    weights = body.numbers(columns[2:], ["weight"])[:, 0] if columns[2:] else np.ones(len(ends))
    return Links(sp.coo_array((weights, tuple(positions.T)), shape=(len(ids), len(ids))), ids, notes)


def _unnamed_layout(table: Table, ids: np.ndarray | None) -> tuple[int, list[int]]:
    """The first row of links and their columns, where no header has the usual names."""
    first = int((table.cells[:, 1] != "").argmax())  # titles fill only one cell
    pair, below = table.cells[first, :2], table.cells[first + 1 :, :2]
    known = set(below.ravel() if ids is None else ids)
    width = int(np.flatnonzero((table.cells[first:] != "").any(0))[-1]) + 1
    is_link = not table.is_parquet and (all(map(is_integer, pair)) or not known.isdisjoint(pair))
    is_header = table.is_parquet or (all(map(is_integer, known)) and not any(map(is_integer, pair)))
    if is_link and width <= 3:
        return first, list(range(width))
    if is_header and all(pair) and table.names(first)[2:width] in ([], ["weight"]):
        return first + 1, list(range(width))
    if is_link or is_header:
        raise UserError(f"cannot tell which of the {width} columns hold the nodes; {NAME_THE_COLUMNS}")
    raise UserError(
        f"{table.place(first)}: cannot tell whether {pair[0]!r}, {pair[1]!r} is a header or a link; " + NAME_THE_COLUMNS
    )
