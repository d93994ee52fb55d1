"""Viking's k-means clusters of the proxy's embeddings."""

import torch
from torch import Tensor

from graphs.graph import Graph
from victims.options import Count
from victims.recipe import Lesson, Recipe, Weights


class Centres(Recipe):
    teacher = "proxy"
    heavy = False

    clusters: Count = 7

    def train(self, lesson: Lesson) -> Weights:
        from sklearn.cluster import KMeans

        assert lesson.teacher is not None
        embeddings = lesson.teacher.clean.cpu().numpy()
        means = KMeans(min(self.clusters, len(embeddings)), n_init=10, random_state=lesson.seed % 2**32)
        return {"centres": means.fit(embeddings).cluster_centers_}

    def load(self, weights: Weights, graph: Graph, device: torch.device) -> Tensor:
        return torch.tensor(weights["centres"], device=device)
