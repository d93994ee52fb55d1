"""Delete the edges to the neighbours of highest PageRank (Page et al., 1999), personalised at the target."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import cg

from attacks.contract.attack import EdgeRanking
from attacks.contract.view import Scene, View
from victims.options import Rate


class PageRank(EdgeRanking):
    tasks = ("retrieval",)

    damping: Rate = 0.85

    def prepare(self, scene: Scene) -> sp.csr_array:
        # PageRank's system made symmetric: conjugate gradients need a quarter of the power method's steps.
        scale = sp.diags_array(scene.graph.degrees.clip(min=1) ** -0.5)
        return (sp.eye_array(scene.graph.num_nodes) - self.damping * scale @ scene.graph.adjacency @ scale).tocsr()

    def scores(self, view: View) -> np.ndarray:
        restart = np.zeros(view.graph.num_nodes)
        restart[view.target] = 1
        solution, _ = cg(view.prepared, restart, rtol=1e-6)
        ranks = solution[view.partners] * np.sqrt(view.graph.degrees[view.partners])
        return ranks.astype(np.float32)  # so that rounding does not decide a tie
