"""InfMax (Ma, Deng and Mei, 2022): greedily cut the neighbours whose random walks cover the most test nodes."""

import numpy as np
import scipy.sparse as sp

from attacks.contract.attack import Attack
from attacks.contract.view import Scene, View
from graphs.edits import Edits
from victims.options import Positive

COLUMNS = 32  # walked together: few enough to stay in the cache


class InfMax(Attack):
    tasks = ("retrieval",)

    threshold: Positive = 0.01  # the most influence that one node can absorb

    def prepare(self, scene: Scene) -> tuple[sp.csr_array, sp.csr_array, sp.csr_array]:
        walk = (sp.diags_array(1 / (scene.graph.degrees + 1)) @ scene.graph.looped()).tocsr()
        return walk.T.tocsr(), walk, walk[scene.split.test]

    def run(self, view: View) -> Edits:
        if not len(view.partners):
            return view.edits()
        # The neighbours' columns of P⁴, in the test rows: two steps while they are sparse, then two dense ones.
        backward, walk, last_step = view.prepared
        groups = np.split(view.partners, range(COLUMNS, len(view.partners), COLUMNS))
        influence = np.hstack([last_step @ (walk @ (backward[group] @ backward).T.toarray("C")) for group in groups])

        room = np.full((len(influence), 1), self.threshold)
        chosen: list[int] = []
        for _ in range(min(view.budget, len(view.partners))):
            gains = np.minimum(influence, room).sum(0).round(12)  # so that rounding does not decide a tie
            gains[chosen] = -1
            chosen.append(int(gains.argmax()))
            room = (room - influence[:, chosen[-1:]]).clip(min=0)
        return view.edits(view.partners[chosen])
