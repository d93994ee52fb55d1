"""Two ways to run a module under edits: on the whole graph, or on receptive fields of a given depth."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from graphs.edits import PAD, Edits
from graphs.graph import Graph
from victims.modules.fields import EditedGraphs, union
from victims.modules.model import Model, edges_of
from victims.networks.network import Changes, Network


class WholeGraph(Network):
    """One pass for each edit set, which is right for every model."""

    @torch.no_grad()
    def __init__(self, model: Model, graph: Graph, device: torch.device) -> None:
        self.model, self.graph, self.device = model.to(device).eval(), graph, device
        self.rows = model.project(model.inputs(graph.inputs, device))
        self.edge_index = edges_of(graph, device)
        self.clean = model.propagate(self.rows, self.edge_index)

    @torch.no_grad()
    def plain(self, graph: Graph) -> Tensor:
        return self.model(self.model.inputs(graph.inputs, self.device), edges_of(graph, self.device))

    def at_target(self, edits: Edits) -> Tensor:
        outputs = self.clean[edits.targets]
        for row in np.flatnonzero(edits.sizes):
            outputs[row] = self.everywhere(edits[row])[edits.targets[row]]
        return outputs

    def changes(self, edits: Edits) -> Iterator[Changes]:
        nodes = torch.arange(self.graph.num_nodes, device=self.device)
        for row, edit in enumerate(edits):
            yield Changes(slice(row, row + 1), torch.zeros_like(nodes), nodes, self.everywhere(edit))

    @torch.no_grad()
    def everywhere(self, edit: Edits) -> Tensor:
        """Every output under one edit set."""
        rows = self.rows
        if (edit.features != PAD).any():
            rows = rows.index_put((torch.tensor(edit.targets, device=self.device),), self.target_rows(edit))
        edge_index = np.stack(EditedGraphs(self.graph, edit).senders(np.arange(self.graph.num_nodes))[::-1])
        return self.model.propagate(rows, torch.from_numpy(edge_index).to(self.device))

    def target_rows(self, edits: Edits) -> Tensor:
        """Each target's projected row after its feature flips."""
        features = self.graph.inputs[edits.targets].toarray()
        sets, places = (edits.features != PAD).nonzero()
        flipped = sets, edits.features[sets, places]
        features[flipped] = 1 - features[flipped]
        return self.model.project(torch.from_numpy(features).to(self.device))


class Local(Network):
    """One pass for many edit sets, which is right for a model that sees no further than `depth`."""

    def __init__(self, whole: WholeGraph, depth: int) -> None:
        self.whole, self.depth = whole, depth
        self.graph, self.device, self.clean = whole.graph, whole.device, whole.clean
        # _edges[h][v] bounds the edges into the nodes within h - 1 hops of v.
        looped = self.graph.looped()
        self._edges = [np.ones(self.graph.num_nodes)]
        for _ in range(2 * depth):
            self._edges.append((looped @ self._edges[-1]).clip(max=looped.nnz))

    def plain(self, graph: Graph) -> Tensor:
        return self.whole.plain(graph)

    def at_target(self, edits: Edits) -> Tensor:
        outputs = self.clean[edits.targets]
        moved = np.flatnonzero(edits.sizes if self.depth else (edits.features != PAD).sum(1))
        if len(moved):
            outputs[moved] = self.recomputed(edits[moved])
        return outputs

    def recomputed(self, edits: Edits) -> Tensor:
        """The targets' outputs from their fields, even where no edit could move them."""
        outputs = []
        for span in self._spans(edits, self.depth, max(self.depth - 1, 0)):
            graphs = EditedGraphs(self.graph, edits[span])
            outputs.append(self._outputs(edits[span], graphs, graphs.targets))
        return torch.cat(outputs)

    def changes(self, edits: Edits) -> Iterator[Changes]:
        hops = max(2 * self.depth - 1, 0)
        for span in self._spans(edits, 2 * self.depth if edits.features.size else hops, hops):
            graphs = EditedGraphs(self.graph, edits[span])
            # An edge moves the outputs whose fields hold an end of it; a feature reaches one hop further.
            moved = graphs.targets[(edits.features[span] != PAD).any(1)]
            if self.depth:
                moved = graphs.within(union(graphs.within(moved, 1), graphs.ends), self.depth - 1)
            sets, nodes = (torch.from_numpy(part).to(self.device) for part in np.divmod(moved, graphs.size))
            yield Changes(span, sets, nodes, self._outputs(edits[span], graphs, moved))

    @torch.no_grad()
    def _outputs(self, edits: Edits, graphs: EditedGraphs, keys: np.ndarray) -> Tensor:
        fields = graphs.fields(keys, self.depth)
        nodes, edge_index, wanted, targets = (torch.from_numpy(part).to(self.device) for part in fields)
        rows = self.whole.rows.index_select(0, nodes)
        if edits.features.size:
            rows[targets] = self.whole.target_rows(edits)
        return self.whole.model.propagate(rows, edge_index).index_select(0, wanted)

    def _spans(self, edits: Edits, target_hops: int, partner_hops: int) -> Iterator[slice]:
        around_partners = (self._edges[partner_hops][edits.partners] * (edits.partners != PAD)).sum(1)
        edges = (self._edges[target_hops][edits.targets] + around_partners).clip(max=2 * self.graph.num_edges + 1)
        floats = edges * max(self.whole.rows.shape[1], self.clean.shape[1], 256)
        floats += self.graph.inputs.shape[1] * bool(edits.features.size)
        # A call into PyG costs about a millisecond, so on a CPU it pays to overflow the cache.
        return self.spans(floats if self.device.type == "cuda" else floats / 8)
