"""The immutable graph."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from graphs.edits import Edits
from graphs.hashing import digest_arrays

if TYPE_CHECKING:
    from torch_geometric.data import Data

UNLABELLED = -1


@dataclass(frozen=True, eq=False)
class Graph:
    """An undirected, unweighted graph without self-loops, on the nodes 0 to N - 1."""

    adjacency: sp.csr_array  # symmetric, all ones
    features: sp.csr_array | None = None
    labels: np.ndarray | None = None  # classes from 0, or UNLABELLED
    node_ids: np.ndarray | None = None  # the user's own names for the nodes, as text
    notes: tuple[str, ...] = ()  # what loading changed, for the run to report

    def __post_init__(self) -> None:
        # One canonical form, so that equal content has an equal digest; read-only, as attacks share it.
        object.__setattr__(self, "adjacency", _canonical(self.adjacency))
        if self.features is not None:
            object.__setattr__(self, "features", _canonical(self.features))
        if self.labels is not None:
            object.__setattr__(self, "labels", _frozen(np.array(self.labels, dtype=np.int64)))

    def __reduce__(self) -> tuple[Any, ...]:
        # Cached properties stay behind when a graph travels to a worker.
        return Graph, (self.adjacency, self.features, self.labels, self.node_ids, self.notes)

    @property
    def num_nodes(self) -> int:
        return self.adjacency.shape[0]

    @property
    def num_edges(self) -> int:
        return self.adjacency.nnz // 2

    @property
    def num_classes(self) -> int:
        return 0 if self.labels is None else int(self.labels.max()) + 1

    @cached_property
    def degrees(self) -> np.ndarray:
        return _frozen(np.diff(self.adjacency.indptr).astype(np.int64))

    @cached_property
    def inputs(self) -> sp.csr_array:
        """What a model reads: the features, or the identity matrix where there are none."""
        return _canonical(sp.eye_array(self.num_nodes)) if self.features is None else self.features

    @cached_property
    def has_binary_features(self) -> bool:
        return self.features is not None and bool((self.features.data == 1).all())

    @cached_property
    def digest(self) -> str:
        """Identifies the edges, features, labels and node names."""
        return digest_arrays(self.to_arrays())

    def neighbours(self, node: int) -> np.ndarray:
        """In ascending order."""
        start, stop = self.adjacency.indptr[node : node + 2]
        return self.adjacency.indices[start:stop].astype(np.int64)

    def looped(self) -> sp.csr_array:
        """A + I."""
        return self.adjacency + sp.eye_array(self.num_nodes, dtype=np.float32, format="csr")

    def normalised(self) -> sp.csr_array:
        """The GCN's propagation matrix: A + I, divided on both sides by the root of its row sums."""
        matrix = self.looped()
        scale = ((self.degrees + 1) ** -0.5).astype(np.float32)
        matrix.data = scale.repeat(self.degrees + 1) * scale[matrix.indices]
        return matrix

    def edited(self, edits: Edits) -> "Graph":
        """The whole graph after one edit set."""
        target, partners, features = edits.single()
        ends = np.full_like(partners, target)
        adjacency = _flipped(self.adjacency, np.r_[ends, partners], np.r_[partners, ends])
        if not len(features):
            return replace(self, adjacency=adjacency)
        flipped = _flipped(self.features, np.full_like(features, target), features)
        return replace(self, adjacency=adjacency, features=flipped)

    def subgraph(self, nodes: np.ndarray) -> "Graph":
        """The graph induced by `nodes`, renumbered in their order."""
        return Graph(
            self.adjacency[nodes][:, nodes],
            None if self.features is None else self.features[nodes],
            None if self.labels is None else self.labels[nodes],
            None if self.node_ids is None else self.node_ids[nodes],
        )

    def with_labels_of(self, nodes: np.ndarray) -> "Graph":
        """The same graph with every other node unlabelled."""
        if self.labels is None or not len(nodes):
            return replace(self, labels=None)
        labels = np.full(self.num_nodes, UNLABELLED)
        labels[nodes] = self.labels[nodes]
        return replace(self, labels=labels)

    def to_pyg(self) -> "Data":
        """As PyG's `Data`, with dense features and both directions of each edge."""
        import torch
        from torch_geometric.data import Data

        return Data(
            x=torch.from_numpy(self.inputs.toarray()),
            edge_index=torch.from_numpy(np.stack(self.adjacency.nonzero()).astype(np.int64)),
            y=None if self.labels is None else torch.tensor(self.labels),
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The content in the CSR layout of Nettack's `.npz` files, with no Python objects."""
        arrays = {"labels": self.labels, "node_ids": self.node_ids}
        for prefix, matrix in (("adj", self.adjacency), ("attr", self.features)):
            if matrix is not None:
                for part in ("data", "indices", "indptr", "shape"):
                    arrays[f"{prefix}_{part}"] = np.asarray(getattr(matrix, part))
        return {name: array for name, array in arrays.items() if array is not None}

    @classmethod
    def from_arrays(cls, arrays: Any) -> "Graph":
        """The inverse of `to_arrays`, from a mapping such as an open `.npz` file."""

        def matrix(prefix: str) -> sp.csr_array | None:
            if f"{prefix}_data" not in arrays:
                return None
            parts = tuple(arrays[f"{prefix}_{part}"] for part in ("data", "indices", "indptr"))
            return sp.csr_array(parts, shape=tuple(arrays[f"{prefix}_shape"]))

        return cls(matrix("adj"), matrix("attr"), arrays.get("labels"), arrays.get("node_ids"))


def _frozen(array: np.ndarray) -> np.ndarray:
    array.setflags(write=False)
    return array


def _canonical(source: Any) -> sp.csr_array:
    """Sorted float32 CSR with 32-bit indices and no stored zeros. A frozen one is shared, not copied."""
    if (
        isinstance(source, sp.csr_array)
        and (source.dtype, source.indices.dtype) == (np.float32, np.int32)
        and not source.data.flags.writeable
    ):
        return source
    matrix = sp.csr_array(source, dtype=np.float32, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    matrix.indices, matrix.indptr = sp.safely_cast_index_arrays(matrix, np.int32)
    for array in (matrix.data, matrix.indices, matrix.indptr):
        _frozen(array)
    return matrix


def _flipped(matrix: sp.csr_array, rows: np.ndarray, columns: np.ndarray) -> sp.csr_array:
    flips = sp.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=matrix.shape)
    return abs(matrix - flips)
