"""Driving the real command from outside."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from uuid import uuid4

import pandas as pd
import psutil

GRAPHSTRESS = str(Path(sys.executable).with_name("graphstress"))
PROBE = Path(__file__).with_name("probe.py")
SMALL = {
    "task": "classification",
    "datasets": ["demo"],
    "victims": [{"name": "gcn", "epochs": 20}],
    "attackers": ["random"],
    "budgets": [1],
    "targets": 3,
}


class Command:
    """A process in a group of its own, whose descendants can be found even after it has died."""

    def __init__(self, *arguments, program=GRAPHSTRESS, env=None, **options):
        self.mark, self.log = uuid4().hex, TemporaryFile("a+")  # noqa: SIM115
        self.process = subprocess.Popen(
            [program, *map(str, arguments)],
            stdout=self.log,
            stderr=self.log,
            # Ray's process titles would overwrite the environment, and with it the mark.
            env={**(env or os.environ), "TEST_MARK": self.mark, "SPT_NOENV": "1"},
            start_new_session=True,
            **options,
        )

    @property
    def output(self):
        self.log.seek(0)
        return self.log.read()

    def family(self):
        found = psutil.process_iter(["environ"], ad_value={})
        return [process for process in found if (process.info["environ"] or {}).get("TEST_MARK") == self.mark]

    def until(self, condition):
        """Wait for something that the command should bring about."""

        def met():
            assert self.process.poll() is None, self.output
            return condition()

        return eventually(met)

    def ends(self, status=0):
        """Its output, once it has ended with `status` and left no process."""
        assert self.process.wait(120) == status, self.output
        eventually(lambda: not self.family(), seconds=20)
        return self.output

    def close(self):
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        self.log.close()


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def write_suite(folder, *documents):
    (path := folder / "suite.yaml").write_text("\n---\n".join(map(json.dumps, documents)))
    return path


def probe(folder, part="plain", name=f"{PROBE}:Probe", armed=False):
    if armed:
        (folder / part).touch()
    return {"name": name, "label": part, "folder": str(folder), "part": part}


def visits(folder, part=None):
    found = [json.loads(path.read_text()) for path in folder.glob("*.visit")]
    return [visit for visit in found if part in (None, visit["part"])]


def rows(out):
    table = pd.read_parquet(out / "results").drop(columns=["seconds", "setup_seconds"])
    return table.sort_values(["cell", "target"], ignore_index=True)


def assert_same_rows(out, other):
    pd.testing.assert_frame_equal(rows(out), rows(other), check_exact=True)
