"""Adam without `torch.optim.Optimizer`, whose first use spends seconds importing the compiler."""

from collections.abc import Iterable

import torch
from torch.optim.adam import adam


class Adam:
    def __init__(self, parameters: Iterable[torch.Tensor], rate: float, weight_decay: float = 0.0) -> None:
        self.parameters = [parameter.requires_grad_() for parameter in parameters]
        self.rate, self.weight_decay = rate, weight_decay
        self.means = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.squares = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.steps = [torch.zeros((), device=parameter.device) for parameter in self.parameters]

    def descend(self, loss: torch.Tensor) -> None:
        """Take one step down `loss`."""
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        with torch.no_grad():
            adam(
                self.parameters,
                [gradient.contiguous() for gradient in gradients],
                self.means,
                self.squares,
                [],
                self.steps,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.rate,
                weight_decay=self.weight_decay,
                eps=1e-8,
                maximize=False,
            )
