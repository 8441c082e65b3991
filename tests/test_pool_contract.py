"""What every pool promises, on this machine or on a cluster."""

import os
from importlib.util import find_spec

import numpy as np
import psutil
import pytest
from dask_cluster import running_cluster
from helpers import eventually, until_idle

from tuner.errors import InputError
from tuner.workers import Failed, Finished, Reported, open_pool

needs_dask = pytest.mark.skipif(not find_spec("distributed"), reason="Dask is not installed")


@pytest.fixture(scope="module", params=["local", pytest.param("dask", marks=needs_dask)])
def address(request, tmp_path_factory):
    if request.param == "local":
        yield None
        return
    with running_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.add_worker(threads=2)
        yield cluster.address


@pytest.fixture
def pool(address, monkeypatch):
    if address:
        monkeypatch.setattr("tuner.workers.scheduler.LINGER_SECONDS", 1.5)
    with open_pool(address, 2, print) as pool:
        assert pool.survey("toys:echo", "hello") == "hello"
        assert pool.size == 2
        yield pool


def test_jobs_report_in_order_and_finish_in_reused_processes(pool):
    first, second = pool.submit("toys:count", 30), pool.submit("toys:count", 0)
    events = until_idle(pool)
    assert [e for e in events if isinstance(e, Reported)] == [Reported(first, n) for n in range(30)]
    pids = {e.ticket: e.result for e in events if isinstance(e, Finished)}
    assert len({pids[first], pids[second], os.getpid()}) == 3
    assert pool.call("toys:count", 0) in pids.values()


def test_a_cancelled_job_stops_and_is_not_heard_of_again(pool):
    endless = [pool.submit("toys:count", 10**9) for _ in range(2)]
    while pool.next_event().ticket != endless[0]:
        pass
    for ticket in endless:
        pool.cancel(ticket)
    short = pool.submit("toys:count", 1)
    assert [event.ticket for event in until_idle(pool)] == [short, short]
    assert pool.next_event(0.1) is None


@pytest.mark.parametrize(("function", "reason"), [("crash", "KeyError: 7"), ("die", "SIGKILL")])
def test_a_failure_is_reported_and_the_pool_goes_on(pool, function, reason):
    pool.submit(f"toys:{function}", 7)
    [failure] = until_idle(pool)
    assert isinstance(failure, Failed)
    assert reason in failure.reason and not failure.overran
    assert pool.call("toys:echo", 1) == 1


def test_bad_input_and_a_full_gpu_are_told_from_other_failures(pool):
    with pytest.raises(InputError, match=r"^No\.$"):
        pool.call("toys:throw", InputError("No."))
    pool.submit("toys:throw", RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB"))
    assert pool.next_event().overran


def test_a_job_is_not_blamed_for_the_one_before(pool):
    first = pool.submit("toys:stumble_when_cancelled", None)
    pool.next_event()
    pool.cancel(first)
    assert pool.call("toys:count", 0) > 0


def test_large_jobs_and_results_travel(pool):
    weights = np.arange(300_000.0)
    assert np.array_equal(pool.call("toys:echo", weights), weights)


def test_each_worker_has_its_own_seat(pool):
    for _ in range(2):
        pool.submit("toys:seat", None)
    assert sorted(event.result for event in until_idle(pool)) == [0, 1]


def test_closing_leaves_no_process(pool):
    pid = pool.call("toys:count", 0)
    pool.submit("toys:count", 10**9)
    pool.next_event()
    pool.close()
    assert eventually(lambda: not psutil.pid_exists(pid), 10)
