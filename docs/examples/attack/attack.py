import numpy as np

from attacks import EdgeRanking, View


class Unlike(EdgeRanking):
    """Cut the target's edges to nodes like it, and link it to nodes unlike it."""

    space = {"hub_weight": [-1.0, -0.5, 0.0, 0.5]}  # what `tuned: true` chooses from
    access = ("labels",)

    hub_weight: float = 0.0  # above 0, partners of high degree are preferred

    def scores(self, view: View) -> np.ndarray:
        graph, partners = view.graph, view.partners
        shared = graph.inputs[partners] @ graph.inputs[[view.target]].toarray()[0]
        alike = shared + (view.labels[partners] == view.label)
        linked = np.isin(partners, graph.neighbours(view.target))
        return np.where(linked, alike, 1 - alike) + self.hub_weight * np.log1p(graph.degrees[partners])
