"""Placement and the order of jobs, on described clusters."""

import io
from collections import Counter, deque
from types import SimpleNamespace

import pytest
from rich.console import Console

from benchmark.cluster import dispatch
from benchmark.cluster.dispatch import Dispatcher
from benchmark.cluster.placement import Placement, Request
from benchmark.suites.suite import Resources
from benchmark.work import progress
from benchmark.work.agenda import Ticket
from benchmark.work.job import Job, Success
from graphs.errors import UserError

GB = 2**30
WITH_CARD = Placement(most_cpus=2, card_bytes=24 * GB, cpus=2, gpus=1, can_grow=False)
WITHOUT = Placement(most_cpus=2, card_bytes=0, cpus=2, gpus=0, can_grow=False)
NONE_IDLE, DONE = Counter(), Success(None, 0, "cpu")


def job(kind="cell", heavy=False, gb=5, **resources):
    return Job(print, kind, Resources(**resources), heavy, gb * GB, (), ())


def dispatcher(*jobs):
    outcomes = []
    ready = deque(Ticket(each, outcomes.append) for each in jobs)
    return Dispatcher(SimpleNamespace(ready=ready, finish=lambda t, o: t.then(o), outcomes=outcomes), WITH_CARD)


@pytest.mark.parametrize(
    ("resources", "on_card"),
    [
        ({}, [0, 0, 0, 1, 1, 1]),
        ({"on_gpu": "training"}, [1, 0, 0, 1, 0, 0]),
        ({"on_gpu": "all"}, [1, 1, 1, 1, 1, 1]),
        ({"on_gpu": "all", "gpus": 0}, [0, 0, 0, 0, 0, 0]),
    ],
)
def test_which_jobs_go_to_a_card(resources, on_card):
    jobs = [job(kind, heavy, **resources) for heavy in (False, True) for kind in ("training", "selection", "cell")]
    assert [WITH_CARD.request(each) for each in jobs] == [(0, 0.25) if on else (1, 0) for on in on_card]
    assert {WITHOUT.request(each) for each in jobs} == {(1, 0)}


def test_shares_follow_the_estimate_of_memory():
    assert [WITH_CARD.request(job(heavy=True, gb=gb)).gpus for gb in (1, 4, 12, 13, 99)] == [1 / 8, 1 / 4, 1 / 2, 1, 1]
    with pytest.raises(UserError, match="has no GPU and can start none"):
        WITHOUT.request(job(gpus=0.5))


def test_training_goes_to_the_first_actor_whichever_trial_waits():
    jobs = dispatcher(job(), job(), job(), job(), job("training"), job(heavy=True))
    assert [jobs.open(name, NONE_IDLE) for name in "abcde"] == [((1, 0), False)] * 3 + [((0, 0.25), False), None]
    assert jobs.start("c").job.kind == "training"


def test_idle_actors_stay_until_they_are_in_the_way_or_long_unused(monkeypatch):
    quarter, small = Request(0, 0.25), job(heavy=True)
    for rival, retiring in ((job(), False), (job(heavy=True, gb=12), False), (job(heavy=True, gb=20), True)):
        jobs = dispatcher(small, rival)
        jobs.open("a", NONE_IDLE), jobs.open("b", NONE_IDLE), jobs.start("a"), jobs.finish("a", DONE)
        assert jobs.is_retiring(quarter, Counter([quarter])) == retiring
    jobs = dispatcher()
    assert not jobs.is_retiring(quarter, NONE_IDLE)
    monkeypatch.setattr(dispatch, "PATIENCE", -1)
    assert jobs.is_retiring(quarter, NONE_IDLE)


def test_a_job_fails_only_for_deaths_while_it_ran():
    jobs = dispatcher(job())
    for name in "abcdefghij":  # the idle actors of a lost node
        jobs.open(name, Counter([Request(1, 0)])), jobs.died(name, "node lost")
    for name in "klmn":
        assert not jobs.agenda.outcomes
        jobs.open(name, NONE_IDLE), jobs.start(name), jobs.died(name, "the node is running low on memory")
    assert [outcome.reason for outcome in jobs.agenda.outcomes] == ["ran out of memory (4 tries)"]
    assert not jobs.has_work()


def test_workers_that_never_start_are_an_error():
    jobs = dispatcher(job())
    with pytest.raises(UserError, match=r"installed on every node.*No module named"):
        for name in "abcdefg":
            jobs.open(name, NONE_IDLE), jobs.died(name, "No module named 'benchmark'")


def test_a_log_gets_plain_lines(monkeypatch):
    monkeypatch.setattr(progress, "LINE_SECONDS", 0)
    monkeypatch.setattr(progress, "Console", lambda stderr: Console(file=io.StringIO()))
    bars = progress.Progress()
    bars.expect("cells", 3), bars.expect("models"), bars.tick("cells")
    assert bars.console.file.getvalue().endswith("] 1/3 cells, 0/1 models\n")
