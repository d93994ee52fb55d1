"""What each job asks of the cluster."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import ray
import torch

from benchmark.work.job import Job
from graphs.errors import UserError

MOST_TO_A_CARD = 8
ASSUMED_CARD_BYTES = 16 * 2**30  # for cards that an autoscaler has yet to start


class Request(NamedTuple):
    cpus: int
    gpus: float


@dataclass(frozen=True)
class Placement:
    most_cpus: float  # on any one node, present or to be started
    card_bytes: int  # of the smallest card; 0 where there is none
    cpus: float  # present, in all
    gpus: float

    @classmethod
    def survey(cls) -> Self:
        present = [node for node in ray.nodes() if node["Alive"]]
        config = ray._private.state.state.get_cluster_config()
        startable = [group.resources for group in config.node_group_configs if group.max_count] if config else []
        shapes = [node["Resources"] for node in present] + startable
        cards = [
            _card_bytes.options(resources={f"node:{node['NodeManagerAddress']}": 0.001}).remote()
            for node in present
            if node["Resources"].get("GPU")
        ]
        answered, waiting = ray.wait(cards, num_returns=len(cards), timeout=60) if cards else ([], [])
        for probe in waiting:  # a busy cluster must not hold the run up
            ray.cancel(probe)
        has_gpus = any(shape.get("GPU") for shape in shapes)
        card_bytes = min(ray.get(answered), default=ASSUMED_CARD_BYTES) if has_gpus else 0
        totals = (sum(node["Resources"].get(kind, 0) for node in present) for kind in ("CPU", "GPU"))
        return cls(max(shape.get("CPU", 0) for shape in shapes), card_bytes, *totals)

    def slots(self, request: Request) -> int:
        """How many such trials the cluster could run at once."""
        return int(self.gpus / request.gpus if request.gpus else self.cpus / request.cpus)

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


@ray.remote(num_cpus=0, num_gpus=0.001, max_calls=1)
def _card_bytes() -> int:
    return torch.cuda.get_device_properties(0).total_memory if torch.cuda.is_available() else ASSUMED_CARD_BYTES
