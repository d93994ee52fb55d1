import numpy as np
import scipy.sparse as sp
import torch

from victims.sparse import SparseMatrix


def test_products_and_gradients_equal_the_dense_ones(device):
    source = sp.random_array((9, 7), density=0.2, format="csr", dtype=np.float32, rng=0)
    matrix, dense = SparseMatrix(source, device), torch.tensor(source.toarray(), device=device)
    other = torch.arange(21.0, device=device).view(7, 3).requires_grad_()
    for ours, theirs in [(matrix, dense), (matrix.with_values(matrix.values**2), dense**2)]:
        products = [ours @ other, theirs @ other]
        torch.testing.assert_close(*products)
        torch.testing.assert_close(*(torch.autograd.grad(product.square().sum(), other) for product in products))
