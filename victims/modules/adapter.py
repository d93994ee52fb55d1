"""Make a user's module behave as the harness expects."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from graphs.errors import UserError
from victims.modules.model import Inputs, Model


class Adapter(Model):
    """Shields `x` from in-place changes, switches off PyG's caches, and turns probabilities into logits."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module, self.gives_probabilities = module, False
        for layer in module.modules():
            if getattr(layer, "cached", None) is True:  # it would answer for the first graph that it saw
                layer.cached = False  # type: ignore[assignment]

    def propagate(self, rows: Tensor, edge_index: Tensor) -> Tensor:
        outputs = self.module(rows.clone(), edge_index.clone())
        return outputs.clamp(min=1e-30).log() if self.gives_probabilities else outputs

    @torch.no_grad()
    def warm_up(self, x: Inputs, edge_index: Tensor, classifying: bool) -> None:
        """Run once: it gives lazy layers their shapes, and shows what kind of output there is."""
        rows = self.project(x)
        outputs = self.eval().propagate(rows, edge_index)
        if not (isinstance(outputs, Tensor) and outputs.is_floating_point()):
            kind = outputs.dtype if isinstance(outputs, Tensor) else type(outputs).__name__
            raise UserError(f"forward must return one tensor of floats, not {kind}")
        if outputs.dim() != 2 or len(outputs) != len(rows):
            raise UserError(f"forward must return a row for each of the {len(rows)} nodes, not {list(outputs.shape)}")
        self.gives_probabilities = classifying and bool(outputs.min() >= 0 and (outputs.sum(1) - 1).abs().max() < 1e-4)

    def restore(self, state: dict[str, Tensor]) -> None:
        """Load the module's own state. Of tensors that share memory, safetensors stores only one."""
        own = self.module.state_dict()
        for name in state.keys() & own.keys():
            if state[name].shape != own[name].shape:
                raise UserError(f"the weights have {name} as {list(state[name].shape)}, not {list(own[name].shape)}")
        missing, unexpected = self.module.load_state_dict(state, strict=False)
        loaded = {own[name].untyped_storage().data_ptr() for name in state.keys() & own.keys()}
        missing = [name for name in missing if own[name].untyped_storage().data_ptr() not in loaded]
        faults = {"lack": missing, "have no place in the model for": sorted(unexpected)}
        if missing or unexpected:
            listed = (f"{fault} {', '.join(names[:4])}" for fault, names in faults.items() if names)
            raise UserError(f"the weights {', and '.join(listed)}")


@contextmanager
def blaming(action: str) -> Iterator[None]:
    """Report an exception in the user's code as theirs."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"{action} failed with {type(error).__name__}: {error}") from error
