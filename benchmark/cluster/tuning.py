"""Runs an agenda on Ray Tune, one trial for each job."""

import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ray
from ray import tune
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from benchmark.cluster.connection import connected
from benchmark.cluster.dispatch import Dispatcher
from benchmark.cluster.placement import Placement
from benchmark.cluster.worker import Worker
from benchmark.work.agenda import Agenda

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
    silence = patch.multiple(logging.getLogger("ray.tune"), propagate=False, handlers=[logging.NullHandler()])
    with connected(address) as scratch, patch.dict(os.environ, _TUNE_SETTINGS), silence:
        dispatcher = Dispatcher(agenda, Placement.survey(), spare=32 if address else 1)
        while dispatcher.has_work():
            _Wave(dispatcher).run(scratch)


class _Wave:
    """One Tuner, whose searcher, scheduler and callback all defer to the dispatcher."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self.dispatcher, self.left = dispatcher, max(WAVE, 50 * int(ray.cluster_resources().get("CPU", 0)))
        self.trials: dict[str, Any] = {}
        self.error: Exception | None = None

    def run(self, scratch: Path) -> None:
        tuner = tune.Tuner(
            tune.with_resources(Worker, lambda config: {"cpu": config["cpus"], "gpu": config["gpus"]}),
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
                callbacks=[_Callback(self)],
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        )
        try:
            tuner.fit()
        except Exception as error:
            raise (self.error or error) from None

    def suggest(self, trial_id: str) -> Any:
        if not (self.dispatcher.has_work() and self.left):
            return Searcher.FINISHED
        config = self.dispatcher.suggest(trial_id)
        self.left -= config is not None
        return config

    def guarded(self, action: Callable[..., Any], *arguments: Any) -> Any:
        """Remember an error, such as a full disk, before Tune wraps it beyond recognition."""
        try:
            return action(*arguments)
        except Exception as error:
            self.error = error
            raise


class _Deferring:
    def __init__(self, wave: _Wave) -> None:
        super().__init__()
        self.wave, self.dispatcher = wave, wave.dispatcher

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles these into a checkpoint that is never restored


class _Searcher(_Deferring, Searcher):
    def suggest(self, trial_id: str) -> Any:
        return self.wave.guarded(self.wave.suggest, trial_id)

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        pass

    def save(self, checkpoint_path: str) -> None:
        Path(checkpoint_path).touch()


class _Scheduler(_Deferring, FIFOScheduler):
    def on_trial_add(self, tune_controller: Any, trial: Any) -> None:
        self.wave.trials[trial.trial_id] = trial

    def choose_trial_to_run(self, tune_controller: Any) -> Any:
        return self.wave.trials.get(self.dispatcher.next_to_start() or "")


class _Callback(_Deferring, tune.Callback):
    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self.dispatcher.started(trial.trial_id)

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any) -> None:
        trial.config["order"].take()
        self.wave.guarded(self.dispatcher.finished, trial.trial_id, result["outcome"].take())

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        if trial.trial_id in self.dispatcher.held:
            self.wave.guarded(self.dispatcher.died, trial.trial_id, str(trial.get_error()))
