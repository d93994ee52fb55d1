"""A unit of work: a training, a selection trial or a cell."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from benchmark.suites.suite import Resources

if TYPE_CHECKING:
    from benchmark.work.kit import Kit


class Trained(NamedTuple):
    digest: str  # of the weights
    seconds: float


@dataclass(frozen=True)
class Job:
    work: Callable[["Kit"], Any]
    kind: Literal["training", "selection", "cell"]
    resources: Resources
    heavy: bool  # it gains from a GPU
    gpu_bytes: int  # what it would need there
    arenas: tuple[str, ...]  # digests, like `plugins`
    plugins: tuple[str, ...]
    trained: Mapping[str, Trained] = field(default_factory=dict)  # the models that it uses, by key

    @property
    def supplies(self) -> list[str]:
        """The digests of all that a worker may have to fetch."""
        return [*self.arenas, *self.plugins, *(model.digest for model in self.trained.values())]

    @property
    def wants_gpu(self) -> bool:
        wanted = {"heavy": self.heavy, "training": self.kind == "training", "all": True}
        return wanted[self.resources.on_gpu] and self.resources.gpus != 0

    @property
    def is_awaited(self) -> bool:
        """Other jobs wait for it, so it goes first."""
        return self.kind != "cell"

    @property
    def time_limit(self) -> float | None:
        return self.resources.time_limit if self.kind == "cell" else None


class Failure(NamedTuple):
    reason: str
    details: str = ""  # a traceback


class Success(NamedTuple):
    value: Any
    seconds: float
    device: str


Outcome = Success | Failure


def out_of_time(job: Job) -> Failure:
    return Failure(f"ran past its time limit of {job.time_limit:g} s")
