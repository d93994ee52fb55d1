"""A unit of work: a training, a selection trial or a cell."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from benchmark.suites.suite import Resources

if TYPE_CHECKING:
    from benchmark.work.kit import Kit


class Trained(NamedTuple):
    digest: str  # of the weights
    seconds: float


@dataclass(frozen=True)
class Job:
    work: Callable[["Kit"], Any]
    resources: Resources
    gpu_bytes: int  # 0 for a light job, which stays on a CPU
    arenas: tuple[str, ...]  # digests, like `plugins`
    plugins: tuple[str, ...]
    time_limit: float | None = None
    trained: Mapping[str, Trained] = field(default_factory=dict)  # the models that it uses, by key

    @property
    def supplies(self) -> list[str]:
        """The digests of all that a worker may have to fetch."""
        return [*self.arenas, *self.plugins, *(model.digest for model in self.trained.values())]

    @property
    def wants_gpu(self) -> bool:
        return self.gpu_bytes > 0 and self.resources.gpus != 0


class Failure(NamedTuple):
    reason: str
    details: str = ""  # a traceback


class Success(NamedTuple):
    value: Any
    seconds: float
    device: str


Outcome = Success | Failure
