"""Batched questions about a graph's structure, on any device."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from graphs.edits import PAD, Edits
from graphs.graph import Graph

_EMPTY, _CROWDED = -1, -2


class Neighbourhoods(NamedTuple):
    """The closed neighbourhoods of some nodes, one after another."""

    owners: Tensor  # for each member, the place of the node that it belongs to
    members: Tensor
    starts: Tensor


class Flips(NamedTuple):
    """The edges of a batch of edit sets. Column 0 is the target, the others are its partners."""

    ends: Tensor  # [sets, 1 + partners]; padding repeats the target
    signs: Tensor  # +1 for an added edge and -1 for a removed one; 0 for the target and for padding
    degrees: Tensor  # after the flips, with the self-loop; padding keeps the clean value


class Topology:
    """A + I, with neighbourhoods and constant-time tests for an edge."""

    def __init__(self, graph: Graph, device: torch.device) -> None:
        looped = graph.looped()
        self.size, self.device = graph.num_nodes, device
        self.starts = torch.tensor(looped.indptr, device=device, dtype=torch.int32)
        self.columns = torch.tensor(looped.indices, device=device, dtype=torch.int32)
        self.degrees = self.starts.diff()

        # Each row is laid into one table at a random offset, and a slot names the row that owns it. As row
        # and slot fix the column, that settles a test; only slots that rows share need a binary search.
        self._mask = min(2 ** (4 * looped.nnz).bit_length(), 2**29) - 1
        offsets = np.random.default_rng(0).integers(self._mask, size=self.size, dtype=np.int32)
        rows = np.arange(self.size, dtype=np.int32).repeat(graph.degrees + 1)
        slots = (offsets[rows] + looped.indices) & self._mask
        table = np.full(self._mask + 1, _EMPTY, dtype=np.int32)
        table[slots] = rows
        table[slots[table[slots] != rows]] = _CROWDED
        crowded = table[slots] == _CROWDED
        keys = np.append(rows[crowded].astype(np.int64) * self.size + looped.indices[crowded], self.size**2)
        self._offsets, self._table, self._keys = (torch.from_numpy(a).to(device) for a in (offsets, table, keys))

    def linked(self, nodes: Tensor, others: Tensor) -> Tensor:
        """Whether `nodes[i]` is `others[i, j]` or adjacent to it."""
        slots = (self._offsets.index_select(0, nodes)[:, None] + others).bitwise_and_(self._mask)
        owners = take(self._table, slots)
        linked = owners == nodes[:, None]
        rows, columns = (owners == _CROWDED).nonzero(as_tuple=True)
        keys = nodes[rows].long() * self.size + others[rows, columns]
        linked[rows, columns] = self._keys[torch.searchsorted(self._keys, keys)] == keys
        return linked

    def around(self, nodes: Tensor) -> Neighbourhoods:
        counts = self.degrees.index_select(0, nodes)
        starts = counts.cumsum(0, dtype=torch.int32) - counts
        owners = torch.repeat_interleave(counts)
        places = (self.starts.index_select(0, nodes) - starts).index_select(0, owners)
        places += torch.arange(len(owners), device=self.device, dtype=torch.int32)
        return Neighbourhoods(owners, self.columns.index_select(0, places), starts)

    def flips(self, edits: Edits) -> Flips:
        used = edits.partners != PAD
        targets = edits.targets[:, None]
        ends = np.hstack([targets, np.where(used, edits.partners, targets)], dtype=np.int32)
        nodes = torch.from_numpy(ends).to(self.device)
        signs = (1.0 - 2.0 * self.linked(nodes[:, 0], nodes)) * (nodes != nodes[:, :1])
        degrees = take(self.degrees, nodes) + signs
        degrees[:, 0] += signs.sum(1)
        return Flips(nodes, signs, degrees)


def take(values: Tensor, places: Tensor) -> Tensor:
    """`values[places]` for a vector, four times as fast on a CPU."""
    return values.index_select(0, places.reshape(-1)).view(places.shape)
