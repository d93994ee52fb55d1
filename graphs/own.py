"""A graph of the user's own, from files or from PyG."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from graphs.edge_table import read_links
from graphs.errors import UserError
from graphs.graph import Graph
from graphs.node_table import read_nodes
from graphs.normalise import normalise
from graphs.npz import read_npz
from graphs.table import read_table

if TYPE_CHECKING:
    from torch_geometric.data import Data

UNUSED_ATTRIBUTES = ("edge_attr", "train_mask", "val_mask", "test_mask")


def read_graph(path: Path, nodes: Path | None = None) -> Graph:
    """The graph in a CSR `.npz` file, or in an edge list and an optional table of `nodes`."""
    if path.suffix.lower() == ".npz":
        with _naming(path):
            if nodes is not None:
                raise UserError("an .npz file holds its own labels and features, so it takes no node table")
            return read_npz(path)
    if nodes is None:
        with _naming(path):
            links = read_links(read_table(path), None)
            graph = normalise(links.matrix, node_ids=links.ids)
        return replace(graph, notes=(*links.notes, *graph.notes))
    with _naming(nodes):
        known = read_nodes(read_table(nodes))
    with _naming(path):
        links = read_links(read_table(path), known.ids)
    with _naming(f"{path} with {nodes}"):
        graph = normalise(links.matrix, known.features, known.labels, known.ids)
    return replace(graph, notes=(*known.notes, *links.notes, *graph.notes))


def from_pyg(data: "Data") -> Graph:
    """The graph of `edge_index`, with `x`, `y`, `edge_weight` and `node_ids` where `data` has them."""
    from torch_geometric.data import Data

    if not isinstance(data, Data):
        raise UserError(f"expected one PyG Data, such as dataset[0], not {type(data).__name__}")
    with _naming("PyG Data"):
        ends = _array(data.edge_index)
        if ends is None or ends.ndim != 2 or len(ends) != 2 or ends.dtype.kind not in "iu":
            raise UserError("edge_index must be integers of shape [2, links]")
        features, labels = _array(data.x), _array(data.y)
        ids = np.asarray(data.node_ids).astype(str) if "node_ids" in data else None
        sizes = [part.shape[0] for part in (features, ids) if part is not None and part.ndim]
        sizes.append(max(int(ends.max(initial=0)) + 1, 0 if labels is None or not labels.ndim else len(labels)))
        count = data.num_nodes if "num_nodes" in data else sizes[0]
        if (bad := np.flatnonzero(((ends < 0) | (ends >= count)).any(0))).size:
            raise UserError(f"edge {bad[0]} joins {ends[:, bad[0]].tolist()}, but the nodes are 0 to {count - 1}")
        weights = np.ones(ends.shape[1]) if data.edge_weight is None else _array(data.edge_weight).ravel()
        if len(weights) != ends.shape[1]:
            raise UserError(f"edge_weight has {len(weights):,} values for {ends.shape[1]:,} links")
        graph = normalise(sp.coo_array((weights, tuple(ends)), shape=(count, count)), features, labels, ids)
    return replace(graph, notes=(*graph.notes, *(f"{key} ignored" for key in UNUSED_ATTRIBUTES if key in data)))


def _array(value: Any) -> Any:
    """A tensor of any device, precision and layout, as NumPy or SciPy holds it."""
    import torch

    if not isinstance(value, torch.Tensor):
        return value if value is None or sp.issparse(value) else np.asarray(value)
    tensor = value.detach().cpu()
    tensor = tensor.float() if tensor.is_floating_point() else tensor
    if tensor.layout == torch.strided:
        return tensor.numpy()
    tensor = tensor.to_sparse_coo().coalesce()
    return sp.coo_array((tensor.values().numpy(), tuple(tensor.indices().numpy())), shape=tuple(tensor.shape))


@contextmanager
def _naming(source: Path | str) -> Iterator[None]:
    """Begin any complaint with the source that it is about."""
    try:
        yield
    except (UserError, OSError) as error:
        raise UserError(f"{source}: {getattr(error, 'strerror', None) or error}") from error
