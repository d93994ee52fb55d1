"""Search over sets of flips, for attacks that can evaluate a model freely."""

from collections.abc import Callable, Iterator
from itertools import combinations, islice
from math import comb

import numpy as np

from attacks.contract.attack import Attack
from attacks.contract.view import View
from graphs.edits import Edits
from victims.options import Count, Whole

Loss = Callable[[Edits], np.ndarray]


class SetSearch(Attack):
    """Finds the best sets of each size by a quick estimate, then chooses among them by the exact loss."""

    flips_features = True
    heavy = True

    exhaustive: Whole = 20_000  # try every set if there are at most this many
    beam: Count = 32
    shortlist: Count = 128  # the beam's leader tries every flip; the others try the best this many of those
    rescore: Count = 32  # sets of each size

    def search(self, view: View, estimate: Loss, loss: Loss) -> Edits:
        """The set of 1 to `view.budget` flips with the lowest loss. The smaller set wins a tie."""
        sizes = range(1, min(view.budget, view.num_flips) + 1)
        if not sizes:
            return view.edits()

        def ordered(sets: np.ndarray) -> np.ndarray:
            return sets[np.argsort(estimate(view.numbered(sets)), kind="stable")]

        levels: Iterator[np.ndarray]
        if sum(comb(view.num_flips, size) for size in sizes) <= self.exhaustive:
            levels = (ordered(np.array(list(combinations(range(view.num_flips), size)))) for size in sizes)
        else:
            levels = islice(self._beam(view.num_flips, ordered), len(sizes))
        finalists = Edits.stack([view.numbered(level[: self.rescore]) for level in levels])
        return finalists[loss(finalists).argmin()]

    def _beam(self, flips: int, ordered: Callable[[np.ndarray], np.ndarray]) -> Iterator[np.ndarray]:
        level = ordered(np.arange(flips)[:, None])
        while True:
            yield level
            led = ordered(_extended(level[:1], np.arange(flips)))
            promising = np.r_[led[: self.shortlist, -1], level[0]]
            rivals = np.vstack([led[: self.beam + self.rescore], _extended(level[1 : self.beam], promising)])
            level = ordered(np.unique(np.sort(rivals, axis=1), axis=0))


def _extended(sets: np.ndarray, flips: np.ndarray) -> np.ndarray:
    """Each set with each flip that it lacks, in the last column."""
    rows, places = (sets[:, :, None] != flips).all(1).nonzero()
    return np.column_stack([sets[rows], flips[places]])
