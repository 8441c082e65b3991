"""A pool of worker processes on this machine, which outlives any of them."""

import itertools
import signal
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any, Self

from tuner import machine
from tuner.errors import InputError
from tuner.workers.events import Event, Failed, Finished, Reported, Started
from tuner.workers.handle import Handle, Inbox, Order

ROUND_SECONDS = 0.5
"""Between two looks at the workers' silence and memory."""
LEAST_PATIENCE, FIRST_PATIENCE, PATIENCE_FACTOR = 30.0, 600.0, 20
"""A job hangs once it has been silent for this many times its kind's longest silence so far."""
MEMORY_SHARE = 0.9
"""Of all memory. Beyond it, the largest worker goes before the kernel picks a victim."""


class Pool:
    """Up to `size` processes, each started when first needed and reused from then on."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._tickets = itertools.count()
        self._inbox: Inbox = SimpleQueue()
        self._workers: list[Handle] = []
        self._longest_silence: dict[str, float] = {}
        self._memory = MEMORY_SHARE * machine.total_memory()
        self._now, self._next_round, self._last_tick = 0.0, 0.0, monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for worker in self._workers:
            worker.end()

    @property
    def busy(self) -> int:
        return sum(worker.order is not None for worker in self._workers)

    def submit(self, function: str, job: Any, pause: float = 0.0) -> int:
        """Have an idle worker call `function(job, report)`, named as "module:function".

        `pause` is the longest that the job is known to need between two reports.
        """
        assert self.busy < self.size
        order = Order(next(self._tickets), function, job, pause, machine.memory_kills())
        idle = next((worker for worker in self._workers if worker.order is None), None)
        self._give(order, idle)
        return order.ticket

    def call(self, function: str, job: Any, timeout: float = float("inf")) -> Any:
        """Run one job on an idle pool, and return its result or raise its error."""
        assert not self.busy
        self.submit(function, job)
        if (event := self.next_event(timeout)) is None:
            raise InputError("The timeout came while the environment was still being tried out.")
        if isinstance(event, Failed):
            raise event.as_error()
        assert isinstance(event, Finished)
        return event.result

    def cancel(self, ticket: int) -> None:
        """The job stops at its next report, unheard. Its worker can be given another at once."""
        next(w for w in self._workers if w.order and w.order.ticket == ticket).cancel()

    def next_event(self, timeout: float = float("inf")) -> Event | None:
        """The next news of a live job, or None after `timeout` seconds without any."""
        deadline = monotonic() + timeout
        while (left := deadline - monotonic()) > 0:
            self._tick()
            if self._now >= self._next_round and (failure := self._make_round()):
                return failure
            try:
                worker, message = self._inbox.get(timeout=min(left, ROUND_SECONDS))
            except Empty:
                continue
            if worker in self._workers and (event := self._hear(worker, message)):
                return event
        return None

    def _tick(self) -> None:
        """Time passes only while the pool listens, so that a suspended owner sees no hangs."""
        last, self._last_tick = self._last_tick, monotonic()
        self._now += min(self._last_tick - last, 2 * ROUND_SECONDS)

    def _give(self, order: Order, worker: Handle | None = None) -> None:
        if worker is None:
            self._workers.append(worker := Handle(self._inbox))
        worker.give(order)
        worker.heard = self._now

    def _hear(self, worker: Handle, message: Event | Started | None) -> Event | None:
        order = worker.order
        if message is None:
            return self._bury(worker)
        if order is None or message.ticket != order.ticket:
            return None
        if isinstance(message, Started):
            order.started = True
            return None
        self._tick()
        longest = self._longest_silence.get(order.function, 0)
        self._longest_silence[order.function] = max(longest, self._now - worker.heard)
        worker.heard = self._now
        if not isinstance(message, Reported):
            worker.order = None
        if isinstance(message, Failed):  # there is no knowing what state it was left in
            self._remove(worker, "")
        return message

    def _make_round(self) -> Failed | None:
        self._next_round = self._now + ROUND_SECONDS
        for worker in self._workers:
            if worker.order and (silence := self._now - worker.heard) > self._patience(
                worker.order
            ):
                return self._remove(worker, f"It hung, for {silence:.0f} s.", overran=True)
        memory = {worker: worker.memory() for worker in self._workers}
        if sum(memory.values()) > self._memory:
            largest = max(memory, key=memory.__getitem__)
            reason = f"It ran out of memory, at {memory[largest] / 1e9:.1f} GB."
            return self._remove(largest, reason, overran=True)
        return None

    def _patience(self, order: Order) -> float:
        longest = self._longest_silence.get(order.function, FIRST_PATIENCE / PATIENCE_FACTOR)
        return max(LEAST_PATIENCE, PATIENCE_FACTOR * max(longest, order.pause))

    def _bury(self, worker: Handle) -> Failed | None:
        status = worker.end(patience=5)
        cause = f"exit status {status}" if status >= 0 else signal.Signals(-status).name
        if (
            cause == "SIGKILL"
            and worker.order
            and machine.memory_kills() > worker.order.memory_kills
        ):
            return self._remove(worker, "It ran out of memory, and was killed.", overran=True)
        return self._remove(worker, f"The worker process died: {cause}.")

    def _remove(self, worker: Handle, reason: str, *, overran: bool = False) -> Failed | None:
        """Its job fails, unless that had not begun and an earlier one is to blame."""
        self._workers.remove(worker)
        worker.end()
        if (order := worker.order) is None:
            return None
        if not order.started and worker.orders_given > 1:
            self._give(order)
            return None
        return Failed(order.ticket, reason, overran=overran)
