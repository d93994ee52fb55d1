"""The base classes of attacks."""

from abc import abstractmethod
from collections.abc import Collection, Generator, Mapping
from typing import Any, ClassVar

import numpy as np

from attacks.contract.view import Problem, Scene, View
from graphs.edits import Edits
from victims.options import Options
from victims.recipe import Recipe

# Yields edit sets, receives the victim's answer to each, and returns its choice.
Search = Generator[Edits, np.ndarray, Edits]


class Attack(Options):
    """Proposes edits for one target; the referee checks them and the harness scores them. Fields are options."""

    version: ClassVar[int] = 1  # raise it when the same options would now give other edits
    tasks: ClassVar[Collection[str]] = ("classification", "retrieval")
    access: ClassVar[Collection[str]] = ()  # beyond `graph`, which every attack has
    flips_features: ClassVar[bool] = False
    heavy: ClassVar[bool] = False  # gains from a GPU
    space: ClassVar[Mapping[str, Any]] = {}  # what selection may choose, written as in a suite

    @classmethod
    def for_task(cls, task: str) -> type["Attack"]:
        """The class that serves `task`, for a method whose options depend on it."""
        return cls

    @abstractmethod
    def run(self, view: View) -> Edits | Search:
        """The edits for `view.target`. To query the victim, be a generator."""

    def access_on(self, task: str) -> Collection[str]:
        """Override this where access depends on the task or on an option."""
        return self.access

    def needs(self, problem: Problem) -> Mapping[str, Recipe]:
        """The models to train first. They arrive in `view.models` under these names, which also seed them."""
        return {}

    def prepare(self, scene: Scene) -> Any:
        """Work that all targets share. The result arrives as `view.prepared`."""
        return None

    def declines(self, problem: Problem) -> str | None:
        """Why this attack does not apply, if so. The cell is then skipped with that reason."""
        if problem.task.name not in self.tasks:
            return f"the attack is for {' and '.join(self.tasks)} only"
        if problem.task.perturb == "features" and not self.flips_features:
            return "the attack flips only edges, and the suite permits only features"
        return None


class EdgeRanking(Attack):
    """Flips the permitted edges of highest score. Ties go to the lower id."""

    @abstractmethod
    def scores(self, view: View) -> np.ndarray:
        """A score for each of `view.partners`; minus infinity for those never to flip."""

    def run(self, view: View) -> Edits:
        if not len(view.partners):
            return view.edits()
        scores = np.asarray(self.scores(view), dtype=float)
        if scores.shape != view.partners.shape or np.isnan(scores).any():
            raise ValueError(f"scores() must give a number for each of the {len(view.partners)} partners")
        best = np.argsort(-scores, kind="stable")[: view.budget]
        return view.edits(view.partners[best[scores[best] > -np.inf]])
