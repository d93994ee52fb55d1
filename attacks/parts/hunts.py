"""How a Bayesian search models each task's answers, and which sets it asks about next."""

from abc import ABC, abstractmethod

import numpy as np
import torch

from attacks.parts.belief import Belief
from attacks.parts.sketch import Flips, unit_rows
from graphs.edits import PAD
from victims.tasks.retrieval import centroid

_QUIRK = 0.3  # the share of a flip's effect that the sketch is not expected to explain
_LOGIT_NOISE, _RANK_NOISE = 0.05, 0.1
_LOGIT_OFFSET, _RANK_OFFSET = 0.3, 3.0  # prior deviations of the intercepts
_BOLDNESS = 1.5  # classification draws wider than the posterior, which overrates the fit of a linear model
_RUNNERS_UP = 32  # sets kept from each greedy step, in case the best were asked about already


class Hunt(ABC):
    """One target's search so far. Sets are rows of numbers of `flips`."""

    belief: Belief

    def __init__(self, flips: Flips) -> None:
        self.flips, self.rng = flips, flips.view.rng
        self.size = min(flips.view.budget, flips.count)
        self.nothing = np.full((1, self.size), PAD)
        self.best, self._highest = self.nothing[0], -np.inf
        self._asked = {_key(self.best)}

    @abstractmethod
    def propose(self, count: int, boldness: float) -> np.ndarray:
        """Up to `count` promising sets that were never proposed before."""

    @abstractmethod
    def learn(self, sets: np.ndarray, answers: np.ndarray) -> None: ...

    def _keep_best(self, sets: np.ndarray, values: np.ndarray) -> None:
        if values.max() >= self._highest:  # moving on a tie lets the search cross a plateau
            self.best, self._highest = sets[values.argmax()], values.max()

    def _fresh(self, sets: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
        """The `count` new sets of highest value, which from now on count as asked."""
        chosen: list[int] = []
        for place in np.argsort(-values, kind="stable"):
            if (key := _key(sets[place])) not in self._asked:
                self._asked.add(key)
                chosen.append(place)
                if len(chosen) == count:
                    break
        return sets[chosen]


class ClassHunt(Hunt):
    """Regresses each rival class's lead in logits over the clean prediction. The best set is then a top-k."""

    def __init__(self, flips: Flips, clean: np.ndarray) -> None:
        super().__init__(flips)
        self._predicted, self._rivals = clean.argmax(), np.delete(np.arange(len(clean)), clean.argmax())
        # Each flip's effect on the design, at about the degree that the target will have after the attack.
        attacked = flips.totals(self.nothing)
        attacked[:, -1] += min(self.size, len(flips.view.partners))
        self._slopes = self._design(attacked + flips.terms) - self._design(attacked)
        self._scale = flips.scale(attacked).item()
        lengths = np.linalg.norm(self._slopes, axis=1) / self._scale
        self.belief = Belief(_QUIRK * np.sqrt(lengths * lengths.mean()), _LOGIT_NOISE * self._scale)
        self._uses = np.zeros(flips.count + 1, int)
        self.learn(self.nothing, clean[None])

    def propose(self, count: int, boldness: float) -> np.ndarray:
        rivals = np.resize(self.rng.permutation(len(self._rivals)), max(len(self._rivals), 2 * count))
        weights, quirks = self.belief.sample(self.rng, rivals, _BOLDNESS * boldness)
        gains = (weights @ self._slopes.T + self._scale * quirks)[:, :-1]
        sets, uses = np.argpartition(gains, -self.size, axis=1)[:, -self.size :], self._uses[:-1].copy()
        for members, gain in zip(sets, gains, strict=True):
            weakest = gain[members].argmin()
            members[gain[members] <= 0] = PAD
            if _key(members) in self._asked:  # try the best of the least used flips in place of the weakest
                other = np.where(uses == uses.min(), gain, -np.inf).argmax()
                uses[other] += 1
                members[weakest] = PAD if other in members else other
        totals = self.flips.totals(sets)
        values = (self._design(totals) * weights).sum(1)
        values += self.flips.scale(totals)[:, 0] * np.take_along_axis(quirks, sets, 1).sum(1)
        return self._fresh(sets, values, count)

    def learn(self, sets: np.ndarray, answers: np.ndarray) -> None:
        logits, totals = np.log(answers.clip(min=np.finfo(float).tiny)), self.flips.totals(sets)
        leads = logits[:, self._rivals] - logits[:, [self._predicted]]
        self.belief.observe(sets, self._design(totals), self.flips.scale(totals), leads)
        np.add.at(self._uses, sets, 1)
        self._keep_best(sets, leads.max(1))

    def _design(self, totals: np.ndarray) -> np.ndarray:
        offset = np.full((len(totals), 1), _LOGIT_OFFSET, np.float32)
        return np.hstack([self.flips.rows(totals), self.flips.votes(totals), offset])


class RankHunt(Hunt):
    """Regresses the log rank, expecting it to grow as the sketch's row turns away from the sketch's query."""

    def __init__(self, flips: Flips, clean: np.ndarray) -> None:
        super().__init__(flips)
        view = flips.view
        self._query = centroid(torch.from_numpy(flips.sketch.clean), view.graph, view.target, str(view.task.query))
        self._start = unit_rows(flips.rows(flips.totals(self.nothing)))
        shifts = unit_rows(flips.rows(flips.base + flips.terms)) - self._start
        self._step = np.linalg.norm(shifts) * (self.size / flips.count) ** 0.5 or 1.0  # a typical set's shift
        self.belief = Belief(np.r_[np.full(flips.count, _QUIRK / self.size**0.5), 0], _RANK_NOISE)
        self.learn(self.nothing, clean[None])

    def propose(self, count: int, boldness: float) -> np.ndarray:
        samples = zip(*self.belief.sample(self.rng, np.zeros(count, int), boldness), strict=True)
        return np.vstack([self._fresh(*self._rebuilt(*sample), count=1) for sample in samples])

    def learn(self, sets: np.ndarray, answers: np.ndarray) -> None:
        rows, expected = self._design(self.flips.totals(sets))
        self.belief.observe(sets, rows, np.ones((len(sets), 1)), (np.log1p(answers) - expected)[:, None])
        self._keep_best(sets, answers)

    def _rebuilt(self, weights: np.ndarray, quirks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Keep a random part of the best set and fill it greedily. Gives sets of each size on the way, and values."""
        kept = self.rng.permutation(self.best[self.best != PAD])
        kept = kept[: self.rng.integers(max(1, len(kept)))]
        sets, values = [], []
        while len(kept) < self.size:
            others = np.delete(np.arange(self.flips.count), kept)
            rows, expected = self._design(self.flips.totals(kept) + self.flips.terms[others])
            value = expected + rows @ weights + quirks[kept].sum() + quirks[others]
            leaders = np.argsort(-value, kind="stable")[:_RUNNERS_UP]
            grown = self.nothing.repeat(len(leaders), 0)
            grown[:, : len(kept)], grown[:, len(kept)] = kept, others[leaders]
            sets.append(grown)
            values.append(value[leaders])
            kept = grown[0, : len(kept) + 1]
        return np.vstack(sets), np.concatenate(values)

    def _design(self, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The regression's rows, and the prior mean: the growth of the log distance to the query."""
        rows = unit_rows(self.flips.rows(totals))
        distances = 1.002 - np.vstack([self._start, rows]) @ self._query.numpy()  # never 0, even at the query itself
        turn = np.log(distances[1:] / distances[0])
        return np.column_stack([(rows - self._start) / self._step, turn, np.full(len(rows), _RANK_OFFSET)]), turn


def _key(members: np.ndarray) -> frozenset[int]:
    return frozenset(members.tolist()) - {PAD}
