"""Sparse products on any device."""

from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad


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
        self._pattern: SparseMatrix | None = None  # copies with other values share one transposed pattern

    def with_values(self, values: Tensor) -> Self:
        other = copy(self)
        other.values, other._pattern = values, self._pattern or self
        return other

    def scaled(self, columns: Tensor) -> Self:
        """With each column multiplied by its factor."""
        return self.with_values(self.values * columns.index_select(0, self.columns))

    def __matmul__(self, dense: Tensor) -> Tensor:
        return _Product.apply(dense, self)

    def transposed(self) -> "SparseMatrix":
        pattern, order = (self._pattern or self)._transposition
        return pattern.with_values(self.values.index_select(0, order)) if self._pattern else pattern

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


class DenseMatrix:
    """A constant matrix, padded to a multiple of 64 columns: on a GPU, other widths multiply five times slower."""

    def __init__(self, matrix: sp.csr_array, device: torch.device, dtype: torch.dtype) -> None:
        entries, self.padding = matrix.tocoo(), -matrix.shape[1] % 64
        self.values = torch.zeros(matrix.shape[0], matrix.shape[1] + self.padding, dtype=dtype, device=device)
        places = tuple(torch.tensor(axis, device=device) for axis in entries.coords)
        self.values.index_put_(places, torch.tensor(entries.data, dtype=dtype, device=device))

    def with_values(self, values: Tensor) -> Self:
        other = copy(self)
        other.values = values
        return other

    def scaled(self, columns: Tensor) -> Self:
        return self.with_values(self.values * pad(columns, (0, self.padding)))

    def __matmul__(self, dense: Tensor) -> Tensor:
        return self.values @ pad(dense, (0, 0, 0, self.padding))


Multiplier = SparseMatrix | DenseMatrix


def multiplier(matrix: sp.csr_array, device: torch.device, dtype: torch.dtype = torch.float32) -> Multiplier:
    """`matrix` in the form that multiplies faster. A GPU prefers dense far sooner than a CPU."""
    density = matrix.nnz / np.prod(matrix.shape, dtype=float)
    if density < (0.002 if device.type == "cuda" else 0.1):
        return SparseMatrix(matrix, device)
    return DenseMatrix(matrix, device, dtype)


def training_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
