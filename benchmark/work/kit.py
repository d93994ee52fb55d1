"""What a worker keeps warm from job to job, and how it does a job."""

import signal
import traceback
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from time import perf_counter
from typing import Any, TypeVar

import torch
from cachetools import LRUCache
from threadpoolctl import ThreadpoolController

from benchmark.plan.arena import Arena
from benchmark.plan.model import Model
from benchmark.results.storage import as_parquet
from benchmark.work.job import Failure, Job, Outcome, Success, Trained, out_of_time
from graphs.errors import UserError
from victims.tasks.task import Judge, Task

T = TypeVar("T")


class Workshop:
    """One for each process. Its shelves are bounded, and the least recently used item goes first."""

    def __init__(self) -> None:
        sizes = {"arenas": 2, "models": 10, "judges": 3, "scores": 1024}
        self.shelves: dict[str, LRUCache[Hashable, Any]] = {name: LRUCache(size) for name, size in sizes.items()}
        self.thread_pools = ThreadpoolController()

    def do(self, job: Job, fetch: Callable[[str], Any], on_gpu: bool) -> Outcome:
        """Never raises for a fault of the job's."""
        device = torch.device("cuda" if on_gpu and torch.cuda.is_available() else "cpu")
        started = perf_counter()
        try:
            with self._threads(job.resources.cpus), _time_limit(job.time_limit):
                value = job.work(Kit(self, fetch, job.trained, device))
            return Success(value, perf_counter() - started, _describe(device))
        except _OutOfTime:
            return out_of_time(job)
        except UserError as error:
            return Failure(str(error))
        except (Exception, SystemExit) as error:
            out_of_memory = isinstance(error, MemoryError | torch.OutOfMemoryError) or "allocate memory" in str(error)
            cause = "ran out of memory" if out_of_memory else type(error).__name__
            return Failure(f"{cause}: {error}", traceback.format_exc())
        finally:
            if device.type == "cuda":  # the card is shared
                torch.cuda.empty_cache()

    @contextmanager
    def _threads(self, count: int) -> Iterator[None]:
        before = torch.get_num_threads()
        torch.set_num_threads(count)
        try:
            with self.thread_pools.limit(limits=count):
                yield
        finally:
            torch.set_num_threads(before)


@dataclass(frozen=True)
class Kit:
    """One job's way to graphs and models."""

    workshop: Workshop
    fetch: Callable[[str], Any]
    trained: Mapping[str, Trained]
    device: torch.device

    def arena(self, digest: str) -> Arena:
        return self._warm("arenas", digest, lambda: self.fetch(digest))

    def loaded(self, model: Model) -> Any:
        def load() -> Any:
            weights = self.fetch(self.trained[model.key].digest)
            return model.recipe.load(weights, self.arena(model.arena).unlabelled, self.device)

        return self._warm("models", (model.key, self.device), load)

    def judge(self, model: Model, task: Task) -> Judge:
        return self._warm("judges", (model.key, self.device, task), lambda: task.judge(self.loaded(model)))

    def clean_score(self, model: Model, task: Task) -> float:
        arena, judge = self.arena(model.arena), self.judge(model, task)
        return self._warm("scores", (model.key, task), lambda: task.clean_score(judge, arena.graph, arena.parts))

    def _warm(self, shelf: str, key: Hashable, make: Callable[[], T]) -> T:
        items = self.workshop.shelves[shelf]
        if key not in items:
            items[key] = make()
        return items[key]


def cell_as_parquet(cell: Callable[[Kit], Any], kit: Kit) -> bytes:
    """Workers do the encoding, because they are many and the driver is one."""
    return as_parquet(cell(kit))


class _OutOfTime(BaseException):
    """Not an `Exception`, so that an attack's own handlers let it through."""


@contextmanager
def _time_limit(seconds: float | None) -> Iterator[None]:
    if seconds is None:
        yield
        return

    def expire(_: int, frame: Any) -> None:
        if not any(caller.f_code.co_name == "_find_and_load" for caller, _ in traceback.walk_stack(frame)):
            raise _OutOfTime
        signal.setitimer(signal.ITIMER_REAL, 0.1)  # a library left half imported would break the next jobs

    before = signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


def _describe(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"
