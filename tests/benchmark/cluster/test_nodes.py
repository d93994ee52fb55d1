"""Three nodes on loopback that share no cache. One declares a GPU, which Torch does not find and does without."""

import os
import shutil
import socket
from contextlib import suppress
from unittest.mock import patch

import psutil
import pytest
from ray.cluster_utils import Cluster

import benchmark
from benchmark.cluster.connection import on_loopback
from graphs.errors import UserError
from tests.benchmark.cluster.driving import PROBE, SMALL, assert_same_rows, probe, visits, write_suite


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    home = tmp_path_factory.mktemp("nodes")
    quick_to_notice = {"RAY_health_check_period_ms": "300", "RAY_health_check_initial_delay_ms": "0"}
    # At their usual low priority, workers would starve beside the other tests.
    with on_loopback(home), patch.dict(os.environ, quick_to_notice, RAY_worker_niceness="0"):
        cluster = Cluster(shutdown_at_exit=False)
        try:
            for name, cpus, gpus in (("head", 0, 1), ("first", 1, 0), ("second", 1, 0)):
                with patch.dict(os.environ, GRAPHSTRESS_CACHE=str(home / name), CUDA_VISIBLE_DEVICES="99"):
                    cluster.add_node(num_cpus=cpus, num_gpus=gpus, include_dashboard=False, node_ip_address="127.0.0.1")
            yield cluster
        finally:
            cluster.shutdown()


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def test_cards_are_shared_while_cpus_work_and_a_node_dies(cluster, start, tmp_path):
    # Only the driver can import this package.
    (package := tmp_path / "site" / "lab").mkdir(parents=True)
    (package / "__init__.py").touch()
    shutil.copy(PROBE, package / "methods.py")
    light = probe(tmp_path, "wait.light", "lab.methods:Probe", armed=True)
    heavy = probe(tmp_path, "wait.heavy", f"{PROBE}:HeavyProbe", armed=True)
    keys = {"attackers": [light, heavy, "degree"], "budgets": [1, 2, 3], "seeds": [0, 1], "resources": {"gpus": 0.5}}
    # This one starts only once the idle actors that hold the halves have made way.
    whole = {"attackers": [probe(tmp_path, "whole")], "resources": {"gpus": 1, "on_gpu": "all"}}
    suite = write_suite(tmp_path, SMALL | keys, SMALL | whole)
    env = os.environ | {"PYTHONPATH": str(package.parent), "GRAPHSTRESS_CACHE": str(tmp_path / "cache")}
    run = start("run", suite, "--out", tmp_path / "ray", "--address", cluster.address, env=env)

    run.until(lambda: len(visits(tmp_path, "wait.light")) == len(visits(tmp_path, "wait.heavy")) == 2)
    cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)
    run.until(lambda: not all(is_alive(visit["pid"]) for visit in visits(tmp_path)))
    (tmp_path / "wait.light").unlink()
    run.until(lambda: len(list(tmp_path.glob("ray/results/*.parquet"))) >= 12)  # with the card still busy
    (tmp_path / "wait.heavy").unlink()
    assert "19 run, 0 reused, 0 skipped, 0 failed" in run.ends()

    on_cpus, on_card = visits(tmp_path, "wait.light"), visits(tmp_path, "wait.heavy")
    assert [visit["resources"] for visit in on_cpus] == [{"CPU": 1}] * 7  # one of them twice
    assert [visit["resources"] for visit in on_card] == [{"GPU": 0.5}] * 6
    assert [visit["resources"] for visit in visits(tmp_path, "whole")] == [{"GPU": 1}]
    assert len({visit["pid"] for visit in on_card}) == len({visit["pid"] for visit in on_cpus}) == 2
    assert len({visit["source"].partition("plugins")[0] for visit in on_cpus + on_card}) == 3  # each node's cache

    with pytest.MonkeyPatch.context() as here:
        here.syspath_prepend(package.parent)
        benchmark.run(suite, tmp_path / "plain", in_process=True)
    assert_same_rows(tmp_path / "ray", tmp_path / "plain")


def test_a_request_that_no_node_can_meet_is_an_error(cluster, tmp_path):
    with pytest.raises(UserError, match="asks for 2 CPUs, but no node has more than 1"):
        benchmark.run(SMALL | {"resources": {"cpus": 2}}, tmp_path, address=cluster.address)


def test_a_wrong_token_is_an_error(cluster, start, tmp_path):
    arguments = ("run", write_suite(tmp_path, SMALL), "--out", tmp_path / "out", "--address", cluster.address)
    output = start(*arguments, env=os.environ | {"RAY_AUTH_TOKEN": "0" * 64}).ends(2)
    assert "cannot join the cluster" in output and "token" in output


def test_an_address_where_nothing_listens_is_an_error(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(UserError, match=f"cannot join the cluster at {address}"):
            benchmark.run(SMALL, tmp_path, address=address)
