"""From links, features and labels as a source gives them to a checked `Graph`."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from graphs.errors import UserError
from graphs.graph import UNLABELLED, Graph

LIMITS = {
    "nodes": 5_000_000,
    "links": 50_000_000,
    "features": 5_000_000,
    "bytes": 1_000_000_000,  # of a file, unpacked
    "cells": 50_000_000,  # of a table
}


def check_size(**counts: int) -> None:
    """Refuse what would take too much memory, before it does."""
    for what, count in counts.items():
        if count > LIMITS[what]:
            raise UserError(f"{count:,} {what} are more than the limit of {LIMITS[what]:,}")


def normalise(
    links: sp.coo_array, features: Any = None, labels: Any = None, node_ids: np.ndarray | None = None
) -> Graph:
    """The graph of `links`, which may be directed, weighted, repeated or loops. Its notes say what changed.

    `features` is a dense or sparse matrix. `labels` are names or whole numbers; an empty name, NaN or a
    negative number leaves a node unlabelled.
    """
    nodes = links.shape[0]
    check_size(nodes=nodes, links=links.nnz)
    names = range(nodes) if node_ids is None else node_ids
    if len(names) != nodes or (node_ids is not None and len(np.unique(node_ids)) != nodes):
        raise UserError(f"the node ids must be {nodes:,} different names, one for each node")
    notes: list[str] = []
    adjacency = _adjacency(links, names, notes)
    features = None if features is None else _features(features, names)
    labels = None if labels is None else _labels(np.asarray(labels), names, notes)
    if node_ids is not None and np.array_equal(node_ids, np.arange(nodes).astype(str)):
        node_ids = None
    elif node_ids is not None:
        node_ids = np.array(node_ids.tolist())  # the narrowest text type, since the digest covers it
    return Graph(adjacency, features, labels, node_ids, tuple(notes))


def _adjacency(links: sp.coo_array, names: Any, notes: list[str]) -> sp.csr_array:
    weights = links.data
    if (bad := np.flatnonzero(~np.isfinite(weights) | (weights < 0))).size:
        raise UserError(
            f"the link from node {names[links.row[bad[0]]]} to node {names[links.col[bad[0]]]} has weight "
            f"{weights[bad[0]]}; weights must be finite and not negative"
        )
    kept = (weights != 0) & (links.row != links.col)
    directed = sp.csr_array((kept[kept], (links.row[kept], links.col[kept])), shape=links.shape)
    adjacency = directed + directed.T
    if not adjacency.nnz:
        raise UserError("the graph has no edges between different nodes")
    changes = {
        "links of weight 0 dropped": (weights == 0).sum(),
        "self-loops dropped": ((weights != 0) & ~kept).sum(),
        "repeated links merged": kept.sum() - directed.nnz,
        "weights set to 1": (weights[kept] != 1).sum(),
        "one-way links made undirected": adjacency.nnz - directed.nnz,
    }
    notes += [f"{change}: {count:,}" for change, count in changes.items() if count]
    if (isolated := np.flatnonzero(np.diff(adjacency.indptr) == 0)).size:
        notes.append(f"nodes without an edge: {len(isolated):,} (such as {names[isolated[-1]]})")
    return adjacency


def _features(source: Any, names: Any) -> sp.csr_array | None:
    if source.ndim != 2 or source.shape[0] != len(names):
        raise UserError(f"the features have shape {source.shape}, not a row for each of {len(names):,} nodes")
    if source.dtype.kind not in "biuf":
        raise UserError(f"the features must be numbers, not {source.dtype}")
    check_size(features=source.shape[1])
    with np.errstate(over="ignore"):  # what overflows is reported next
        features = sp.coo_array(source.astype(np.float32, copy=False))
    if (bad := np.flatnonzero(~np.isfinite(features.data))).size:
        raise UserError(
            f"feature {features.col[bad[0]]} of node {names[features.row[bad[0]]]} is "
            f"{features.data[bad[0]]}; features must be finite as 32-bit floats"
        )
    return features.tocsr() if features.shape[1] else None


def _labels(given: np.ndarray, names: Any, notes: list[str]) -> np.ndarray | None:
    """Classes from 0, in the sorted order of the given labels."""
    if given.shape not in {(len(names),), (len(names), 1)}:
        raise UserError(f"the labels have shape {given.shape}, not a class for each of {len(names):,} nodes")
    given = given.reshape(-1)
    if given.dtype.kind in "SU":
        given = given.astype(str)
        known = given != ""
    elif given.dtype.kind not in "biuf":
        raise UserError(f"the labels must be names or whole numbers, not {given.dtype}")
    else:
        known = given >= 0
        if set(np.unique(given)) == {-1, 1}:
            raise UserError("the labels are -1 and 1, but -1 means unlabelled; number two classes 0 and 1")
        if (bad := np.flatnonzero(known & (np.isinf(given) | (given != np.floor(given))))).size:
            raise UserError(f"the label of node {names[bad[0]]} is {given[bad[0]]}; labels are names or whole numbers")
        given = np.where(known, given, UNLABELLED).astype(np.int64)
    if not known.all():
        notes.append(f"nodes without a label: {(~known).sum():,}")
    labels = np.full(len(names), UNLABELLED)
    classes, labels[known] = np.unique(given[known], return_inverse=True)
    if classes.tolist() != list(range(len(classes))):
        shown = ", ".join(f"{number} = {name}" for number, name in enumerate(classes[:20]))
        notes.append(f"classes numbered in sorted order: {shown}{', ...' * (len(classes) > 20)}")
    return labels if known.any() else None
