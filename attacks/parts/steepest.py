"""Greedy flips down a gradient, and the losses that the gradient attacks on classifiers follow."""

import numpy as np
import torch
from torch import Tensor

from victims.networks.field import Field, Slope


def steepest_flips(field: Field, slope: Slope, rounds: int) -> np.ndarray:
    """Make the flip that promises the greatest fall, `rounds` times. Whether each partner's edge ends up flipped."""
    weights = field.clean.clone()
    for _ in range(rounds if weights.numel() else 0):
        place = int(flip_gradient(field, weights, slope).argmin())
        weights[:, place] = 1 - weights[:, place]
    return (weights[0] != field.clean[0]).cpu().numpy()


def flip_gradient(field: Field, weights: Tensor, slope: Slope) -> Tensor:
    """To first order, how flipping each edge would change the loss."""
    return field.gradient(weights, slope).sum(0) * (1 - 2 * weights[0])


def log_odds(label: int) -> Slope:
    """The slope of the log-odds of `label`. It points against the cross-entropy's, but never rounds to zero."""

    def slope(logits: Tensor) -> Tensor:
        rivals = logits.clone()
        rivals[label] = -torch.inf
        result = -rivals.softmax(0)
        result[label] = 1
        return result

    return slope


def lead(label: int, rival: int) -> Slope:
    """The slope of the logit of `label` minus that of `rival`."""

    def slope(logits: Tensor) -> Tensor:
        result = torch.zeros_like(logits)
        result[label], result[rival] = 1, -1
        return result

    return slope
