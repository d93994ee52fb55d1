"""Ends what is left of a private Ray. Its agents outlive a driver that is killed while they start."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil


@contextmanager
def cleared_afterwards(scratch: Path) -> Iterator[None]:
    """After the block, even if this process is killed, end the processes that work in `scratch` and remove it."""
    command = [sys.executable, "-P", __file__, str(scratch.resolve())]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as janitor:
        try:
            yield
        finally:
            janitor.communicate(b"\n")  # a fork of this process may hold the pipe open


def _clear(scratch: Path) -> None:
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if Path(process.cwd()).is_relative_to(scratch):
                process.kill()
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    sys.stdin.readline()  # returns when the driver says so, or dies
    _clear(Path(sys.argv[1]))
