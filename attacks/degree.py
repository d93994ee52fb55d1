"""Flip the edges to the partners of highest degree."""

import numpy as np

from attacks.contract.attack import EdgeRanking
from attacks.contract.view import View


class Degree(EdgeRanking):
    def scores(self, view: View) -> np.ndarray:
        return view.graph.degrees[view.partners]
