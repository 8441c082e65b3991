import os
import time
from itertools import count

import pytest

from tuner.workers import Failed, Finished, Pool, Reported


def until_idle(pool):
    events = []
    while pool.busy:
        events.append(pool.next_event())
    return events


def test_jobs_report_and_finish_in_reused_processes():
    with Pool(2) as pool:
        first, second = pool.submit("toys:count", 3), pool.submit("toys:count", 0)
        events = until_idle(pool)
        pool.submit("toys:count", 0)
        [again] = until_idle(pool)
    assert [e for e in events if isinstance(e, Reported)] == [Reported(first, n) for n in range(3)]
    pids = {e.ticket: e.result for e in events if isinstance(e, Finished)}
    assert len({pids[first], pids[second], os.getpid()}) == 3
    assert again.result in pids.values()
    with pytest.raises(ProcessLookupError):
        os.kill(again.result, 0)


def test_a_cancelled_job_is_not_heard_of_again():
    with Pool(1) as pool:
        endless = pool.submit("toys:count", 10**9)
        assert pool.next_event() == Reported(endless, 0)
        pool.cancel(endless)
        short = pool.submit("toys:count", 1)
        assert [event.ticket for event in until_idle(pool)] == [short, short]


@pytest.mark.parametrize(("function", "reason"), [("crash", "KeyError: 7"), ("die", "SIGKILL")])
def test_a_failure_is_reported_and_the_pool_goes_on(function, reason):
    with Pool(1) as pool:
        pool.submit(f"toys:{function}", 7)
        [failure] = until_idle(pool)
        assert isinstance(failure, Failed)
        assert reason in failure.reason and not failure.overran
        pool.submit("toys:count", 0)
        assert isinstance(pool.next_event(), Finished)


def test_a_job_is_not_blamed_for_the_one_before():
    with Pool(1) as pool:
        first = pool.submit("toys:stumble_when_cancelled", None)
        pool.next_event()
        pool.cancel(first)
        assert pool.call("toys:count", 0) > 0


def test_silence_is_a_hang_only_while_the_pool_listens(monkeypatch):
    monkeypatch.setattr("tuner.workers.pool.LEAST_PATIENCE", 1.5)
    monkeypatch.setattr("tuner.workers.pool.PATIENCE_FACTOR", 0.01)
    with Pool(1) as pool:
        pool.submit("toys:stall", 2)
        pool.next_event()
        time.sleep(2.2)
        assert isinstance(pool.next_event(), Finished)
        pool.submit("toys:stall", 1000)
        failure = until_idle(pool)[-1]
        assert failure.overran and "hung" in failure.reason


def test_the_largest_worker_goes_before_memory_runs_out(monkeypatch):
    monkeypatch.setattr("tuner.machine.total_memory", lambda: 400 * 10**6)
    with Pool(2) as pool:
        pool.submit("toys:hoard", (1, 60))
        greedy = pool.submit("toys:hoard", (400, 60))
        failure = pool.next_event()
        assert (failure.ticket, failure.overran, pool.busy) == (greedy, True, 1)


def test_a_kill_by_the_kernel_is_told_from_any_other(monkeypatch):
    monkeypatch.setattr("tuner.machine.memory_kills", count().__next__)
    with Pool(1) as pool:
        pool.submit("toys:die", None)
        assert "out of memory" in pool.next_event().reason


def test_a_worker_that_leaks_is_replaced_between_jobs():
    with Pool(1) as pool:
        pids = [pool.call("toys:hoard", (megabytes, 0)) for megabytes in (0, 0, 300, 300, 0)]
    assert [pid == pids[0] for pid in pids] == [True, True, True, True, False]
