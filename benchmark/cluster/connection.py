"""Joining a cluster, or starting a private Ray that listens on loopback and contacts nobody."""

import logging
import os
import secrets
import site
import socket
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch
from urllib.parse import urlsplit

import ray
from ray._private import ray_constants
from ray._private.node import Node
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

from benchmark.cluster.janitor import cleared_afterwards
from graphs.cache import cache_folder
from graphs.errors import UserError

# Nobody looks at a private Ray's metrics, and Tune cannot use workers that were started in advance.
_UNWATCHED = {
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
}


@contextmanager
def connected(address: str | None) -> Iterator[Path]:
    """Ray for the length of the block, with a scratch folder. A Ray that the caller has started is used as it is."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="graphstress-", ignore_cleanup_errors=True)))
        if ray.is_initialized():
            yield scratch
            return
        if address is None:
            stack.enter_context(cleared_afterwards(scratch))
            stack.enter_context(on_loopback(scratch))
            stack.enter_context(patch.dict(os.environ, _UNWATCHED))
            stack.enter_context(patch.object(Node, "start_api_server"))  # it would start even with no dashboard
        elif address != "auto":
            _knock(address)
        stack.callback(ray.shutdown)
        (scratch / "empty").mkdir()
        try:
            # Workers get the driver's folder on their path, where the user's attacks.py would hide ours.
            # A private Ray's processes also inherit it, which is how the janitor knows them.
            with chdir(scratch / "empty"):
                ray.init(
                    address or "local",
                    logging_level=logging.CRITICAL,
                    log_to_driver=False,
                    include_dashboard=None if address else False,
                )
        except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
            raise UserError(f"cannot {f'join the cluster at {address}' if address else 'start Ray'}: {error}") from None
        yield scratch


def _knock(address: str) -> None:
    """Ray would retry a wrong address for minutes."""
    if "://" in address:
        raise UserError("Ray Client and dashboard addresses cannot run trials; submit a job, or give HOST:PORT")
    try:
        parts = urlsplit(f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError("give auto, or the head's HOST:PORT")
        socket.create_connection((parts.hostname, parts.port), timeout=10).close()
    except (OSError, ValueError) as error:
        raise UserError(f"cannot join the cluster at {address}: {error}") from None


@contextmanager
def on_loopback(home: Path) -> Iterator[None]:
    """The settings under which a new Ray listens on loopback only, with a token of its own."""
    # Ray asks the cloud metadata addresses for its provider unless it finds this file in HOME.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    environment = {
        "HOME": str(home),
        "PYTHONUSERBASE": site.getuserbase(),  # these two would otherwise move with HOME
        "GRAPHSTRESS_CACHE": str(cache_folder()),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # bind 127.0.0.1, on Linux too
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_AUTH_MODE": "token",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    }
    tokens = AuthenticationTokenLoader.instance()  # it would remember the token of another Ray
    tokens.reset_cache()
    try:
        # The constant is the same switch for this process, which has read it already.
        with patch.dict(os.environ, environment), patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False):
            yield
    finally:
        tokens.reset_cache()
