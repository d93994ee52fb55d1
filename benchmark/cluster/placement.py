"""What each job asks of the cluster."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from benchmark.work.job import Job
from graphs.errors import UserError

MOST_TO_A_CARD = 8
ASSUMED_CARD_BYTES = 16 * 2**30  # for cards that cannot be asked, such as those that an autoscaler has yet to start
PROBE_SECONDS = 10


class Request(NamedTuple):
    cpus: int
    gpus: float


@dataclass(frozen=True)
class Placement:
    most_cpus: float  # on any one node, present or to be started
    card_bytes: int  # of the smallest card; 0 where there is none
    cpus: float  # present, in all
    gpus: float
    can_grow: bool

    @classmethod
    def survey(cls) -> Self:
        nodes = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
        config = ray._private.state.state.get_cluster_config()
        startable = [group.resources for group in config.node_group_configs if group.max_count] if config else []
        shapes = [*nodes.values(), *startable]
        cards = _card_sizes([node for node, shape in nodes.items() if shape.get("GPU")])
        card_bytes = min(cards, default=ASSUMED_CARD_BYTES) if any(shape.get("GPU") for shape in shapes) else 0
        cpus, gpus = (sum(shape.get(kind, 0) for shape in nodes.values()) for kind in ("CPU", "GPU"))
        return cls(max(shape.get("CPU", 0) for shape in shapes), card_bytes, cpus, gpus, len(shapes) > 1)

    def slots(self, request: Request) -> int:
        """How many such trials the cluster could run at once."""
        return int(self.gpus / request.gpus if request.gpus else self.cpus / request.cpus)

    def has_room(self, actors: Mapping[Request, int]) -> bool:
        cpus = sum(request.cpus * count for request, count in actors.items())
        return cpus <= self.cpus and sum(request.gpus * count for request, count in actors.items()) <= self.gpus

    def request(self, job: Job) -> Request:
        """Raises if the cluster could never meet it, where Ray would wait for ever."""
        asked = job.resources
        if asked.cpus > self.most_cpus:
            raise UserError(f"each trial asks for {asked.cpus} CPUs, but no node has more than {self.most_cpus:g}")
        if asked.gpus and not self.card_bytes:
            raise UserError(f"the suite asks for gpus: {asked.gpus:g}, but the cluster has no GPU and can start none")
        if not (job.wants_gpu and self.card_bytes):
            return Request(asked.cpus, 0)
        # Powers of two keep the kinds of request few, so that warm actors are reused.
        sharing = 2 ** (min(max(1, self.card_bytes // job.gpu_bytes), MOST_TO_A_CARD).bit_length() - 1)
        # No CPU is reserved: light cells would hold them all, and leave the cards idle.
        return Request(0, asked.gpus or 1 / sharing)


def _card_sizes(nodes: list[str]) -> list[int]:
    """The memory of these nodes' cards. The probe reserves nothing, so a busy cluster answers at once."""

    def probe() -> list[int]:  # nested, so that it travels as code and a node need not import Torch for it
        from ray._private.thirdparty import pynvml

        pynvml.nvmlInit()
        cards = map(pynvml.nvmlDeviceGetHandleByIndex, range(pynvml.nvmlDeviceGetCount()))
        return [int(pynvml.nvmlDeviceGetMemoryInfo(card).total) for card in cards]

    task: Any = ray.remote(num_cpus=0, max_retries=0)(probe)
    asked = [
        task.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False)).remote() for node in nodes
    ]
    sizes: list[int] = []
    for answer in ray.wait(asked, num_returns=len(asked), timeout=PROBE_SECONDS)[0] if asked else []:
        with suppress(ray.exceptions.RayError):
            sizes += ray.get(answer)
    return sizes
