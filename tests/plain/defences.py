"""What each defence makes of a dense adjacency matrix."""

import numpy as np


def dense_jaccard(adjacency, x, threshold):
    present = (x != 0).astype(float)
    shared, counts = present @ present.T, present.sum(1)
    return adjacency * (shared / (counts[:, None] + counts - shared).clip(min=1) >= threshold)


def dense_svd(adjacency, rank):
    left, values, right = np.linalg.svd(adjacency.astype(float))
    kept = values > values[rank] + 1e-6 * values[0]  # the `rank` largest, but for any that tie with the next
    return left[:, kept] * values[kept] @ right[kept]
