"""How a Bayesian search models each task's answers, and which sets it asks about next."""

from abc import ABC, abstractmethod

import numpy as np
import torch

from attacks.parts.belief import Belief
from attacks.parts.sketch import Flips
from graphs.edits import PAD
from victims.tasks.retrieval import centroid

_QUIRK = 0.3  # the share of a flip's effect that the sketch is not expected to explain
_LOGIT_NOISE, _RANK_NOISE = 0.05, 0.1
_LOGIT_OFFSET, _RANK_OFFSET = 0.3, 3.0  # prior deviations of the intercepts
_BOLD = 1.5
_FILL = 0.6
_PW = 0.5


class Hunt(ABC):
    """One target's search so far. Its outputs are what the attack wants to raise."""

    belief: Belief

    def __init__(self, flips: Flips) -> None:
        self.flips, self.rng = flips, flips.view.rng
        self.size = min(flips.view.budget, flips.count)
        self.nothing = np.full((1, self.size), PAD)
        self.best, self.highest = self.nothing[0], -np.inf
        self.asked: set[frozenset[int]] = set()

    @abstractmethod
    def propose(self, count: int, boldness: float) -> np.ndarray:
        """Up to `count` promising sets that were never proposed before."""

    @abstractmethod
    def learn(self, sets: np.ndarray, answers: np.ndarray) -> None: ...

    def _keep_best(self, sets: np.ndarray, values: np.ndarray) -> None:
        if values.max() > self.highest:
            self.best, self.highest = sets[values.argmax()], values.max()

    def _fresh(self, sets: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
        """The `count` sets of highest value that are new. From now on they are not."""
        chosen: list[int] = []
        for place in np.argsort(-values, kind="stable"):
            if (key := _key(sets[place])) not in self.asked:
                self.asked.add(key)
                chosen.append(place)
                if len(chosen) == count:
                    break
        return sets[chosen]


class ClassHunt(Hunt):
    """Regresses each rival class's lead in logits over the clean prediction. The best set is then a top-k."""

    def __init__(self, flips: Flips, clean: np.ndarray) -> None:
        super().__init__(flips)
        self.predicted, self.rivals = clean.argmax(), np.delete(np.arange(len(clean)), clean.argmax())
        # Each flip's effect on the row, at the degree that the target has part of the way through a set.
        midway = flips.totals(self.nothing)
        midway[:, -1] += _FILL * self.size * bool(len(flips.view.partners))
        self.slopes = (flips.rows(midway + flips.terms) - flips.rows(midway))[:-1]
        scale = flips.scale(midway).item()
        lengths = np.linalg.norm(self.slopes, axis=1) / scale
        spreads = _QUIRK * lengths**_PW * lengths.mean() ** (1 - _PW)
        self.belief, self.scale = Belief(np.append(spreads, np.float32(0)), noise=_LOGIT_NOISE * scale), scale
        self.untried = np.ones(flips.count + 1, bool)
        self.asked.add(frozenset())
        self.learn(self.nothing, clean[None])

    def propose(self, count: int, boldness: float) -> np.ndarray:
        rivals = np.resize(self.rng.permutation(len(self.rivals)), max(len(self.rivals), 2 * count))
        weights, quirks = self.belief.sample(self.rng, rivals, _BOLD * boldness)
        gains = weights[:, :-1] @ self.slopes.T + self.scale * quirks[:, :-1]
        sets = np.argpartition(gains, -self.size, axis=1)[:, -self.size :]
        for members, gain in zip(sets, gains, strict=True):
            members[gain[members] <= 0] = PAD
            if _key(members) in self.asked:  # its weakest flip gives way to the best one that was never tried
                others = np.where(self.untried[:-1], gain, -np.inf)
                others = others if self.untried[:-1].any() else self.rng.random(len(gain))
                members[np.where(members == PAD, 0, gain[members]).argmin()] = (
                    PAD if (other := others.argmax()) in members else other
                )
        rows, scales = self._design(sets)
        values = (rows * weights).sum(1) + scales[:, 0] * np.take_along_axis(quirks, sets, 1).sum(1)
        return self._fresh(sets, values, count)

    def learn(self, sets: np.ndarray, answers: np.ndarray) -> None:
        logits = np.log(answers.clip(min=np.finfo(float).tiny))
        leads = logits[:, self.rivals] - logits[:, [self.predicted]]
        self.belief.observe(sets, *self._design(sets), leads)
        self.untried[sets] = False
        self._keep_best(sets, leads.max(1))

    def _design(self, sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        totals = self.flips.totals(sets)
        return np.c_[self.flips.rows(totals), np.full(len(sets), _LOGIT_OFFSET)], self.flips.scale(totals)


class RankHunt(Hunt):
    """Regresses the log rank, expecting it to grow as the sketch's row turns from the sketch's query."""

    def __init__(self, flips: Flips) -> None:
        super().__init__(flips)
        view = flips.view
        clean = torch.from_numpy(view.prepared.clean)
        self.query = centroid(clean, view.graph, view.target, str(view.task.query)).numpy()
        self.start = _unit(flips.rows(flips.totals(self.nothing)))
        singles = _unit(flips.rows(flips.base + flips.terms)) - self.start
        self.step = np.linalg.norm(singles) * (self.size / flips.count) ** 0.5 or 1
        spreads = np.r_[np.full(flips.count, _QUIRK / self.size**0.5), 0].astype(np.float32)
        self.belief = Belief(spreads, noise=_RANK_NOISE)
        self.asked.add(frozenset())

    def propose(self, count: int, boldness: float) -> np.ndarray:
        if self.highest == -np.inf:
            width = self._design(self.flips.totals(self.nothing))[0].shape[1]
            weights = 0.3 * boldness * self.rng.standard_normal((count, width))
            quirks = np.zeros((count, self.flips.count + 1))
        else:
            weights, quirks = self.belief.sample(self.rng, np.zeros(count, int), boldness)
        return np.vstack([self._fresh(*self._rebuilt(*sample), 1) for sample in zip(weights, quirks, strict=True)])

    def learn(self, sets: np.ndarray, answers: np.ndarray) -> None:
        rows, expected = self._design(self.flips.totals(sets))
        self.belief.observe(sets, rows, np.ones((len(sets), 1), np.float32), (np.log1p(answers) - expected)[:, None])
        self._keep_best(sets, answers)

    def _rebuilt(self, weights: np.ndarray, quirks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Keep a random part of the best set and fill it greedily. Gives every set on the way, with its value."""
        kept = self.rng.permutation(self.best[self.best != PAD])
        kept = kept[: self.rng.integers(max(1, len(kept)))]
        tried, values = [], []
        while len(kept) < self.size:
            others = np.delete(np.arange(self.flips.count), kept)
            rows, expected = self._design(self.flips.totals(kept) + self.flips.terms[others])
            values.append(expected + rows @ weights + quirks[kept].sum() + quirks[others])
            tried.append(self.nothing.repeat(len(others), 0))
            tried[-1][:, : len(kept)], tried[-1][:, len(kept)] = kept, others
            kept = np.append(kept, others[values[-1].argmax()])
        return np.vstack(tried), np.concatenate(values)

    def _design(self, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = _unit(self.flips.rows(totals))
        turn = np.log((1.002 - rows @ self.query) / (1.002 - self.start @ self.query))
        columns = [(rows - self.start) / self.step, turn, np.full(len(rows), _RANK_OFFSET)]
        return np.column_stack(columns), turn


def _key(members: np.ndarray) -> frozenset[int]:
    return frozenset(members.tolist()) - {PAD}


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-12)
