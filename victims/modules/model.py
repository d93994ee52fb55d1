"""One way to call any module, whatever its habits."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn
from torch.nn.functional import dropout
from torch.overrides import TorchFunctionMode

from graphs.errors import UserError
from graphs.graph import Graph
from victims.sparse import Multiplier, SparseMatrix, multiplier

Inputs = Tensor | Multiplier


class Model(nn.Module):
    """A module in two steps: `project` maps each node's features on their own, and `propagate` reads the edges."""

    def inputs(self, features: sp.csr_array, device: torch.device) -> Inputs:
        return torch.from_numpy(features.toarray()).to(device)

    def project(self, x: Inputs) -> Tensor:
        assert isinstance(x, Tensor)
        return x

    def propagate(self, rows: Tensor, edge_index: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, x: Inputs, edge_index: Tensor) -> Tensor:
        return self.propagate(self.project(x), edge_index)


class Projected(Model):
    """A model that starts with a linear map. Applied first, to sparse features, it leaves only narrow rows."""

    def __init__(self, features: int, width: int, input_dropout: float = 0.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(features, width)))
        self.input_dropout = input_dropout

    def inputs(self, features: sp.csr_array, device: torch.device) -> Inputs:
        # Dropout draws for each stored value, so its masks fit only a form that is the same on every device.
        return SparseMatrix(features, device) if self.input_dropout else multiplier(features, device)

    def project(self, x: Inputs) -> Tensor:
        if isinstance(x, Tensor):
            return dropout(x, self.input_dropout, self.training) @ self.weight
        return x.with_values(dropout(x.values, self.input_dropout, self.training)) @ self.weight


def edges_of(graph: Graph, device: torch.device) -> Tensor:
    """PyG's `edge_index`, ordered by receiver."""
    receivers = np.arange(graph.num_nodes).repeat(graph.degrees)
    return torch.from_numpy(np.stack([graph.adjacency.indices, receivers])).to(device)


def finite(outputs: Tensor, when: str) -> Tensor:
    if not outputs.isfinite().all():
        raise UserError(f"the model's output is NaN or infinite {when}")
    return outputs


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Modules draw from Torch's global generators, so lend them seeded and put them back as they were."""
    cards = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(cards):
        torch.default_generator.manual_seed(seed)
        for card in cards:
            torch.cuda.set_rng_state(torch.Generator(card).manual_seed(seed).get_state(), card)
        yield


class DropoutFromCPU(TorchFunctionMode):
    """Draws dropout's masks on the CPU, so that a seed trains the same model on any device.

    Poisoning depends on that: its retrained models and their clean control may be trained on different workers.
    """

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is dropout and kwargs["training"]:  # `dropout` hands over all its options by name
            return args[0] * dropout(torch.ones(args[0].shape), kwargs["p"]).to(args[0])
        return func(*args, **(kwargs or {}))
