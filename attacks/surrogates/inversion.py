"""GraphMI's model inversion (Zhang et al., 2023): find a dense adjacency that explains the victim's embeddings."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import normalize

from attacks.surrogates.student import Student, cosine_loss
from graphs.errors import UserError
from graphs.graph import Graph
from victims.networks.local_gcn import LocalGCN
from victims.options import Count
from victims.recipe import Lesson, Recipe, Weights
from victims.sparse import multiplier

MAX_NODES = 20_000  # four N × N matrices of float32 then take 6.4 GB
STEP = 0.5
SPARSITY = 1e-4
SMOOTHNESS = 0.005
FLOOR = 1e-8


class Inversion(Recipe):
    teacher = "victim"

    hidden: Count = 128
    epochs: Count = 200  # of the student
    steps: Count = 100

    def train(self, lesson: Lesson) -> Weights:
        assert lesson.teacher is not None
        graph, recipe = lesson.graph, Student(hidden=self.hidden, epochs=self.epochs)
        recovered = invert(recipe.load(recipe.train(lesson), graph, lesson.device), lesson.teacher.clean, self.steps)
        entries = np.stack(graph.adjacency.nonzero()).astype(np.int64)
        rows, columns = torch.from_numpy(entries).to(lesson.device)
        return {"entries": entries, "strengths": recovered[rows, columns].cpu().numpy()}

    def load(self, weights: Weights, graph: Graph, device: torch.device) -> sp.csr_array:
        """The recovered strength of each of the graph's edges."""
        if not np.array_equal(weights["entries"], graph.adjacency.nonzero()):
            raise UserError("graphmi recovers the edges of one graph, so it cannot train on one and attack another")
        return sp.csr_array((weights["strengths"], tuple(weights["entries"])), graph.adjacency.shape)

    def gpu_bytes(self, graph: Graph) -> int:
        return super().gpu_bytes(graph) + 4 * 4 * graph.num_nodes**2


def invert(student: LocalGCN, embeddings: Tensor, steps: int) -> Tensor:
    """Projected gradient descent on a symmetric matrix. Feature smoothness joins the loss half way."""
    graph, wanted = student.graph, normalize(embeddings)
    overlaps = _overlaps(student)
    # The N × N matrices are made once and the gradients in them are derived by hand, as autograd would keep more.
    recovered, by_entry, by_pair = (torch.zeros_like(overlaps) for _ in range(3))
    for step in range(steps):
        torch.mm(*_fit_gradient(recovered, student, wanted), out=by_entry)
        if step >= steps // 2:
            _add_smoothness_gradient(by_entry, recovered, overlaps, scratch=by_pair)
        torch.add(by_entry, by_entry.T, out=by_pair)
        length = recovered.norm(dim=1).norm().item() / 2**0.5  # over unordered pairs
        by_pair.add_(recovered, alpha=SPARSITY / length if length else 0)
        recovered.sub_(by_pair, alpha=STEP).clamp_(0, 1).fill_diagonal_(0)
        _lower_to(recovered, graph.adjacency.nnz)
    return recovered


def _overlaps(student: LocalGCN) -> Tensor:
    """XXᵀ, with only a few rows of a sparse X dense at a time."""
    inputs, device = student.graph.inputs, student.device
    left, spans = multiplier(inputs, device), student.spans(np.full(inputs.shape[0], inputs.shape[1]))
    return torch.hstack([left @ torch.from_numpy(inputs[span].T.toarray("C")).to(device) for span in spans])


def _fit_gradient(recovered: Tensor, student: LocalGCN, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """Two thin factors of the cosine loss's gradient in the entries."""
    degrees = (recovered.sum(1, keepdim=True) + 1).requires_grad_()
    scale, layers = degrees.rsqrt(), student.layers
    sent = scale * student.projected
    first = recovered @ sent + sent
    resent = torch.hstack([scale * layers.hidden(scale * first), scale])  # the last column carries the bias
    second = recovered @ resent + resent
    loss = cosine_loss(layers.message(second[:, :-1], second[:, -1:]), wanted)  # a cosine ignores the last scaling
    received = torch.autograd.grad(loss, (first, second, degrees))
    return torch.hstack(received), torch.hstack([sent, resent, torch.ones_like(scale)]).detach().T


def _add_smoothness_gradient(by_entry: Tensor, recovered: Tensor, overlaps: Tensor, scratch: Tensor) -> None:
    """With K = XXᵀ and row sums E, the term is Σ K_ii / E_i - Σ a_ij K_ij / (E_i E_j)."""
    sums = recovered.sum(1)
    inverse = 1 / sums.clamp(min=FLOOR)
    torch.mul(overlaps, inverse, out=scratch)
    by_entry.addcmul_(scratch, inverse[:, None], value=-SMOOTHNESS)
    by_sum = (2 * scratch.mul_(recovered).sum(1) - overlaps.diagonal()) * inverse**2 * (sums >= FLOOR)
    by_entry.add_(by_sum[:, None], alpha=SMOOTHNESS)


def _lower_to(recovered: Tensor, total: int) -> None:
    """Subtract the constant that, with clipping at 0, brings the sum down to `total`. Newton's method finds it."""
    while (excess := recovered.sum().item() - total) > 1e-5 * total:
        positive = torch.linalg.vector_norm(recovered, 0, dim=1).sum().item()
        recovered.sub_(excess / positive).clamp_(min=0)
