"""GRACE's contrastive loss, in memory linear in the number of nodes.

Stack the unit vectors of both views as Z, and let E = exp(Z Zᵀ / τ) without its diagonal, with row sums r. The
loss is the mean of log r_i - z_i · z_twin(i) / τ, and the gradient of Σ log r is (E ∘ (1/r_i + 1/r_j)) Z / τ.
E is symmetric, so both passes visit only the tiles on and above the diagonal.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize


def contrastive_loss(views: Tensor, temperature: float, tile: int | None = None) -> Tensor:
    """The loss of `views`, [2, nodes, width]. The large products run in their dtype."""
    unit = normalize(views.float(), dim=2)
    agreement = (unit[0] * unit[1]).sum(1).mean() / temperature
    tile = tile or (8192 if views.is_cuda else 768)
    return _LogSums.apply(unit.flatten(0, 1) / temperature**0.5, views.dtype, tile) - agreement


class _LogSums(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, points: Tensor, dtype: torch.dtype, tile: int) -> Tensor:
        sums, points = points.new_zeros(len(points)), points.to(dtype)
        for rows, columns, block in _tiles(points, tile):
            sums[rows] += block.sum(1)
            if rows != columns:
                sums[columns] += block.sum(0)
        ctx.save_for_backward(points, sums)
        ctx.tile = tile
        return sums.log().mean()

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor, None, None]:
        points, sums = ctx.saved_tensors
        gradient, inverse = sums.new_zeros(points.shape), sums.reciprocal().to(points.dtype)
        for rows, columns, block in _tiles(points, ctx.tile):
            block *= inverse[rows, None] + inverse[columns]
            gradient[rows] += block @ points[columns]
            if rows != columns:
                gradient[columns] += block.T @ points[rows]
        return gradient.mul_(outer / len(points)), None, None


def _tiles(points: Tensor, tile: int) -> Iterator[tuple[slice, slice, Tensor]]:
    # Even tiles, rounded up to a multiple of 64 for the matrix kernels.
    count = -(-len(points) // tile)
    size = -(-len(points) // (64 * count)) * 64
    spans = [slice(start, start + size) for start in range(0, len(points), size)]
    for place, rows in enumerate(spans):
        for columns in spans[place:]:
            block = (points[rows] @ points[columns].T).exp_()
            yield rows, columns, block.fill_diagonal_(0) if rows == columns else block
