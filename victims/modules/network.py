"""A module as a network: scored on receptive fields if the probe allows it, and on the whole graph if not."""

from collections.abc import Iterator
from functools import cached_property

import torch
from torch import Tensor

from graphs.edits import Edits
from graphs.graph import Graph
from victims.modules.model import Model, finite
from victims.modules.probe import depth_of
from victims.modules.scorers import Local, WholeGraph
from victims.networks.network import Changes, Network

_EDITED = "on an edited graph; does it divide by the degree of a node that has lost all its edges?"


class ModuleNetwork(Network):
    def __init__(self, model: Model, graph: Graph, device: torch.device) -> None:
        self.graph, self.device, self.whole = graph, device, WholeGraph(model, graph, device)
        self.clean = finite(self.whole.clean, "on the clean graph")

    @cached_property
    def depth(self) -> int | None:
        """How many hops of incoming edges decide an output; None if it is not local. Probed on first use."""
        return depth_of(self.whole)

    @cached_property
    def _scorer(self) -> Network:
        return self.whole if self.depth is None else Local(self.whole, self.depth)

    def plain(self, graph: Graph) -> Tensor:
        return self.whole.plain(graph)

    def at_target(self, edits: Edits) -> Tensor:
        return finite(self._scorer.at_target(edits), _EDITED)

    def changes(self, edits: Edits) -> Iterator[Changes]:
        for changes in self._scorer.changes(edits):
            finite(changes.outputs, _EDITED)
            yield changes
