"""Sparse products on any device."""

from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag


def weighted_sums(table: Tensor, rows: Tensor, starts: Tensor | None, weights: Tensor) -> Tensor:
    """Sum `weights * table[rows]` over the runs that begin at `starts`, or along the last axis of `rows`.

    One fused kernel, which is twice as fast as `torch.sparse` on a CPU and also takes bfloat16.
    """
    return embedding_bag(rows, table, starts, mode="sum", per_sample_weights=weights.to(table.dtype))


class SparseMatrix:
    """A constant CSR matrix. `matrix @ dense` is differentiable in `dense`."""

    def __init__(self, matrix: sp.csr_array, device: torch.device) -> None:
        self.source = matrix
        self.starts = torch.tensor(matrix.indptr[:-1], device=device, dtype=torch.int32)
        self.columns = torch.tensor(matrix.indices, device=device, dtype=torch.int32)
        self.values = torch.tensor(matrix.data, device=device, dtype=torch.float32)
        self._pattern = self  # copies with other values share one transposed pattern

    def with_values(self, values: Tensor) -> Self:
        other = copy(self)
        other.values = values
        return other

    def __matmul__(self, dense: Tensor) -> Tensor:
        return _Product.apply(dense, self)

    def transposed(self) -> "SparseMatrix":
        pattern, order = self._pattern._transposition
        return pattern if self is self._pattern else pattern.with_values(self.values.index_select(0, order))

    @cached_property
    def _transposition(self) -> tuple["SparseMatrix", Tensor]:
        source, device = self.source, self.values.device
        places = sp.csr_array((np.arange(source.nnz), source.indices, source.indptr), source.shape).T.tocsr()
        order = places.data
        places.data = source.data[order]
        return SparseMatrix(places, device), torch.tensor(order, device=device)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, dense: Tensor, matrix: SparseMatrix) -> Tensor:
        ctx.matrix = matrix
        return weighted_sums(dense.detach().contiguous(), matrix.columns, matrix.starts, matrix.values)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.matrix.transposed() @ gradient, None


def multiplier(matrix: sp.csr_array, device: torch.device, dtype: torch.dtype = torch.float32) -> SparseMatrix | Tensor:
    """`matrix` in the form that multiplies faster. A GPU prefers dense far sooner than a CPU."""
    density = matrix.nnz / np.prod(matrix.shape, dtype=float)
    if density < (0.002 if device.type == "cuda" else 0.1):
        return SparseMatrix(matrix, device)
    dense = torch.zeros(matrix.shape, dtype=dtype, device=device)
    entries = matrix.tocoo()
    places = tuple(torch.tensor(axis, device=device) for axis in entries.coords)
    return dense.index_put_(places, torch.tensor(entries.data, dtype=dtype, device=device))


def training_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
