"""Workers, drivers and disks that fail."""

import os
import random
import resource
import signal
import time

import pytest
from typer.testing import CliRunner

import benchmark
from benchmark.cli import app
from graphs.errors import UserError
from tests.benchmark.cluster.driving import SMALL, assert_same_rows, probe, rows, visits, write_suite


def status(out):
    return CliRunner().invoke(app, ["status", str(out)]).output


def finished(out):
    return {file.name: file.stat().st_mtime_ns for file in out.glob("results/*.parquet")}


def test_bad_cells_are_recorded_and_run_next_time(start, tmp_path):
    parts = ("hang", "die_once", "hog", "wait")
    attackers = [probe(tmp_path, part, armed=True) for part in parts]
    suite = write_suite(tmp_path, SMALL | {"attackers": [*attackers, "random"], "resources": {"time_limit": 2}})
    run = start("run", suite, "--out", out := tmp_path / "out")
    run.until(lambda: visits(tmp_path, "hang"))
    assert "5 cells: " in (during := status(out)) and " 0 left" not in during
    assert "2 run, 0 reused, 0 skipped, 3 failed" in run.ends(1)
    assert [len(visits(tmp_path, part)) for part in parts] == [1, 2, 1, 1]
    assert status(out).count("ran past its time limit of 2 s") == 2 and "ran out of memory" in status(out)

    for part in parts:
        (tmp_path / part).unlink(missing_ok=True)
    again = benchmark.run(suite, out, in_process=True)
    assert (again.done, again.reused, again.failed) == (3, 2, [])


@pytest.mark.parametrize("send", [os.killpg, os.kill])
def test_ctrl_c_stops_a_run_whose_cell_would_never_end(start, tmp_path, send):
    suite = write_suite(tmp_path, SMALL | {"attackers": [probe(tmp_path, "wait", armed=True)]})
    # A shell ignores the signal in what it starts in the background, and so would the children.
    run = start("run", suite, cwd=tmp_path, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    run.until(lambda: visits(tmp_path))
    send(run.process.pid, signal.SIGINT)
    assert "Traceback" not in run.ends(130)


@pytest.mark.timeout(1800)
def test_a_killed_driver_loses_no_row(start, tmp_path):
    kills, moments, out = int(os.environ.get("GRAPHSTRESS_KILLS", 2)), random.Random(0), tmp_path / "out"
    attackers = [{"name": "random", "label": f"random {copy}"} for copy in range(kills + 1)]
    suite = write_suite(tmp_path, SMALL | {"attackers": attackers, "budgets": [1, 2, 3, 4, 5], "seeds": [0, 1, 2, 3]})
    env = os.environ | {"GRAPHSTRESS_CACHE": str(tmp_path / "cache")}
    for kill in range(kills):
        before, run = finished(out), start("run", suite, "--out", out, env=env)
        if kill % 4 == 0:  # while Ray or its workers start
            run.until(lambda run=run: len(run.family()) > 1)
            # No later than the first new cell, or a quick start would leave no work for the next kills.
            moment, had = time.monotonic() + moments.uniform(0, 4), len(before)
            run.until(lambda moment=moment, had=had: time.monotonic() > moment or len(finished(out)) > had)
        else:
            goal = len(before) + moments.randint(1, 10)
            run.until(lambda goal=goal: len(finished(out)) >= goal)
        run.process.kill()
        run.ends(-signal.SIGKILL)
        assert before.items() <= finished(out).items()
        assert not finished(out) or len(rows(out)) == 3 * len(finished(out))
        assert len(list(out.glob("**/*.draft"))) <= 1

    (out / "results" / ".left.behind.draft").write_text("PAR1")
    # Two at once: the second waits, and finds nothing to do.
    outputs = [run.ends() for run in [start("run", suite, "--out", out, "--in-process", env=env) for _ in range(2)]]
    assert sum("Cells: 0 run" in output for output in outputs) >= 1
    assert not list(out.glob("**/*.draft"))
    benchmark.run(suite, tmp_path / "plain", in_process=True)
    assert_same_rows(out, tmp_path / "plain")


def test_a_full_disk_is_named_and_leaves_no_torn_file(tmp_path):
    benchmark.run(SMALL, tmp_path, in_process=True)
    more, limits = SMALL | {"budgets": [1, 2]}, resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (next(tmp_path.glob("results/*")).stat().st_size - 1000, limits[1]))
    try:
        with pytest.raises(UserError, match=r"cannot write .*/results/.*File too large"):
            benchmark.run(more, tmp_path, in_process=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(list((tmp_path / "results").iterdir())) == 1
    assert benchmark.run(more, tmp_path, in_process=True).done == 1


def test_damaged_weights_are_rebuilt_or_named(tmp_path, monkeypatch):
    def damage(folder):
        for file in folder.glob("**/*.*"):
            content = file.read_bytes()
            file.write_bytes(content[:-40] + bytes(byte ^ 1 for byte in content[-40:]))

    monkeypatch.setenv("GRAPHSTRESS_CACHE", str(cache := tmp_path / "cache"))
    first, second = tmp_path / "first", tmp_path / "second"
    benchmark.run(SMALL, first, in_process=True)
    damage(cache)
    benchmark.run(SMALL, second, in_process=True)  # trains again
    assert_same_rows(first, second)
    damage(first / "models")
    benchmark.run(SMALL | {"budgets": [2]}, first, in_process=True)  # takes the cache's copy
    assert rows(first).model.nunique() == 1
    damage(first / "models"), damage(cache)
    with pytest.raises(UserError, match=r"safetensors is damaged; restore it, or delete it"):
        benchmark.run(SMALL | {"budgets": [3]}, first, in_process=True)
