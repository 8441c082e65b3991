"""How a local pool watches its workers' silence and memory."""

import time
from itertools import count

import pytest
from helpers import until_idle

from tuner.workers import Finished, LocalPool


@pytest.mark.alone
def test_silence_is_a_hang_only_while_the_pool_listens(monkeypatch):
    monkeypatch.setattr("tuner.workers.local.LEAST_PATIENCE", 1.5)
    monkeypatch.setattr("tuner.workers.local.PATIENCE_FACTOR", 0.01)
    with LocalPool(1) as pool:
        pool.submit("toys:stall", 2)
        pool.next_event()
        time.sleep(2.2)
        assert isinstance(pool.next_event(), Finished)
        pool.submit("toys:stall", 1000)
        failure = until_idle(pool)[-1]
        assert failure.overran and "hung" in failure.reason


def test_the_largest_worker_goes_before_memory_runs_out(monkeypatch):
    monkeypatch.setattr("tuner.machine.total_memory", lambda: 400 * 10**6)
    with LocalPool(2) as pool:
        pool.submit("toys:hoard", (1, 60))
        greedy = pool.submit("toys:hoard", (400, 60))
        failure = pool.next_event()
        assert (failure.ticket, failure.overran, len(pool.tickets)) == (greedy, True, 1)


def test_a_kill_by_the_kernel_is_told_from_any_other(monkeypatch):
    monkeypatch.setattr("tuner.machine.memory_kills", count().__next__)
    with LocalPool(1) as pool:
        pool.submit("toys:die", None)
        assert "out of memory" in pool.next_event().reason


def test_a_worker_that_leaks_is_replaced_between_jobs():
    with LocalPool(1) as pool:
        pids = [pool.call("toys:hoard", (megabytes, 0)) for megabytes in (0, 0, 600, 300, 300, 0)]
    assert [pid == pids[0] for pid in pids] == [True, True, True, True, True, False]
