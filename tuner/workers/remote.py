"""The Dask task that runs a job. It is an errand to a `LocalPool` on the Dask worker's machine.

So a job that crashes, hangs or leaks is dealt with as it is at home, and spares the Dask worker.
"""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock, Timer

from distributed import get_worker
from distributed.core import Status

from tuner.workers.events import TOPIC
from tuner.workers.local import LocalPool
from tuner.workers.software import software

POLL_SECONDS = 0.05
"""Between two looks at whether the job is still wanted."""


def serve(
    expected: dict[str, str] | None, study: str, seat: int, linger: float, order: bytes
) -> None:
    """Run the order, and publish its events with this task's key."""
    if expected and (own := software()) != expected:
        part = next(part for part in expected if own.get(part) != expected[part])
        raise RuntimeError(f"It has {part} {own.get(part)}, and this is {expected[part]}.")
    worker = get_worker()
    key = worker.get_current_task()

    def is_wanted() -> bool:
        task = worker.state.tasks.get(key)
        alive = worker.status in (Status.running, Status.paused, Status.closing_gracefully)
        return alive and task is not None and task.state != "cancelled"

    with _SEATS.setdefault((study, seat), _Seat(seat)).taken(linger) as pool:
        ticket = pool.submit(*pickle.loads(order))
        while pool.tickets:
            if not is_wanted():
                pool.cancel(ticket)
            elif event := pool.next_event(POLL_SECONDS):
                worker.log_event(TOPIC, (key, pickle.dumps(event)))


class _Seat:
    """One study's process, kept from job to job. Nobody says when a killed study is over."""

    def __init__(self, number: int) -> None:
        self._pool, self._lock = LocalPool(1, first_seat=number), Lock()
        self._visits = 0

    @contextmanager
    def taken(self, linger: float) -> Iterator[LocalPool]:
        with self._lock:  # a cancelled job's task may not have left yet
            self._visits += 1
            try:
                yield self._pool
            finally:
                timer = Timer(linger, self._vacate, [self._visits])
                timer.daemon = True
                timer.start()

    def _vacate(self, visit: int) -> None:
        if visit == self._visits:
            with self._lock:
                if visit == self._visits:
                    self._pool.close()


_SEATS: dict[tuple[str, int], _Seat] = {}
