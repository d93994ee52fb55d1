"""The record of a run: its suite, package versions and hardware."""

import json
import os
import platform
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import psutil

_PACKAGES = ("graphstress", "torch", "torch-geometric", "numpy", "scipy", "ray", "nevergrad", "optuna", "pyarrow")


def describe_run(suite: Any, protocols: dict[str, Any]) -> dict[str, Any]:
    return {
        "started": datetime.now(UTC).isoformat(timespec="microseconds"),
        "suite": json.loads(json.dumps(suite, default=_plain)),
        "packages": {"python": platform.python_version()} | {name: _version(name) for name in _PACKAGES},
        "hardware": {
            "system": platform.platform(),
            "cpus": os.cpu_count(),
            "memory_gb": round(psutil.virtual_memory().total / 2**30),
        },
        "protocols": protocols,  # what `verify` needs to rebuild each victim
    }


def _plain(value: Any) -> Any:
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else f"<{type(value).__name__}>"


def _version(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:  # run from a source tree
        return "unknown"
