"""The Tune trainable: a reused actor that does one job for each trial."""

import gc
import pickle
import traceback
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import ray
from ray import tune

if TYPE_CHECKING:
    from benchmark.work.job import Outcome


@dataclass(repr=False)  # Tune would print it for each debug message, shown or not
class Order:
    job: bytes  # pickled by our own driver, because the plugins that define its classes must be installed first
    plugins: tuple[str, ...]
    supplies: dict[str, "ray.ObjectRef[Any]"]  # by digest


@dataclass(repr=False)
class Report:
    outcome: "Outcome | None"  # None where the trial found no job


class Worker(tune.Trainable):
    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory:
        return tune.PlacementGroupFactory([{"CPU": config["cpus"], "GPU": config["gpus"]}])

    def setup(self, config: dict[str, Any]) -> None:
        gc.disable()  # collections would walk through Torch again and again, while it loads and afterwards
        from benchmark.work.kit import Workshop

        gc.freeze()
        gc.enable()
        self.workshop = Workshop()
        self.plugins: set[str] = set()
        self.order: Order | None = None

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True

    def accept(self, order: Order) -> None:
        self.order = order

    def step(self) -> dict[str, Any]:
        order, self.order = self.order, None
        return {"done": True, "report": Report(self._fill(order) if order else None)}

    def _fill(self, order: Order) -> "Outcome":
        from benchmark.work.job import Failure

        def fetch(digest: str) -> Any:
            return ray.get(order.supplies[digest])

        try:
            for digest in set(order.plugins) - self.plugins:
                fetch(digest).install()
                self.plugins.add(digest)
            job = pickle.loads(order.job)
        except Exception as error:
            return Failure(f"a worker cannot load its code: {type(error).__name__}: {error}", traceback.format_exc())
        return self.workshop.do(job, fetch, on_gpu=bool(self.config["gpus"]))
