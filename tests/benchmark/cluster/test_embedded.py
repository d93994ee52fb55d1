"""The Ray that graphstress starts for itself."""

import json
import os
import shutil
import socket
import sys
from ipaddress import ip_address
from pathlib import Path

import psutil
import pytest

import benchmark
from tests.benchmark.cluster.driving import PROBE, SMALL, assert_same_rows, probe, rows, visits, write_suite

EXAMPLES = Path(__file__).parents[3] / "docs" / "examples"
STRANGER = """
import sys, ray
ray._raylet.GcsClient(sys.argv[1]).internal_kv_keys(b"", None, timeout=5)
"""
SCRIPT = """
import json, os, sys
import benchmark, ray.tune, torch_geometric  # importing them sets variables

before = dict(os.environ), os.getcwd()
first = benchmark.run("suite.yaml", "first")
second = benchmark.run(json.loads(sys.argv[1]), "second")
assert (dict(os.environ), os.getcwd()) == before, set(os.environ.items()) ^ set(before[0].items())
assert not (first.failed or second.failed or ray.is_initialized())
"""


@pytest.fixture
def crowded(tmp_path):
    """A folder whose own names clash with our packages."""
    (tmp_path / "benchmark").mkdir()
    (tmp_path / "benchmark" / "__init__.py").write_text("raise SystemExit('the wrong benchmark')")
    shutil.copy(PROBE, tmp_path / "attacks.py")
    return tmp_path


def listening(command):
    """The addresses on which the command's processes take connections, by program."""
    found = []
    for process in command.family():
        sockets = [each for each in process.net_connections("inet") if each.status == psutil.CONN_LISTEN]
        found += [(process.name(), each.laddr) for each in sockets]
    return found


def test_ray_stays_on_loopback_and_gives_the_rows_of_a_run_in_process(start, crowded, monkeypatch):
    tuned = {"name": "dfda", "iterations": 3, "tuned": True}
    attackers = [tuned, probe(crowded, "wait", "./attacks.py:Probe", armed=True)]
    classification = SMALL | {"attackers": attackers, "budgets": [1, 2], "seeds": [0, 1], "selection": {"targets": 4}}
    retrieval = SMALL | {"task": "retrieval", "victims": [{"name": "grace", "epochs": 5}], "attackers": ["degree"]}
    suite = write_suite(crowded, classification, retrieval)

    with socket.create_server(("127.0.0.1", 0)) as recorder:
        (home := crowded / "home").mkdir()
        proxy = f"http://127.0.0.1:{recorder.getsockname()[1]}"
        env = {k: v for k, v in os.environ.items() if not k.startswith("RAY_") and "proxy" not in k.lower()}
        env |= dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY"], proxy)
        env |= {"HOME": str(home), "GRAPHSTRESS_CACHE": str(crowded / "cache")}
        run = start("run", "suite.yaml", "--out", "ray", cwd=crowded, env=env)

        run.until(lambda: visits(crowded))
        sockets = listening(run)
        for program, (host, _) in sockets:
            assert ip_address(host.removeprefix("::ffff:")).is_loopback, program
        heads = [f"127.0.0.1:{address.port}" for program, address in sockets if program == "gcs_server"]
        assert "authentication" in start("-c", STRANGER, heads[0], program=sys.executable, env=env).ends(1).lower()
        (crowded / "wait").unlink()
        output = run.ends()

        recorder.setblocking(False)
        with pytest.raises(BlockingIOError):
            recorder.accept()
    assert not any(noise in output for noise in ("pid=", "INFO", "WARN", "Warning", "ERROR", "Trial", "Traceback"))
    assert not (home / ".ray").exists()

    trials = [visit["trial"] for visit in visits(crowded)]
    assert len(trials) == len(set(trials)) == 4
    assert len({visit["pid"] for visit in visits(crowded)}) <= os.cpu_count()
    assert {visit["threads"] for visit in visits(crowded)} == {1}
    models = len(list(crowded.glob("ray/models/*")))
    assert f" {models}/{models} " in next(line for line in output.splitlines() if line.startswith("models"))

    monkeypatch.setenv("GRAPHSTRESS_CACHE", str(crowded / "another cache"))
    benchmark.run(suite, crowded / "plain", in_process=True)
    assert_same_rows(crowded / "ray", crowded / "plain")
    assert len(list(crowded.glob("plain/models/*"))) == models


def test_a_script_runs_the_examples_and_then_another_suite(start, crowded):
    suites = []
    for example in ("graph", "model", "attack"):
        shutil.copytree(EXAMPLES / example, crowded, dirs_exist_ok=True)
        suites.append((crowded / "suite.yaml").read_text())
    (crowded / "suite.yaml").write_text("---\n".join(suites))
    (crowded / "script.py").write_text(SCRIPT)
    second = SMALL | {"attackers": [probe(crowded, name="./attacks.py:Probe")]}
    # -P, because Python itself would put this folder's `benchmark` before ours.
    start("-P", "script.py", json.dumps(second), program=sys.executable, cwd=crowded).ends()
    assert rows(crowded / "first").cell.nunique() == 7
    assert len(rows(crowded / "second")) == 3
