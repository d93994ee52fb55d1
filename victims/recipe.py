"""How a model is trained and brought back from its weights."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np
import torch

from graphs.edits import Edits
from graphs.graph import Graph
from graphs.splits import Split
from victims.networks.network import Network
from victims.options import Options

Weights = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Lesson:
    """All that a training may read. The graph holds only the labels that it is entitled to."""

    graph: Graph
    split: Split
    seed: int
    device: torch.device
    teacher: Network | None = None

    def generator(self) -> torch.Generator:
        return torch.Generator(self.device).manual_seed(self.seed)


class Recipe(Options):
    """A model that the plan trains once and caches by content."""

    version: ClassVar[int] = 1  # raise it when the same options would now give other weights
    supervised: ClassVar[bool] = False  # reads labels
    teacher: ClassVar[Literal["proxy", "victim"] | None] = None  # the model that it learns from
    heavy: ClassVar[bool] = True  # gains from a GPU

    @abstractmethod
    def train(self, lesson: Lesson) -> Weights: ...

    @abstractmethod
    def load(self, weights: Weights, graph: Graph, device: torch.device) -> Any:
        """The trained model, ready for use on `graph`."""

    def checkpoints(self, lesson: Lesson, epochs: Sequence[int]) -> Iterator[Weights]:
        """What `train` gives with each of these ascending `epochs`. Override it to share one training."""
        return (self.but(epochs=count).train(lesson) for count in epochs)

    def identity(self) -> list[Any]:
        """All about this recipe that decides its weights."""
        return [type(self).__name__, self.version, self.model_dump(mode="json")]

    def gpu_bytes(self, graph: Graph) -> int:
        """A generous estimate of the card memory that training takes, for sharing cards."""
        return 3 * 2**30 + graph.num_nodes * (4 * min(graph.inputs.shape[1], 2**14) + 2**16)


class Victim(Recipe):
    """A recipe for a model under attack."""

    tasks: ClassVar[tuple[str, ...]]
    is_trained_here: ClassVar[bool] = True

    @classmethod
    def for_task(cls, task: str) -> type["Victim"]:
        """The class that serves `task`, for a model whose training and options depend on it."""
        return cls

    @abstractmethod
    def load(self, weights: Weights, graph: Graph, device: torch.device) -> Network: ...

    def declines(self, graph: Graph, scenario: str) -> str | None:
        """Why this victim cannot be built on `graph` or attacked in `scenario`, if so."""
        return None

    def check(self, graph: Graph) -> None:
        """Raise a `UserError`, before anything trains, if the user's model does not fit `graph`."""

    def poisoned(self, lesson: Lesson, edits: Edits) -> torch.Tensor:
        """Each target's output after training afresh, from the same seed, on its edited graph."""
        outputs = []
        for edit in edits:
            graph = lesson.graph.edited(edit)
            network = self.load(self.train(replace(lesson, graph=graph)), graph, lesson.device)
            outputs.append(network.clean[edit.targets])
        return torch.cat(outputs)


def to_weights(tensors: Mapping[str, torch.Tensor]) -> Weights:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}


def to_tensors(weights: Weights, device: torch.device) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array, device=device) for name, array in weights.items()}
