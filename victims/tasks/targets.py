"""Which nodes are attacked."""

from typing import Literal

import numpy as np

from graphs.errors import UserError
from graphs.graph import Graph
from graphs.hashing import derive_seed
from victims.options import Count, Options
from victims.tasks.classification import Classifier, margin
from victims.tasks.task import Judge


class TargetRule(Options):
    """A sample of a pool of nodes. In classification only correctly classified ones are drawn."""

    rule: Literal["random", "margin", "degree"] = "random"
    count: Count | None = None  # by default 50 for classification, and the whole pool for retrieval

    def choose(self, graph: Graph, pool: np.ndarray, judge: Judge, seed: int) -> np.ndarray:
        """The targets in ascending order: `count` of them, or all that qualify if those are fewer."""
        classifying = isinstance(judge, Classifier)
        # Retrieval's targets are fixed, as in its published protocol. A classifier's depend on its weights anyway.
        pool = np.random.default_rng(derive_seed("targets", seed if classifying else None)).permutation(pool)
        count = self.count or (50 if classifying else len(pool))
        if classifying:
            assert graph.labels is not None
            margins = margin(judge.clean_answers(pool), graph.labels[pool])
            pool, margins = pool[margins > 0], margins[margins > 0]
            if not len(pool):
                raise UserError("the victim classifies none of the candidate targets correctly")
        if count >= len(pool):
            return np.sort(pool)
        if self.rule == "margin":  # Nettack's mix: a quarter most and a quarter least confident, the rest random
            order = np.argsort(margins, kind="stable")
            extremes = np.r_[order[: count // 4], order[len(order) - count // 4 :]]
            pool = np.r_[pool[extremes], np.delete(pool, extremes)]
        elif self.rule == "degree":  # one from each of `count` equal strata
            strata = np.array_split(np.argsort(graph.degrees[pool], kind="stable"), count)
            pool = pool[[stratum.min() for stratum in strata]]
        return np.sort(pool[:count])
