"""A pool of worker processes on this machine, which outlives any of them."""

import itertools
import math
import signal
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any

from tuner import machine
from tuner.workers.events import Event, Failed, Reported, Started
from tuner.workers.handle import Handle, Inbox, Order
from tuner.workers.pool import ROUND_SECONDS, Pool

LEAST_PATIENCE, FIRST_PATIENCE, PATIENCE_FACTOR = 30.0, 600.0, 20
"""A job hangs once it has been silent for this many times its kind's longest silence so far."""
MEMORY_SHARE = 0.9
"""Of all memory. Beyond it, the largest worker goes before the kernel picks a victim."""


class LocalPool(Pool):
    """Up to `size` processes, each started when first needed and reused from then on."""

    def __init__(self, size: int, first_seat: int = 0) -> None:
        self.size, self._first_seat = size, first_seat
        self._tickets = itertools.count()
        self._inbox: Inbox = SimpleQueue()
        self._workers: list[Handle] = []
        self._longest_silence: dict[str, float] = {}
        self._memory = MEMORY_SHARE * machine.total_memory()
        self._now, self._next_round, self._last_tick = 0.0, 0.0, monotonic()

    @property
    def tickets(self) -> list[int]:
        return [worker.order.ticket for worker in self._workers if worker.order]

    def submit(self, function: str, job: Any, pause: float = 0.0) -> int:
        assert len(self.tickets) < self.size
        order = Order(next(self._tickets), function, job, pause, machine.memory_kills())
        idle = (worker for worker in self._workers if worker.order is None)
        self._give(order, min(idle, key=lambda worker: worker.seat, default=None))
        return order.ticket

    def cancel(self, ticket: int) -> None:
        next(w for w in self._workers if w.order and w.order.ticket == ticket).cancel()

    def close(self) -> None:
        while self._workers:
            self._workers.pop().end()

    def next_event(self, timeout: float = math.inf) -> Event | None:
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
            taken = {other.seat for other in self._workers}
            seat = next(n for n in itertools.count(self._first_seat) if n not in taken)
            self._workers.append(worker := Handle(self._inbox, seat))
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
