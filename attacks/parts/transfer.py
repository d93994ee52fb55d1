"""The base of the attacks that work on a classifier of their own."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from attacks.contract.attack import Attack
from attacks.contract.view import Problem
from victims.classifiers.gcn import GCN
from victims.options import Count, NonNegative, Positive
from victims.recipe import Recipe


class TransferAttack(Attack):
    """Its options are the surrogate's, which arrives as `view.models["surrogate"]`."""

    tasks = ("classification",)
    access = ("labels",)
    surrogate: ClassVar[type[GCN]] = GCN

    hidden: Count = 16
    epochs: Count = 200
    learning_rate: Positive = 0.01
    weight_decay: NonNegative = 5e-4

    def needs(self, problem: Problem) -> Mapping[str, Recipe]:
        return {"surrogate": self.surrogate(**{name: getattr(self, name) for name in TransferAttack.model_fields})}


def strongest_rival(logits: np.ndarray, label: int) -> int:
    """The class of highest logit, other than `label`."""
    return int(np.where(np.arange(len(logits)) == label, -np.inf, logits).argmax())
