"""Decides which job becomes the next trial."""

import pickle
from collections import Counter, defaultdict, deque
from typing import Any

import ray
from ray import cloudpickle

from benchmark.cluster.placement import Placement, Request
from benchmark.cluster.worker import Parcel
from benchmark.work.agenda import Agenda, Ticket
from benchmark.work.job import Failure, Outcome

RETRIES = 3  # after the death of a worker or a node


class Dispatcher:
    """Keeps a queue for each kind of request, so that trials that wait for a GPU never hold up the CPUs.

    Tune keeps a finished trial's actor warm only while another trial waits for the same resources, and an
    autoscaler adds nodes only for waiting trials. So `spare` trials of each kind are kept waiting, and a freed
    actor goes to a new trial.
    """

    def __init__(self, agenda: Agenda, placement: Placement, spare: int) -> None:
        self.agenda, self.placement, self.spare = agenda, placement, spare
        self.queues: dict[Request, deque[Ticket]] = defaultdict(deque)
        self.held: dict[str, tuple[Request, Ticket]] = {}  # by trial id
        self.waiting: dict[str, Request] = {}  # those that have no actor yet, oldest first
        self.freed: Request | None = None  # of the trial that has just ended
        self.heir: str | None = None  # the trial that should get its actor
        self.supplies: dict[str, ray.ObjectRef[Any]] = {}  # each goes into the object store once

    def has_work(self) -> bool:
        while self.agenda.ready:
            ticket = self.agenda.ready.popleft()
            self.queues[self.placement.request(ticket.job)].append(ticket)
        return bool(self.held) or any(self.queues.values())

    def suggest(self, trial_id: str) -> dict[str, Any] | None:
        """The configuration of one more trial, if one should start now."""
        if self.freed is not None and self.queues[self.freed]:
            request, self.freed, self.heir = self.freed, None, trial_id
            return self._hand_out(trial_id, request)
        waiting, held = Counter(self.waiting.values()), Counter(request for request, _ in self.held.values())
        for request, queue in self.queues.items():
            if queue and (waiting[request] < self.spare or held[request] < self.placement.slots(request)):
                self.waiting[trial_id] = request
                return self._hand_out(trial_id, request)
        return None

    def next_to_start(self) -> str | None:
        """Never the oldest waiting trial, whose own actor may be half started and would be thrown away."""
        newest = (trial_id for trial_id, request in reversed(self.waiting.items()) if request == self.freed)
        chosen, self.heir, self.freed = self.heir or next(newest, None), None, None
        self.started(chosen or "")
        return chosen

    def started(self, trial_id: str) -> None:
        self.waiting.pop(trial_id, None)

    def finished(self, trial_id: str, outcome: Outcome) -> None:
        self.freed, ticket = self.held.pop(trial_id)
        self.agenda.finish(ticket, outcome)

    def died(self, trial_id: str, cause: str) -> None:
        self.started(trial_id)
        request, ticket = self.held.pop(trial_id)
        ticket.deaths += 1
        if ticket.deaths <= RETRIES:
            self.queues[request].append(ticket)
        else:
            short_of_memory = "OutOfMemoryError" in cause or "running low on memory" in cause
            reason = "ran out of memory" if short_of_memory else "its worker died, perhaps for lack of memory"
            self.agenda.finish(ticket, Failure(f"{reason} ({ticket.deaths} tries)", cause))

    def _hand_out(self, trial_id: str, request: Request) -> dict[str, Any]:
        ticket = self.queues[request].popleft()
        self.held[trial_id], job = (request, ticket), ticket.job
        for digest in set(job.supplies) - self.supplies.keys():
            self.supplies[digest] = ray.put(self.agenda.supply(digest))
        order = ({digest: self.supplies[digest] for digest in job.supplies}, job.plugins, pickle.dumps(job))
        return {**request._asdict(), "order": Parcel(cloudpickle.dumps(order))}
