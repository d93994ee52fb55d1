"""Node splits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphs.graph import UNLABELLED
from graphs.hashing import digest_arrays


@dataclass(frozen=True, eq=False)
class Split:
    """Three disjoint sets of nodes, each in ascending order."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    @cached_property
    def digest(self) -> str:
        return digest_arrays({"train": self.train, "validation": self.validation, "test": self.test})

    def within(self, nodes: np.ndarray) -> "Split":
        """The split of `graph.subgraph(nodes)`."""
        parts = (self.train, self.validation, self.test)
        return Split(*(np.flatnonzero(np.isin(nodes, part)) for part in parts))


def stratified_split(classes: np.ndarray, train: float, validation: float, seed: int) -> Split:
    """Split each class at random by these shares. Every class gets a training node; unlabelled nodes no part."""
    order = np.random.default_rng(seed).permutation(len(classes))
    parts = []
    for label in np.unique(classes[classes != UNLABELLED]):
        members = order[classes[order] == label]
        trained = max(1, round(train * len(members)))
        parts.append(np.split(members, [trained, trained + round(validation * len(members))]))
    return Split(*(np.sort(np.concatenate(part)) for part in zip(*parts, strict=True)))
