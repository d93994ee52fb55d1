"""A graph with its split for one task."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from benchmark.suites.suite import DatasetEntry
from graphs.catalogue import DATASETS
from graphs.datasets import load_dataset
from graphs.errors import UserError
from graphs.graph import UNLABELLED, Graph
from graphs.hashing import digest, digest_arrays
from victims.tasks.task import Parts


@dataclass(frozen=True, eq=False)
class Arena:
    graph: Graph
    parts: Parts

    def __reduce__(self) -> tuple[Any, ...]:
        return Arena, (self.graph, self.parts)

    @cached_property
    def digest(self) -> str:
        pools = {name: nodes for name, nodes in vars(self.parts).items() if name != "split"}
        return digest(self.graph.digest, self.parts.split.digest, digest_arrays(pools))

    @cached_property
    def unlabelled(self) -> Graph:
        return replace(self.graph, labels=None)

    @cached_property
    def partly_labelled(self) -> Graph:
        return self.graph.with_labels_of(self.parts.labelled)

    def without(self, absent: np.ndarray) -> "Arena":
        """The arena of the graph without these nodes."""
        kept = np.setdiff1d(np.arange(self.graph.num_nodes), absent)
        # Spelling out an identity matrix keeps the width of the inputs, so a model fits both graphs.
        graph = replace(self.graph, features=self.graph.inputs, node_ids=None).subgraph(kept)
        pools = (self.parts.validation_targets, self.parts.test_targets, self.parts.labelled)
        return Arena(graph, Parts(self.parts.split.within(kept), *(np.flatnonzero(np.isin(kept, p)) for p in pools)))


def load_entry(entry: DatasetEntry, folder: Path) -> tuple[str, Graph]:
    """A dataset's name and graph."""
    if entry.path is None and entry.data is None:
        if entry.nodes:
            raise UserError(f"dataset {entry.name}: nodes needs a path to the edges")
        if Path(entry.name).suffix:
            raise UserError(f"dataset {entry.name}: name a graph of your own as {{name: mine, path: {entry.name}}}")
        return entry.name.lower(), load_dataset(entry.name.lower())
    from graphs.own import from_pyg, read_graph

    if entry.name.lower() in DATASETS:
        raise UserError(f"dataset {entry.name}: that name is taken by a built-in dataset; choose another for yours")
    if entry.data is not None:
        if entry.path or entry.nodes:
            raise UserError(f"dataset {entry.name}: give data or a path, not both")
        return entry.name, entry.data if isinstance(entry.data, Graph) else from_pyg(entry.data)
    edges, nodes = (folder / Path(path).expanduser() if path else None for path in (entry.path, entry.nodes))
    return entry.name, read_graph(edges or folder, nodes)


def find_targets(graph: Graph, names: list[str], labelled: bool) -> tuple[int, ...]:
    """The nodes that the user calls `names`."""
    if graph.node_ids is None:
        known = {name: int(name) for name in names if name.isdecimal() and int(name) < graph.num_nodes}
    else:
        known = {str(graph.node_ids[node]): int(node) for node in np.flatnonzero(np.isin(graph.node_ids, names))}
    for name in names:
        if name not in known:
            ids = f": its nodes are 0 to {graph.num_nodes - 1}" if graph.node_ids is None else ""
            raise UserError(f"target {name} is not in the graph{ids}")
        if labelled and graph.labels is not None and graph.labels[known[name]] == UNLABELLED:
            raise UserError(f"target {name} has no label, so it cannot be misclassified")
    return tuple(sorted(set(known.values())))
