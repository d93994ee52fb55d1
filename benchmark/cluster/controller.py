"""All that reaches into Tune's controller, for what it has no setting for. Check it with each new minor Ray."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any
from unittest.mock import patch

import ray
from ray.exceptions import RayActorError, RayTaskError
from ray.tune.execution import class_cache
from ray.tune.experiment import Trial
from ray.tune.experiment import trial as trials
from ray.tune.progress_reporter import TrialProgressCallback
from ray.tune.utils.object_cache import _ObjectCache

from benchmark.cluster.placement import Request


@contextmanager
def trimmed() -> Iterator[None]:
    """Tune without the calls, files and secrets that our trials have no use for."""

    def set_ray_actor(trial: Trial, actor: Any) -> None:
        trial.temporary_state.ray_actor = actor

    with (
        # Each trial would ask the head for its class three times, and its actor for a host name.
        patch.multiple(
            trials,
            validate_trainable=cache(trials.validate_trainable),
            get_trainable_cls=cache(trials.get_trainable_cls),
        ),
        patch.object(Trial, "set_ray_actor", set_ray_actor),
        patch.object(trials, "_create_unique_logdir_name", lambda root, name: name),  # one empty folder serves all
        patch.object(TrialProgressCallback, "on_trial_result", lambda *_, **__: None),  # silent, but keeps each trial
        patch.object(TrialProgressCallback, "on_trial_complete", lambda *_, **__: None),
        # Tune would hand AWS keys to the workers, by a way that Ray logs. Only the driver writes results.
        patch.object(class_cache, "ENV_VARS_TO_PROPAGATE", {"RAY_CHDIR_TO_TRIAL_DIR"}),
    ):
        yield


class IdleActors(_ObjectCache):
    """Replaces Tune's cache, which drops an actor unless a trial is waiting for it at that very moment."""

    def __init__(self, is_retiring: Callable[[Request, Counter[Request]], bool]) -> None:
        super().__init__()
        self.is_retiring = is_retiring
        self.promised = Counter[Request]()  # to trials that Tune has yet to hear of

    def counts(self) -> Counter[Request]:
        return Counter({_request(key): len(actors) for key, actors in self._cached_objects.items()}) - self.promised

    def cache_object(self, key: Any, obj: Any) -> bool:
        self._cached_objects[key].append(obj)
        self._num_cached_objects += 1
        return True

    def has_cached_object(self, key: Any) -> bool:
        # A waiting trial would throw its own half-started actor away, so it gets one only as a way to withdraw it.
        request = _request(key)
        return bool(self._cached_objects[key] and (self.promised[request] or self.is_retiring(request, self.counts())))

    def pop_cached_object(self, key: Any) -> Any:
        actor = super().pop_cached_object(key)
        self.promised -= Counter([_request(key)])
        return actor

    def flush_cached_objects(self, force_all: bool = False) -> Any:
        for key, actors in self._cached_objects.items():
            # Tune has one trial staged for each that waits, and those must be withdrawn first.
            while actors and (force_all or (not self._max_num_objects[key] and self.has_cached_object(key))):
                self._num_cached_objects -= 1
                yield actors.pop()


def _request(key: Any) -> Request:
    return Request(int(key.required_resources.get("CPU", 0)), key.required_resources.get("GPU", 0))


class Controller:
    def __init__(self, wrapped: Any, idle: IdleActors) -> None:
        self.tune = wrapped._tune_controller
        self.tune._actor_cache = idle
        self.causes: dict[str, str] = {}  # of trials' errors, by id
        actors = self.tune._actor_manager
        task_failed, trial_failed = actors._actor_task_failed, self.tune._process_trial_failure

        def survive(tracked_actor_task: Any, exception: Exception) -> None:
            """Tune gives up the whole run on any other error, such as a kill for lack of memory."""
            known = isinstance(exception, RayActorError | RayTaskError)
            task_failed(tracked_actor_task, exception if known else RayActorError(error_msg=str(exception)))

        def remember(trial: Any, exception: Exception) -> None:
            self.causes[trial.trial_id] = str(exception)
            trial_failed(trial, exception)

        actors._actor_task_failed, self.tune._process_trial_failure = survive, remember

    def actors_of(self, trial_ids: list[str]) -> Iterator[Any]:
        return (trial.temporary_state.ray_actor for trial in self.tune._running_trials if trial.trial_id in trial_ids)

    def forget_finished(self) -> None:
        """Tune would keep every trial, and slow down with each."""
        tune = self.tune
        if finished := tune._stopped_trials | tune._failed_trials:
            tune._trials[:] = [trial for trial in tune._trials if trial not in finished]
            for kept in (tune._stopped_trials, tune._failed_trials, tune._live_trials, tune._trials_to_cache):
                kept -= finished
            for trial in finished:
                self.causes.pop(trial.trial_id, None)
                if trial in tune._staged_trials:  # it was given an idle actor that had died
                    tune._unstage_trial_with_resources(trial)

    def release(self) -> None:
        """End all actors and withdraw all requests, at once."""
        if ray.is_initialized():
            self.tune._actor_manager.cleanup()
