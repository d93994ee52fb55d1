"""Attacked graphs, for use in other programs."""

from typing import TYPE_CHECKING, Any

import numpy as np

from benchmark.results.folder import Folder
from benchmark.results.storage import Location
from graphs.edits import Edits
from graphs.errors import UserError

if TYPE_CHECKING:
    from torch_geometric.data import Data

_NEEDED = ("graph", "target", "edges_added", "edges_removed", "features_flipped")


def attacked_graph(folder: Location, row: Any) -> "Data":
    """The whole graph after the edits of one row of `load`, given as a Series, a mapping or a named tuple."""
    fields = row._asdict() if hasattr(row, "_asdict") else row
    if missing := [name for name in _NEEDED if name not in fields]:
        raise UserError(f"the row lacks {', '.join(missing)}; load it with every column")
    if not isinstance(fields["graph"], str):
        raise UserError("pass a single row, such as rows.iloc[0]")
    graph = Folder.open(folder).graph(fields["graph"])
    nodes = [fields["target"], *fields["edges_added"], *fields["edges_removed"]]
    if isinstance(fields["target"], str):  # loaded with ids=True
        nodes = [np.flatnonzero(graph.node_ids == name).item() for name in nodes]
    return graph.edited(Edits.at(nodes[0], nodes[1:], fields["features_flipped"])).to_pyg()
