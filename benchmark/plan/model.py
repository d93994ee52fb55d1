"""A model to be trained."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from attacks.contract.referee import split_for
from graphs.hashing import derive_seed, digest
from victims.recipe import Lesson, Recipe, Weights

if TYPE_CHECKING:
    from benchmark.work.kit import Kit


@dataclass(frozen=True, eq=False)
class Model:
    recipe: Recipe
    arena: str  # its digest
    role: str  # victim, proxy, or the name that an attack gives its surrogate
    seed: int  # the cell's
    sources: tuple[str, ...] = ()  # digests of the user's code that defines the recipe
    teacher: "Model | None" = None

    @cached_property
    def key(self) -> str:
        """Identifies all that decides the weights."""
        teacher = self.teacher and self.teacher.key
        return digest(self.recipe.identity(), self.arena, self.role, self.seed, self.sources, teacher)

    def lesson(self, kit: "Kit") -> Lesson:
        arena = kit.arena(self.arena)
        graph = arena.partly_labelled if self.recipe.supervised else arena.unlabelled
        teacher = kit.loaded(self.teacher) if self.teacher else None
        return Lesson(
            graph, split_for(self.recipe, arena.parts), derive_seed(self.role, self.seed), kit.device, teacher
        )

    def train(self, kit: "Kit") -> Weights:
        return self.recipe.train(self.lesson(kit))
