"""Nevergrad's optimisers over an unconstrained vector."""

from typing import Any

import nevergrad
import numpy as np


class _Vector(nevergrad.p.Array):
    """Skips two walks over sub-parameters, which take a quarter of each step and here find nothing to do."""

    def satisfies_constraints(self, *_: Any, **__: Any) -> bool:
        return True

    def freeze(self) -> None:
        pass


def optimiser(name: str, size: int, queries: int, at_once: int, rng: np.random.Generator) -> Any:
    vector = _Vector(shape=(size,))
    vector.random_state = np.random.RandomState(rng.integers(2**32))
    return nevergrad.optimizers.registry[name](vector, budget=queries, num_workers=at_once)
