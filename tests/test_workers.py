import os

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
        assert reason in failure.reason
        pool.submit("toys:count", 0)
        assert isinstance(pool.next_event(), Finished)
