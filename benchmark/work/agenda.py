"""The jobs of a run. A job becomes ready when its models are trained, and each model is trained once."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from benchmark.plan.arena import Arena
from benchmark.plan.model import Model
from benchmark.suites.plugins import Plugin
from benchmark.suites.suite import Resources
from benchmark.work.job import Failure, Job, Outcome, Trained
from benchmark.work.progress import Progress
from benchmark.work.weights import WeightStore
from graphs.hashing import digest

Then = Callable[[Outcome], None]


@dataclass(eq=False)
class Ticket:
    job: Job
    then: Then
    deaths: int = 0  # of workers, while they held this job


class Agenda:
    def __init__(self, store: WeightStore, progress: Progress) -> None:
        self.store, self.progress = store, progress
        self.ready: deque[Ticket] = deque()  # an executor takes from here, and hands back to `finish`
        self.devices: set[str] = set()
        self._supplies: dict[str, Any] = {}
        self._models: dict[str, Trained | Failure] = {}
        self._waiting: dict[str, list[Callable[[], None]]] = defaultdict(list)

    def stock(self, supplies: Iterable[Arena | Plugin]) -> None:
        self._supplies |= {supply.digest: supply for supply in supplies}

    def supply(self, digest: str) -> Any:
        """An arena, a plugin or weights."""
        return self._supplies[digest] if digest in self._supplies else self.store.read(digest)

    def add(self, job: Job, models: Sequence[Model], then: Then) -> None:
        """Do `job` once `models` are trained, and hand its outcome to `then`."""

        def release(trained: dict[str, Trained]) -> None:
            self.ready.append(Ticket(replace(job, trained=trained), then))

        self._after(models, job.resources, release, then)

    def finish(self, ticket: Ticket, outcome: Outcome) -> None:
        if not isinstance(outcome, Failure):
            self.devices.add(outcome.device)
        ticket.then(outcome)

    def _after(
        self, models: Sequence[Model], resources: Resources, release: Callable[[dict[str, Trained]], None], fail: Then
    ) -> None:
        def check() -> None:
            trained = {}
            for model in models:
                if (state := self._models.get(model.key)) is None:
                    return self._waiting[model.key].append(check)
                if isinstance(state, Failure):
                    return fail(state)
                trained[model.key] = state
            return release(trained)

        for model in models:
            if model.key not in self._models and model.key not in self._waiting:
                self._waiting[model.key] = []
                settle = partial(self._settle, model)
                self._after(
                    list(filter(None, [model.teacher])), resources, partial(self._obtain, model, resources), settle
                )
        check()

    def _obtain(self, model: Model, resources: Resources, teacher: dict[str, Trained]) -> None:
        # A student belongs to its teacher's very weights.
        key = digest(model.key, [trained.digest for trained in teacher.values()])
        if found := self.store.find(key):
            return self._settle(model, found)

        def keep(outcome: Outcome) -> None:
            self.progress.tick("models")
            if not isinstance(outcome, Failure) and not all(np.isfinite(w).all() for w in outcome.value.values()):
                outcome = Failure("it diverged, and its weights are not numbers")
            if isinstance(outcome, Failure):
                return self._settle(model, outcome._replace(reason=f"training the {model.role}: {outcome.reason}"))
            return self._settle(model, self.store.keep(key, outcome.value, outcome.seconds))

        gpu_bytes = model.recipe.gpu_bytes(self.supply(model.arena).graph)
        plugins = model.sources + (model.teacher.sources if model.teacher else ())
        self.progress.expect("models")
        job = Job(model.train, "training", resources, model.recipe.heavy, gpu_bytes, (model.arena,), plugins, teacher)
        return self.ready.append(Ticket(job, keep))

    def _settle(self, model: Model, state: Any) -> None:
        self._models[model.key] = state
        for check in self._waiting.pop(model.key):
            check()
