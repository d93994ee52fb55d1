"""The base of the attacks that push the target away from a query, on a student of the proxy."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from torch import Tensor
from torch.nn.functional import normalize

from attacks.contract.attack import Attack
from attacks.contract.view import Problem, Scene, View
from attacks.surrogates.student import Student
from graphs.hashing import derive_seed
from victims.options import Count, Positive
from victims.recipe import Recipe
from victims.tasks.retrieval import Ranker

NUDGE = 1e-4  # far above float32's rounding, far below the effect of an edge


class StudentAttack(Attack):
    """`view.prepared` is a `Ranker` on the student, and `view.prepared.network` the student itself."""

    tasks = ("retrieval",)
    access = ("proxy",)

    drift: Literal["query", "self"] = "query"  # away from the student's query, or from the target's own embedding
    hidden: Count = 256
    epochs: Count = 200
    learning_rate: Positive = 0.01

    def needs(self, problem: Problem) -> Mapping[str, Recipe]:
        return {"student": Student(hidden=self.hidden, epochs=self.epochs, learning_rate=self.learning_rate)}

    def prepare(self, scene: Scene) -> Ranker:
        return Ranker(scene.models["student"], str(scene.task.query))

    def aim(self, view: View) -> Tensor:
        """The unit vector whose cosine to the target the attack lowers."""
        if self.drift == "query":
            return view.prepared.query(view.target)
        # The loss starts at its minimum, where the gradient is noise. A seeded nudge makes that noise repeatable.
        own = view.prepared.corpus[view.target]
        noise = np.random.default_rng(derive_seed("self drift", view.seed, view.target)).normal(size=len(own))
        return normalize(own + NUDGE * normalize(own.new_tensor(noise), dim=0), dim=0)
