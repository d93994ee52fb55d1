"""What every trained model offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from graphs.edits import Edits
from graphs.graph import Graph


class Changes(NamedTuple):
    """New outputs under some consecutive edit sets. A node that is not listed keeps its clean output."""

    span: slice  # of the batch
    sets: Tensor  # counted from the start of the span
    nodes: Tensor
    outputs: Tensor


class Network(ABC):
    """A frozen model on its clean graph. Outputs are logits or embeddings."""

    graph: Graph
    device: torch.device
    clean: Tensor  # [nodes, outputs]

    @abstractmethod
    def at_target(self, edits: Edits) -> Tensor:
        """The target's output under each edit set."""

    @abstractmethod
    def plain(self, graph: Graph) -> Tensor:
        """Every output on `graph`, by the textbook computation. It is there to check the others."""

    def changes(self, edits: Edits) -> Iterator[Changes]:
        """Every output that the edit sets can change."""
        nodes = torch.arange(self.graph.num_nodes, device=self.device)
        for row, edit in enumerate(edits):
            outputs = self.plain(self.graph.edited(edit))
            yield Changes(slice(row, row + 1), torch.zeros_like(nodes), nodes, outputs)

    def spans(self, costs: np.ndarray) -> Iterator[slice]:
        """Cut a batch into runs that fit a CPU's cache or fill a GPU, given each set's count of floats."""
        capacity = 2**27 if self.device.type == "cuda" else 2**20
        filled = (np.cumsum(costs) - costs) // capacity
        cuts = [0, *(np.flatnonzero(np.diff(filled)) + 1).tolist(), len(costs)]
        return map(slice, cuts[:-1], cuts[1:])
