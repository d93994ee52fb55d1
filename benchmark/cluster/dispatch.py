"""Runs an agenda on Ray Tune, one trial for each job."""

import logging
import os
import pickle
from collections import Counter, defaultdict, deque
from typing import Any
from unittest.mock import patch

import ray
from ray import cloudpickle, tune
from ray.tune.search import Searcher

from benchmark.cluster.connection import connected
from benchmark.cluster.placement import Placement, Request
from benchmark.cluster.worker import Parcel, Worker
from benchmark.work.agenda import Agenda, Ticket
from benchmark.work.job import Failure

RETRIES = 3  # after the death of a worker or a node
WAVE = 1000  # Tune slows down and grows with each trial that it has seen, so a long run takes several Tuners

_TUNE_SETTINGS = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",  # the result folder is the only record
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_MAX_PENDING_TRIALS_PG": "100000",  # the dispatcher limits them, for each kind of request
    "TUNE_PRINT_ALL_TRIAL_ERRORS": "0",
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    "RAY_AIR_NEW_OUTPUT": "0",
}


def work_on_ray(agenda: Agenda, address: str | None) -> None:
    with connected(address) as scratch, patch.dict(os.environ, _TUNE_SETTINGS):
        # Waiting trials are what makes Tune keep a warm actor, and what makes an autoscaler add nodes.
        dispatcher = Dispatcher(agenda, Placement.survey(), waiting=32 if address else 1)
        with (
            patch.object(logging.getLogger("ray.tune"), "propagate", False),
            patch.object(logging.getLogger("ray.tune"), "handlers", [logging.NullHandler()]),
        ):
            while dispatcher.start_wave():
                _tune(dispatcher, str(scratch))


def _tune(dispatcher: "Dispatcher", storage: str) -> None:
    tuner = tune.Tuner(
        tune.with_resources(Worker, lambda config: {"cpu": config["cpus"], "gpu": config["gpus"]}),
        tune_config=tune.TuneConfig(
            search_alg=_Suggestions(dispatcher),
            num_samples=-1,
            reuse_actors=True,
            trial_dirname_creator=lambda trial: "trial",
        ),
        run_config=tune.RunConfig(
            storage_path=storage,
            verbose=0,
            callbacks=[_Events(dispatcher)],
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
        ),
    )
    try:
        tuner.fit()
    except Exception as error:
        raise (dispatcher.error or error) from None


class Dispatcher:
    """Keeps a queue for each kind of request, so that trials that wait for a GPU never hold up the CPUs."""

    def __init__(self, agenda: Agenda, placement: Placement, waiting: int) -> None:
        self.agenda, self.placement, self.most_waiting = agenda, placement, waiting
        self.queues: dict[Request, deque[Ticket]] = defaultdict(deque)
        self.held: dict[str, tuple[Request, Ticket]] = {}  # by trial id
        self.waiting: dict[str, Request] = {}
        self.supplies: dict[str, ray.ObjectRef[Any]] = {}  # each goes into the object store once
        self.left_in_wave = 0
        self.error: Exception | None = None

    def start_wave(self) -> bool:
        """Whether work is left."""
        self._sort()
        self.left_in_wave = max(WAVE, 50 * int(ray.cluster_resources().get("CPU", 0)))
        return any(self.queues.values())

    def suggest(self, trial_id: str) -> Any:
        self._sort()
        if not self.left_in_wave or not (self.held or any(self.queues.values())):
            return Searcher.FINISHED
        waiting = Counter(self.waiting.values())
        for request, queue in self.queues.items():
            if queue and waiting[request] < self.most_waiting:
                self.held[trial_id] = request, (ticket := queue.popleft())
                self.waiting[trial_id] = request
                self.left_in_wave -= 1
                return {**request._asdict(), "order": Parcel(self._order(ticket))}
        return None

    def started(self, trial_id: str) -> None:
        self.waiting.pop(trial_id, None)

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

    def _sort(self) -> None:
        while self.agenda.ready:
            ticket = self.agenda.ready.popleft()
            self.queues[self.placement.request(ticket.job)].append(ticket)

    def _order(self, ticket: Ticket) -> bytes:
        job = ticket.job
        for digest in set(job.supplies) - self.supplies.keys():
            self.supplies[digest] = ray.put(self.agenda.supply(digest))
        return cloudpickle.dumps(({d: self.supplies[d] for d in job.supplies}, job.plugins, pickle.dumps(job)))


class _Driven:
    """Tune pickles its searcher and callbacks into a checkpoint that we never restore."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__()
        self.dispatcher = dispatcher

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def guarded(self, action: Any, *arguments: Any) -> Any:
        """Remember an error, such as a full disk, before Tune wraps it beyond recognition."""
        try:
            return action(*arguments)
        except Exception as error:
            self.dispatcher.error = error
            raise


class _Suggestions(_Driven, Searcher):
    def suggest(self, trial_id: str) -> Any:
        return self.guarded(self.dispatcher.suggest, trial_id)

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        pass

    def save(self, checkpoint_path: str) -> None:
        open(checkpoint_path, "wb").close()


class _Events(_Driven, tune.Callback):
    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self.dispatcher.started(trial.trial_id)

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any) -> None:
        trial.config["order"].take()
        _, ticket = self.dispatcher.held.pop(trial.trial_id)
        self.guarded(self.dispatcher.agenda.finish, ticket, result["outcome"].take())

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        if trial.trial_id in self.dispatcher.held:
            self.guarded(self.dispatcher.died, trial.trial_id, str(trial.get_error()))
