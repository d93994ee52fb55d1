"""PR-BCD (Geisler et al., "Robustness of Graph Neural Networks at Scale", 2021), at the target's own edges.

Give each edge of a random block a probability of being flipped, lower the loss by projected gradient descent,
redraw the part of the block that goes unused, and at last sample sets of flips.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from attacks.contract.view import Problem, Scene, View
from attacks.parts.steepest import log_odds
from attacks.parts.transfer import TransferAttack
from graphs.edits import PAD, Edits
from graphs.errors import UserError
from victims.classifiers.gcn import GCN, DefendedGCN
from victims.networks.field import Field
from victims.networks.local_gcn import LocalGCN
from victims.options import Count, Positive, Whole
from victims.recipe import Recipe
from victims.tasks.classification import margin

NO_GRADIENT = "model: victim needs the gradient of a plain two-layer GCN; use model: surrogate for this victim"
RESAMPLING = 0.75  # the share of the steps in which the block is redrawn


class PRBCD(TransferAttack):
    model: Literal["surrogate", "victim"] = "surrogate"
    steps: Count = 100
    step_size: Positive = 1.0
    block: Count = 10_000  # possible new edges at a time; the target's own are always in the block too
    samples: Whole = 200

    @model_validator(mode="after")
    def _no_idle_options(self) -> Self:
        for name, option in TransferAttack.model_fields.items():
            if self.model == "victim" and getattr(self, name) != option.default:
                raise ValueError(f"{name} is an option of the surrogate, and model: victim trains none")
        return self

    def access_on(self, task: str) -> Collection[str]:
        return ("labels", "weights") if self.model == "victim" else self.access

    def needs(self, problem: Problem) -> Mapping[str, Recipe]:
        return {} if self.model == "victim" else super().needs(problem)

    def declines(self, problem: Problem) -> str | None:
        victim = problem.victim_recipe
        plain = not victim.clean_queries if isinstance(victim, DefendedGCN) else isinstance(victim, GCN | None)
        return super().declines(problem) or (NO_GRADIENT if self.model == "victim" and not plain else None)

    def prepare(self, scene: Scene) -> LocalGCN:
        network = scene.victim.network if self.model == "victim" else scene.models["surrogate"]
        if not isinstance(network, LocalGCN):
            raise UserError(NO_GRADIENT)
        return network

    def run(self, view: View) -> Edits:
        if not len(view.partners):
            return view.edits()
        sets = view.edits(np.unique(np.sort(np.vstack(list(self._proposals(view))), axis=1), axis=0))
        logits = view.prepared.at_target(sets).cpu().numpy()
        return sets[margin(logits, np.full(len(sets), view.label)).argmin()]

    def _proposals(self, view: View) -> Iterator[np.ndarray]:
        """Sets of partners: the likeliest after each step, then draws from the last probabilities."""
        neighbours, slope = view.graph.neighbours(view.target), log_odds(view.label)
        strangers = np.setdiff1d(view.partners, neighbours, assume_unique=True)
        block, chances = neighbours, np.zeros(len(neighbours))
        for step in range(self.steps):
            if step == 0 or (len(strangers) > self.block and step < RESAMPLING * self.steps):
                block, chances = self._redrawn(block, chances, len(neighbours), strangers, view.rng)
                field = Field(view.prepared, view.target, block)
                signs = 1 - 2 * field.clean[0]
            weights = field.clean + signs * signs.new_tensor(chances)
            gradient = (field.gradient(weights, slope).sum(0) * signs).cpu().numpy()
            rate = self.step_size * view.budget / (step + 1) ** 0.5 / max(abs(gradient).max(), 1e-30)
            chances = projected(chances - rate * gradient, view.budget)
            used = np.flatnonzero(chances)
            yield _best(block[used], chances[None, used], view.budget)
        yield _best(block[used], chances[used] - view.rng.random((self.samples, len(used))), view.budget)

    def _redrawn(
        self, block: np.ndarray, chances: np.ndarray, fixed: int, strangers: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Keep the first `fixed` places and, of the others in use, at most half a block; draw the rest anew."""
        likeliest = fixed + np.argsort(-chances[fixed:], kind="stable")[: (self.block + 1) // 2]
        kept = np.r_[:fixed, likeliest[chances[likeliest] > 0]]
        drawn = rng.choice(strangers, min(self.block - (len(kept) - fixed), len(strangers)), replace=False)
        drawn = np.sort(drawn[~np.isin(drawn, block[kept])])
        return np.r_[block[kept], drawn], np.r_[chances[kept], np.zeros(len(drawn))]


def projected(values: np.ndarray, budget: int) -> np.ndarray:
    """The nearest vector in [0, 1] whose sum is at most `budget`: all values fall by one shift and are clipped."""
    if values.clip(0, 1).sum() <= budget:
        return values.clip(0, 1)
    # The sum is piecewise linear in the shift. It bends where a value enters or leaves [0, 1].
    positive = values[values > 0]
    bends = np.r_[positive, positive - 1]
    order = np.argsort(-bends)
    within = np.where(order < len(positive), 1, -1).cumsum()
    sums = np.r_[0, (within[:-1] * -np.diff(bends[order])).cumsum()]
    return (values - np.interp(budget, sums, bends[order])).clip(0, 1)


def _best(partners: np.ndarray, scores: np.ndarray, budget: int) -> np.ndarray:
    """For each row of `scores`, the partners with the highest positive ones, padded to `budget` places."""
    places = np.argsort(-scores, axis=1, kind="stable")[:, :budget]
    sets = np.full((len(scores), budget), PAD)
    sets[:, : places.shape[1]] = np.where(np.take_along_axis(scores, places, 1) > 0, partners[places], PAD)
    return sets
