"""The Tune trainable: a reused actor that does one job for each trial."""

import pickle
from dataclasses import dataclass, field
from typing import Any

import ray
from ray import tune

from benchmark.work.kit import Workshop


@dataclass
class Parcel:
    """Carries a value through Tune, which would otherwise copy, flatten and print it."""

    content: Any = field(repr=False)

    def __deepcopy__(self, _: Any) -> "Parcel":
        return self

    def take(self) -> Any:
        """Tune keeps every trial until it ends, so leave it nothing large."""
        content, self.content = self.content, None
        return content


class Worker(tune.Trainable):
    def setup(self, config: dict[str, Any]) -> None:
        self.workshop = Workshop()
        self.plugins: set[str] = set()

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True

    def step(self) -> dict[str, Any]:
        supplies, plugins, job = pickle.loads(self.config["order"].content)  # from our own driver
        for digest in set(plugins) - self.plugins:  # the job names their classes, so they come first
            ray.get(supplies[digest]).install()
            self.plugins.add(digest)
        outcome = self.workshop.do(
            pickle.loads(job), lambda digest: ray.get(supplies[digest]), on_gpu=bool(self.config["gpus"])
        )
        return {"done": True, "outcome": Parcel(outcome)}
