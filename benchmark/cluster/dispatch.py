"""Decides when to open a trial, and which job it gets."""

from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from time import monotonic

from benchmark.cluster.placement import Placement, Request
from benchmark.work.agenda import Agenda, Ticket
from benchmark.work.job import Failure, Outcome, out_of_time
from graphs.errors import UserError

RETRIES = 3  # after the death of a worker or a node
SPARE = 32  # trials that wait beyond the cluster's size, so that it grows and new nodes find work
PATIENCE = 30.0  # seconds for which idle actors stay warm
GRACE = 5.0  # seconds past its time limit, after which a job that has not stopped itself is killed


@dataclass
class Lane:
    """The jobs and trials of one kind of request."""

    queue: deque[Ticket] = field(default_factory=deque)
    waiting: set[str] = field(default_factory=set)  # trials that have asked for a new actor
    heirs: set[str] = field(default_factory=set)  # trials that are taking over a warm one
    running: dict[str, tuple[Ticket, float]] = field(default_factory=dict)  # with the time at which each began
    last_used: float = field(default_factory=monotonic)


class Dispatcher:
    """A trial gets its job only once it has an actor, so no job is ever stuck behind a trial that waits for one.

    Each kind of request has its own lane, so trials that wait for a GPU never hold up the CPUs.
    """

    def __init__(self, agenda: Agenda, placement: Placement) -> None:
        self.agenda, self.placement = agenda, placement
        self.lanes: dict[Request, Lane] = defaultdict(Lane)
        self.trials: dict[str, Lane] = {}
        self.spare = SPARE if placement.can_grow else 1
        self.false_starts = 0  # in a row
        self._admit()

    def has_work(self) -> bool:
        return any(lane.queue or lane.running for lane in self.lanes.values())

    def open(self, trial_id: str, idle: Counter[Request]) -> tuple[Request, bool] | None:
        """What one more trial should ask for, if one is needed, and whether it gets one of the `idle` actors."""
        for request, lane in self.lanes.items():
            unclaimed = len(lane.queue) - len(lane.heirs)
            room = self.placement.slots(request) - len(lane.running) - len(lane.heirs)
            if unclaimed > 0 and (idle[request] or len(lane.waiting) < min(unclaimed, max(room, 0) + self.spare)):
                (lane.heirs if idle[request] else lane.waiting).add(trial_id)
                self.trials[trial_id] = lane
                return request, bool(idle[request])
        return None

    def start(self, trial_id: str) -> Ticket | None:
        """The job of a trial that now has an actor; None if other actors have emptied its queue meanwhile."""
        lane, self.false_starts = self._leave_line(trial_id), 0
        if not lane.queue:
            return None
        ticket = lane.queue.popleft()
        lane.running[trial_id] = ticket, monotonic()
        return ticket

    def finish(self, trial_id: str, outcome: Outcome | None) -> None:
        lane = self.trials.pop(trial_id)
        if outcome is not None:
            lane.last_used = monotonic()
            self.agenda.finish(lane.running.pop(trial_id)[0], outcome)
            self._admit()

    def died(self, trial_id: str, cause: str) -> None:
        lane = self.trials[trial_id]
        if trial_id not in lane.running:
            self.false_starts += trial_id in lane.waiting
            self._leave_line(trial_id)
            if self.false_starts > RETRIES * max(self.spare, self.placement.cpus):  # more than a lost node explains
                raise UserError(f"workers cannot start; is graphstress installed on every node? Ray says: {cause}")
            return self.finish(trial_id, None)
        ticket = lane.running[trial_id][0]
        if trial_id in self.overdue():
            return self.finish(trial_id, out_of_time(ticket.job))
        ticket.deaths += 1
        if ticket.deaths <= RETRIES:
            lane.queue.append(lane.running.pop(trial_id)[0])
            return self.finish(trial_id, None)
        reason = "ran out of memory" if "low on memory" in cause else "its worker died, perhaps for lack of memory"
        return self.finish(trial_id, Failure(f"{reason} ({ticket.deaths} tries)", cause))

    def overdue(self) -> list[str]:
        """The trials that a time limit has failed to interrupt, as happens inside native code."""
        now = monotonic()
        return [
            trial_id
            for lane in self.lanes.values()
            for trial_id, (ticket, began) in lane.running.items()
            if ticket.job.time_limit and now > began + ticket.job.time_limit + GRACE
        ]

    def is_retiring(self, request: Request, idle: Counter[Request]) -> bool:
        """Whether this kind should give up its idle actors and waiting trials: it is long unused, or in the way."""
        if self.lanes[request].queue:
            return False
        if monotonic() - self.lanes[request].last_used > PATIENCE:
            return True
        rivals = {other: lane for other, lane in self.lanes.items() if bool(other.gpus) == bool(request.gpus)}
        actors = {
            other: idle[other] + len(lane.waiting | lane.heirs | lane.running.keys()) for other, lane in rivals.items()
        }
        return any(lane.queue for lane in rivals.values()) and not self.placement.has_room(actors)

    def _admit(self) -> None:
        while self.agenda.ready:
            ticket = self.agenda.ready.popleft()
            queue = self.lanes[self.placement.request(ticket.job)].queue
            (queue.appendleft if ticket.job.is_awaited else queue.append)(ticket)

    def _leave_line(self, trial_id: str) -> Lane:
        lane = self.trials[trial_id]
        lane.waiting.discard(trial_id)
        lane.heirs.discard(trial_id)
        return lane
