"""DFDA (Yang and Long, 2021): derivative-free search over a vector of pointers to nodes and features.

The paper's five exchangeable parts are the methods `loss`, `pointers`, `is_valid`, `to_edits` and `optimise`.
"""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from scipy.special import ndtr

from attacks.contract.attack import Attack, Search
from attacks.contract.view import Scene, View
from graphs.edits import PAD, Edits
from victims.options import Count, Rate

Optimiser = Literal[
    "DoubleFastGADiscreteOnePlusOne",  # the paper's choice, then its four others
    "DiscreteOnePlusOne",
    "OnePlusOne",
    "DE",
    "RandomSearch",
    "PortfolioDiscreteOnePlusOne",
    "DiscreteLenglerOnePlusOne",
    "TwoPointsDE",
]
Pointers = list[int]  # numbers as in `View.numbered`

_REDRAWS = 10  # a vector that is still invalid after these just spends less


class DFDA(Attack):
    access = ("queries",)
    flips_features = True

    iterations: Count = 100
    candidates: Count = 3  # queries in each iteration
    optimiser: Optimiser = "DoubleFastGADiscreteOnePlusOne"
    feature_share: Rate = 0.5  # of the budget, rounded down, with perturb: both

    def prepare(self, scene: Scene) -> Any:
        from attacks.parts.optimisers import optimiser  # takes seconds, which belong to no single target

        return optimiser

    def run(self, view: View) -> Search:
        size, decode = self.pointers(view)
        if not size:
            return view.edits()
        clean = (yield view.edits())[0] if view.task.name == "classification" else None
        loss, optimiser = self.loss(view, clean), self.optimise(view, size)

        def draw() -> tuple[Any, Pointers]:
            for _ in range(_REDRAWS):
                candidate = optimiser.ask()
                pointers = decode(candidate.value)
                if self.is_valid(view, pointers):
                    break
            return candidate, pointers

        lowest, best = np.inf, None
        for _ in range(self.iterations):
            candidates, vectors = zip(*(draw() for _ in range(self.candidates)), strict=True)
            losses = loss((yield self.to_edits(view, vectors))).tolist()
            for candidate, vector, value in zip(candidates, vectors, losses, strict=True):
                optimiser.tell(candidate, value)
                if value < lowest:
                    lowest, best = value, vector
            view.trace.append(min(losses))
        return self.to_edits(view, (best or [],))

    def loss(self, view: View, clean: np.ndarray | None) -> Callable[[np.ndarray], np.ndarray]:
        """The lead of the clean graph's likeliest class over its second; on retrieval, minus the rank."""
        if clean is None:
            return lambda ranks: view.task.loss(ranks, None)
        first, second = np.argsort(-clean, kind="stable")[:2]
        return lambda answers: answers[:, first] - answers[:, second]

    def pointers(self, view: View) -> tuple[int, Callable[[np.ndarray], Pointers]]:
        """The vector's length, and how the optimiser's real numbers become pointers.

        Nevergrad draws standard normals, which their CDF spreads evenly over the nodes. It also starts at
        zero, so each pointer is turned by its own random offset, and the first vector is a valid random one.
        """
        partners, features = len(view.partners), len(view.features)
        on_features = min(features, int(view.budget * self.feature_share) if partners else view.budget)
        counts = [min(partners, view.budget - on_features), on_features]
        ranges, bases = np.repeat([partners, features], counts), np.repeat([0, partners], counts)
        offsets = np.r_[view.rng.choice(partners, counts[0], False), view.rng.choice(features, counts[1], False)]
        layout = list(zip(ranges.tolist(), offsets.tolist(), bases.tolist(), strict=True))
        return len(layout), lambda values: [
            base + (int(share * size) + offset) % size
            for share, (size, offset, base) in zip(ndtr(values).tolist(), layout, strict=True)
        ]

    def is_valid(self, view: View, pointers: Pointers) -> bool:
        """No pointer may repeat, except on retrieval, where a repeat is how the search spends less."""
        return view.task.name == "retrieval" or len(set(pointers)) == len(pointers)

    def to_edits(self, view: View, vectors: tuple[Pointers, ...]) -> Edits:
        distinct = [list(dict.fromkeys(vector)) for vector in vectors]
        return view.numbered(np.array([row + [PAD] * (len(vectors[0]) - len(row)) for row in distinct], dtype=int))

    def optimise(self, view: View, size: int) -> Any:
        """A seeded Nevergrad optimiser, which hears the losses of all valid candidates."""
        return view.prepared(self.optimiser, size, self.iterations * self.candidates, self.candidates, view.rng)
