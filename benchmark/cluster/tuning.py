"""Runs an agenda on Ray Tune, one trial for each job."""

import logging
import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ray
from cachetools import LRUCache
from ray import tune
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from benchmark.cluster.connection import connected
from benchmark.cluster.controller import Controller, IdleActors, trimmed
from benchmark.cluster.dispatch import Dispatcher
from benchmark.cluster.placement import Placement
from benchmark.cluster.worker import Order, Worker
from benchmark.work.agenda import Agenda
from benchmark.work.job import Job

MOST_SUPPLIES = 256  # in the object store at once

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
    silence = patch.multiple(logging.getLogger("ray.tune"), propagate=False, handlers=[logging.NullHandler()])
    with connected(address) as scratch, patch.dict(os.environ, _TUNE_SETTINGS), silence, trimmed():
        _Run(Dispatcher(agenda, Placement.survey())).fit(scratch)


class _Leave(BaseException):
    """Leaves Tune at once, past the handlers that would wrap an error and the snapshots that nobody reads."""


class _Run(tune.Callback):
    """One Tuner, which defers to the dispatcher."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self.dispatcher, self.idle = dispatcher, IdleActors(dispatcher.is_retiring)
        self.supplies: LRUCache[str, ray.ObjectRef[Any]] = LRUCache(MOST_SUPPLIES)
        self.controller: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its settings into a checkpoint that is never restored

    def fit(self, scratch: Path) -> None:
        tuner = tune.Tuner(
            Worker,
            tune_config=tune.TuneConfig(
                search_alg=_Searcher(self),
                scheduler=_Scheduler(self),
                num_samples=-1,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: "trial",
            ),
            run_config=tune.RunConfig(
                storage_path=str(scratch),
                verbose=0,
                callbacks=[self],
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        )
        try:
            tuner.fit()
        except _Leave as leave:
            if leave.__cause__:
                raise leave.__cause__ from None
        finally:
            if self.controller:
                self.controller.release()

    def suggest(self, trial_id: str) -> dict[str, Any] | None:
        if not (opened := self.dispatcher.open(trial_id, self.idle.counts())):
            return None
        request, is_heir = opened
        self.idle.promised[request] += is_heir
        return request._asdict()

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        with _unwrapped():
            if ticket := self.dispatcher.start(trial.trial_id):
                trial.temporary_state.ray_actor.accept.remote(self._order(ticket.job))

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any) -> None:
        with _unwrapped():
            self.dispatcher.finish(trial.trial_id, result["report"].outcome)

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        with _unwrapped():
            if trial.trial_id in self.dispatcher.trials:
                self.dispatcher.died(trial.trial_id, self.controller.causes[trial.trial_id])

    def on_step_end(self, iteration: int, trials: Any, **info: Any) -> None:
        if not self.dispatcher.has_work():
            raise _Leave
        for actor in self.controller.actors_of(self.dispatcher.overdue()):
            ray.kill(actor)
        self.controller.forget_finished()
        self.dispatcher.agenda.progress.pulse()

    def _order(self, job: Job) -> Order:
        supplies = {d: self.supplies.get(d) or ray.put(self.dispatcher.agenda.supply(d)) for d in set(job.supplies)}
        self.supplies.update(supplies)
        return Order(pickle.dumps(job), job.plugins, supplies)


@contextmanager
def _unwrapped() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # such as a full disk
        raise _Leave from error


class _Searcher(Searcher):
    def __init__(self, run: _Run) -> None:
        super().__init__()
        self.run = run

    def suggest(self, trial_id: str) -> dict[str, Any] | None:
        return self.run.suggest(trial_id)

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        pass

    def save(self, checkpoint_path: str) -> None:
        Path(checkpoint_path).touch()


class _Scheduler(FIFOScheduler):
    def __init__(self, run: _Run) -> None:
        super().__init__()
        self.run = run

    def on_trial_add(self, tune_controller: Any, trial: Any) -> None:
        self.run.controller = self.run.controller or Controller(tune_controller, self.run.idle)

    def choose_trial_to_run(self, tune_controller: Any) -> None:
        """None, so that Tune starts trials in the order in which they were opened."""
