"""The user's own module as a victim, trained here or given with its weights."""

import inspect
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from pydantic import Field, JsonValue
from torch import Tensor, nn

from graphs.errors import UserError
from graphs.graph import Graph
from graphs.hashing import digest_arrays
from victims.modules.adapter import Adapter, blaming
from victims.modules.model import Model, finite, seeded
from victims.modules.probe import close
from victims.modules.training import ModuleVictim, SelfSupervised, Supervised, trainable
from victims.recipe import Lesson, Victim, Weights, to_weights

MOST_DENSE_INPUTS = 2**29  # nodes times features: 2 GB, and a pass holds a few copies
CPU = torch.device("cpu")


def own_victim(module: type[nn.Module], options: dict[str, Any], *, task: str, folder: Path, where: str) -> Victim:
    """The victim that a suite describes by a class and `options`. Paths are relative to `folder`."""
    if not (isinstance(module, type) and issubclass(module, nn.Module)):
        raise UserError(f"{where}: a model must be a subclass of torch.nn.Module")
    classifying, given = task == "classification", dict(options)
    kind: type[Own] = OwnClassifier if classifying else OwnRetriever
    internal: dict[str, Any] = {"module": module}
    if "weights" in given:
        kind = GivenClassifier if classifying else GivenRetriever
        internal["content"] = content = _read(given["weights"], folder, where)
        given["weights"] = digest_arrays({"file": np.frombuffer(content, np.uint8)})
        for option in sorted(given.keys() & {*Supervised.model_fields, *SelfSupervised.model_fields})[:1]:
            raise UserError(f"{where}: {option} is for training, and a model with given weights is not trained")
    for option in sorted(given.keys() & internal.keys())[:1]:
        raise UserError(f"{where}: unknown option {option!r}; the constructor's go under `arguments`")
    victim = kind.parse({**given, **internal}, where)
    if "width" in given and ("out_channels" in victim.arguments or "out_channels" not in victim.accepted()):
        raise UserError(f"{where}: width is passed as out_channels, which the model does not take from graphstress")
    return victim


class Own(ModuleVictim):
    module: type[nn.Module] = Field(exclude=True)
    arguments: dict[str, JsonValue] = {}

    def identity(self) -> list[Any]:
        return [*super().identity(), self.module.__qualname__]

    def accepted(self) -> set[str]:
        return set(inspect.signature(self.module).parameters)

    def declines(self, graph: Graph, scenario: str) -> str | None:
        nodes, features = graph.inputs.shape
        if nodes * features > MOST_DENSE_INPUTS:
            return (
                f"a model of your own reads dense features, and {nodes:,} nodes by {features:,} features "
                f"is over the limit of {MOST_DENSE_INPUTS:,} values"
            )
        return None

    def gpu_bytes(self, graph: Graph) -> int:
        # The features and their copies, and a layer such as SAGEConv that sends whole rows along every edge.
        return super().gpu_bytes(graph) + 16 * (graph.num_nodes + graph.num_edges) * graph.inputs.shape[1]

    def instantiate(self, graph: Graph, outputs: int) -> Adapter:
        sizes = {"in_channels": graph.inputs.shape[1], "out_channels": outputs, "num_nodes": graph.num_nodes}
        passed = {name: size for name, size in sizes.items() if size and name in self.accepted()}
        arguments = {**passed, **self.model_dump()["arguments"]}  # a copy, which the constructor may change
        with blaming(f"{self.module.__name__}({', '.join(f'{k}={v!r}' for k, v in arguments.items())})"):
            return Adapter(self.module(**arguments))

    def build(self, graph: Graph, outputs: int) -> Adapter:
        model = self.instantiate(graph, outputs)
        with blaming(f"forward(x, edge_index), with x of shape {list(graph.inputs.shape)},"):
            model.warm_up(model.inputs(graph.inputs, CPU), _ring(graph), self.supervised)
        return model

    def check(self, graph: Graph) -> None:
        if self.declines(graph, "evasion"):
            return
        try:
            with seeded(0, CPU):
                self._check(graph)
        except UserError as error:
            raise UserError(f"model {self.module.__name__}: {error}") from error.__cause__

    @torch.no_grad()
    def _check(self, graph: Graph) -> None:
        model, ring = self.build(graph, self.outputs(graph)), _ring(graph)
        x = model.inputs(graph.inputs, CPU)
        outputs = finite(model(x, ring), "before any attack")
        if self.supervised and outputs.shape[1] != graph.num_classes:
            raise UserError(f"it has {outputs.shape[1]} outputs, and the graph has {graph.num_classes} classes")
        if not close(model(x, ring), outputs):
            raise UserError("two passes in eval mode differ; does a dropout lack training=self.training?")
        if not isinstance(self, Given):
            trainable(model)

        def last_output(*edge_indices: Tensor) -> Tensor:
            with seeded(0, CPU), blaming("forward(x, edge_index) on changed edges"):
                fresh = self.instantiate(graph, self.outputs(graph)).eval()
                return [fresh(x, edge_index) for edge_index in edge_indices][-1]

        # A model that keeps what it derived from the first edges would seem immune to every attack.
        changed = torch.cat([ring, _ring(graph, stride=2, every=3)], dim=1)
        if not close(last_output(ring, changed), last_output(changed)):
            raise UserError("it remembers the first edges that it sees, so it would ignore edits; remove that cache")


class OwnClassifier(Supervised, Own):
    pass


class OwnRetriever(SelfSupervised, Own):
    pass


class Given(Own):
    """Training only hands over the given weights, whatever the seed."""

    heavy = False
    is_trained_here = False

    weights: str  # the digest of `content`
    content: bytes = Field(exclude=True, repr=False)

    def declines(self, graph: Graph, scenario: str) -> str | None:
        if scenario == "poisoning":
            return "poisoning trains the model again, and this one is given with its weights; leave out `weights`"
        return super().declines(graph, scenario)

    def outputs(self, graph: Graph) -> int:
        return graph.num_classes if self.supervised else 0  # 0: the constructor decides

    def build(self, graph: Graph, outputs: int) -> Adapter:
        model = super().build(graph, outputs)
        model.restore(safetensors.torch.load(self.content))
        return model

    def fit(self, model: Model, lesson: Lesson) -> Weights:
        return to_weights(model.state_dict())


class GivenClassifier(Given):
    tasks = ("classification",)
    supervised = True  # for the number of classes


class GivenRetriever(Given):
    tasks = ("retrieval",)


def _read(name: object, folder: Path, where: str) -> bytes:
    if not str(name).endswith(".safetensors"):
        raise UserError(
            f"{where}: weights must be a .safetensors file, not {name!r}. Files of torch.save are pickles, which can "
            "run code; save with safetensors.torch.save_model(model, 'net.safetensors')"
        )
    path = folder / Path(str(name)).expanduser()
    try:
        content = path.read_bytes()
        safetensors.torch.load(content)
    except (OSError, safetensors.SafetensorError) as error:
        raise UserError(f"{where}: cannot read the weights {path}: {getattr(error, 'strerror', error)}") from None
    return content


def _ring(graph: Graph, stride: int = 1, every: int = 1) -> Tensor:
    """Edges from the nodes to those `stride` on: cheap to try a model on, and with no isolated node."""
    nodes = torch.arange(graph.num_nodes)
    one_way = torch.stack([nodes, nodes.roll(stride)])[:, ::every]
    return torch.cat([one_way, one_way.flip(0)], dim=1)
