"""Retrieval: delete the target's edges so that it falls in the ranking for its own frozen query."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from cachetools import LRUCache
from torch import Tensor
from torch.nn.functional import normalize

from graphs.edits import PAD, Edits
from graphs.graph import Graph
from graphs.splits import stratified_split
from victims.networks.network import Network
from victims.tasks.task import Judge, Parts, Task

Radius = Literal["1hop", "2hop", "blend"]

# As CLEAVE's README gives them. Its published Amazon scores use `blend`, and so do our built-in suites.
RADII: dict[str, Radius] = dict.fromkeys(
    ("pubmed", "dblp", "amazon_computers", "coauthor_cs", "coauthor_physics"), "1hop"
)
DEFAULT_RADIUS: Radius = "2hop"

# Nodes with the same neighbourhood have the same embedding but for rounding, which must not decide their order.
TIE = 1e-6


class Ranker(Judge):
    def __init__(self, network: Network, radius: str) -> None:
        super().__init__(network)
        self.radius, self.corpus = radius, normalize(network.clean)
        self._clean: LRUCache[int, tuple[Tensor, Tensor]] = LRUCache(max(1, 2**26 // len(self.corpus)))

    def query(self, target: int) -> Tensor:
        """The target's query as a unit vector, from the clean embeddings."""
        return self._frozen(target)[0]

    def similarities(self, target: int) -> Tensor:
        """Every node's clean cosine to the target's query."""
        return self._frozen(target)[1]

    def edited_similarities(self, edits: Edits) -> Tensor:
        """Every node's cosine to the frozen query under each edit set: [sets, nodes]."""
        targets, which = np.unique(edits.targets, return_inverse=True)
        places = torch.tensor(which, device=self.network.device)
        queries, clean = (torch.stack(part) for part in zip(*map(self._frozen, targets.tolist()), strict=True))
        similarities = clean[places]
        for span, sets, nodes, outputs in self.network.changes(edits):
            own, asked = places[span].unique(return_inverse=True)
            products = (outputs @ queries[own].T).gather(1, asked[sets, None])[:, 0]
            similarities[span][sets, nodes] = products / outputs.norm(dim=1).clamp(min=1e-12)
        return similarities

    def answers(self, edits: Edits) -> np.ndarray:
        spans = self.network.spans(np.full(len(edits), len(self.corpus)))
        return np.concatenate([ranks(self.edited_similarities(edits[span]), edits.targets[span]) for span in spans])

    def clean_answers(self, targets: np.ndarray) -> np.ndarray:
        return np.array([ranks(self.similarities(t)[None], np.array([t]))[0] for t in targets.tolist()], dtype=int)

    def loss(self, edits: Edits) -> np.ndarray:
        return -self.answers(edits).astype(float)

    def estimate(self, edits: Edits) -> np.ndarray:
        """The target's own cosine, which leaves out how the others move."""
        targets, which = np.unique(edits.targets, return_inverse=True)
        queries = torch.stack([self.query(target) for target in targets.tolist()])[which]
        return (normalize(self.network.at_target(edits)) * queries).sum(1).cpu().numpy()

    def ladder(self, target: int) -> Callable[[Edits], np.ndarray]:
        """Estimates the target's rank as if no other node moved. Unlike cosines, ranks compare between networks.

        The estimate is continuous, so it also orders edit sets that are too weak to change the rank.
        """
        rivals = np.delete(self.similarities(target).cpu().numpy(), target)
        rungs = np.sort(np.r_[0.0, (1 - rivals).clip(min=0)]).astype(float)
        places = np.arange(len(rungs), dtype=float)
        return lambda edits: np.interp(1 - self.estimate(edits), rungs, places)

    def _frozen(self, target: int) -> tuple[Tensor, Tensor]:
        if target not in self._clean:
            query = centroid(self.network.clean, self.network.graph, target, self.radius)
            self._clean[target] = query, self.corpus @ query
        return self._clean[target]


@dataclass(frozen=True)
class Retrieval(Task):
    name = "retrieval"
    perturb = "structure"

    query: Radius = DEFAULT_RADIUS

    def judge(self, network: Network) -> Ranker:
        return Ranker(network, self.query)

    def declines(self, graph: Graph) -> str | None:
        return None if graph.num_edges else "retrieval attacks delete edges, and this graph has none"

    def parts(self, graph: Graph, seed: int) -> Parts:
        eligible = np.flatnonzero(graph.degrees > graph.degrees.mean())
        # Torch's permutation, because with seed 42 it gives CLEAVE's published targets.
        eligible = eligible[torch.randperm(len(eligible), generator=torch.Generator().manual_seed(seed)).numpy()]
        tested, validated = len(eligible) // 10, len(eligible) * 4 // 10
        test, validation = np.sort(eligible[:tested]), np.sort(eligible[tested : tested + validated])
        split = stratified_split(np.zeros(graph.num_nodes, int), train=0.6, validation=0.2, seed=seed)
        return Parts(split, validation, test, labelled=validation)

    def partners(self, graph: Graph, target: int) -> np.ndarray:
        return graph.neighbours(target)

    def loss(self, answers: np.ndarray, clean: np.ndarray | None) -> np.ndarray:
        return -answers.astype(float)

    def clean_score(self, judge: Judge, graph: Graph, parts: Parts) -> float:
        """The mean reciprocal rank of the test targets."""
        found = judge.clean_answers(parts.test_targets)
        return float(np.mean(1 / (1 + found))) if len(found) else np.nan

    def columns(self, graph: Graph, targets: np.ndarray, before: np.ndarray, after: np.ndarray) -> dict[str, Any]:
        return {
            "success": after > before,
            "rank_before": before,
            "rank_after": after,
            "position_change": after - before,
        }

    def violation(self, graph: Graph, edits: Edits, budgets: np.ndarray) -> str | None:
        if fault := super().violation(graph, edits, budgets):
            return fault
        used = edits.partners != PAD
        targets, partners = edits.targets[used.nonzero()[0]], edits.partners[used]
        for place in np.flatnonzero(graph.adjacency[targets, partners] == 0)[:1] if used.any() else ():
            return f"adds the edge {targets[place]}-{partners[place]}, but retrieval permits only deletions"
        return None


def centroid(embeddings: Tensor, graph: Graph, target: int, radius: str) -> Tensor:
    """The unit query for `target`: the mean embedding around it, or its own where that is undefined."""
    around = graph.neighbours(target)
    if radius == "2hop":
        around = np.setdiff1d(np.concatenate([around, graph.adjacency[around].indices]), target)
    query = embeddings.index_select(0, torch.from_numpy(around).to(embeddings.device)).mean(0)
    if radius == "blend":
        query = (query + embeddings[target]) / 2
    return normalize(query if 1e-8 <= query.norm() < torch.inf else embeddings[target], dim=0)


def ranks(similarities: Tensor, targets: np.ndarray, tie: float = TIE) -> np.ndarray:
    """Each target's rank from 0 in its row of `similarities`. Ties go to the lower id."""
    own = torch.tensor(targets, device=similarities.device)[:, None]
    lead = similarities - similarities.gather(1, own)
    earlier = torch.arange(similarities.shape[1], device=own.device) < own
    return ((lead > tie) | ((lead >= -tie) & earlier)).sum(1).cpu().numpy()
