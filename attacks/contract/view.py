"""What an attack may see. Anything beyond its access is absent, not hidden."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from graphs.edits import PAD, Edits
from graphs.errors import UserError
from graphs.graph import Graph
from graphs.splits import Split
from victims.recipe import Victim
from victims.tasks.task import Judge, Task

ACCESS = ("graph", "labels", "all_labels", "proxy", "queries", "weights")


class BrokenContract(UserError):
    """An attack overspent, made a forbidden edit or reached beyond its access."""


@dataclass(frozen=True, eq=False)
class Problem:
    """What is known before anything trains."""

    task: Task
    graph: Graph  # without labels
    split: Split
    test_targets: np.ndarray  # the pool that the targets come from
    victim_recipe: Victim | None = field(default=None, kw_only=True)  # only with the `weights` access


@dataclass(frozen=True, eq=False)
class Scene(Problem):
    """What all the targets of a cell share."""

    seed: int
    device: torch.device
    models: Mapping[str, Any]  # the attack's `needs`, trained and loaded
    granted: Mapping[str, Any]  # by kind of access

    @property
    def labels(self) -> np.ndarray:
        """The labels that the victim learnt from (in retrieval, the validation targets'); -1 for the others."""
        return self._with_access("labels")

    @property
    def all_labels(self) -> np.ndarray:
        return self._with_access("all_labels")

    @property
    def proxy(self) -> Judge:
        """A separately seeded copy of the victim."""
        return self._with_access("proxy")

    @property
    def victim(self) -> Judge:
        return self._with_access("weights")

    def _with_access(self, kind: str) -> Any:
        if kind not in self.granted:
            raise BrokenContract(f"the attack reaches for {kind!r}, which its access does not include")
        return self.granted[kind]


@dataclass(frozen=True, eq=False)
class View(Scene):
    """One target."""

    target: int
    budget: int
    rng: np.random.Generator
    prepared: Any  # what the attack's `prepare` returned
    own_label: int | None
    trace: list[float] = field(default_factory=list)  # a search may append each round's lowest loss

    @property
    def label(self) -> int:
        """The target's true class."""
        if self.own_label is None:
            raise BrokenContract("the attack reaches for 'labels', which its access does not include")
        return self.own_label

    @cached_property
    def partners(self) -> np.ndarray:
        """The nodes whose edge to the target may be flipped, in ascending order."""
        return self.task.partners(self.graph, self.target)

    @cached_property
    def features(self) -> np.ndarray:
        """The target's features that may be flipped."""
        return self.task.features(self.graph)

    @property
    def num_flips(self) -> int:
        return len(self.partners) + len(self.features)

    def edits(self, partners: ArrayLike = (), features: ArrayLike = ()) -> Edits:
        """One edit set at the target from flat lists of ids, or many from tables. -1 is padding."""
        return Edits.at(self.target, partners, features)

    def numbered(self, flips: np.ndarray) -> Edits:
        """Edit sets from numbers below `num_flips`, which count the partners and then the features."""

        def lookup(ids: np.ndarray, places: np.ndarray) -> ArrayLike:
            within = (places >= 0) & (places < len(ids))
            return np.where(within, ids.take(places, mode="clip"), PAD) if len(ids) else places[..., :0]

        return self.edits(lookup(self.partners, flips), lookup(self.features, flips - len(self.partners)))
