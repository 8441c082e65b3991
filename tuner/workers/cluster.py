"""A pool on a Dask cluster, whose workers may come and go. Each of their threads is a seat."""

import itertools
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from queue import Empty
from time import monotonic
from typing import Any, NamedTuple

from tuner.errors import InputError
from tuner.workers.events import Event, Failed, Finished, Reported
from tuner.workers.pool import ROUND_SECONDS, TOO_LATE, Pool
from tuner.workers.scheduler import Scheduler
from tuner.workers.software import software

MAX_LOSSES = 3
"""A job that has lost this many workers may be what kills them."""


class Seat(NamedTuple):
    number: int
    """Among those of its machine."""
    worker: str


@dataclass
class Order:
    ticket: int | None
    """None for a new worker's examination."""
    call: tuple[str, Any, float]
    losses: int = 0


class ClusterPool(Pool):
    """Its workers get jobs once they have passed the `survey`, which must therefore come first."""

    def __init__(
        self, address: str, limit: int, say: Callable[[str], None], room: Callable[[Any], int]
    ) -> None:
        self._scheduler, self._limit, self._say = Scheduler(address), limit, say
        self._room = room
        self.size, self._tickets, self._next_round = 0, itertools.count(), 0.0
        self._seats: dict[str, list[Seat]] = {}
        self._admitted: set[str] = set()
        self._free: set[Seat] = set()
        self._waiting: deque[Order] = deque()
        self._running: dict[str, tuple[Order, Seat]] = {}
        self._software = software()
        self._examination: tuple[str, Any, float]
        self._answer: Finished | None = None
        self._is_under_way = False

    @property
    def tickets(self) -> list[int]:
        orders = [*self._waiting, *(order for order, _ in self._running.values())]
        return [order.ticket for order in orders if order.ticket is not None]

    def survey(self, function: str, job: Any, timeout: float = math.inf) -> Any:
        self._examination, deadline = (function, job, 0.0), monotonic() + timeout
        self._take_roll()
        if not self._seats:
            self._say(f"Waiting for a worker to join {self._scheduler.address}.")
        while self._running or self._answer is None:
            if monotonic() > deadline:
                raise InputError(TOO_LATE if self._seats else "No worker came before the timeout.")
            self.next_event(0.05)
        self._is_under_way = True
        self._say(f"The cluster has room for {self.size} at once.")
        return self._answer.result

    def submit(self, function: str, job: Any, pause: float = 0.0) -> int:
        ticket = next(self._tickets)
        self._waiting.append(Order(ticket, (function, job, pause)))
        self._place()
        return ticket

    def cancel(self, ticket: int) -> None:
        self._waiting = deque(order for order in self._waiting if order.ticket != ticket)
        for key in [key for key, (order, _) in self._running.items() if order.ticket == ticket]:
            self._end(key)

    def next_event(self, timeout: float = math.inf) -> Event | None:
        deadline = monotonic() + timeout
        while (left := deadline - monotonic()) > 0:
            if monotonic() >= self._next_round:
                self._take_roll()
            self._place()
            try:
                key, news = self._scheduler.inbox.get(timeout=min(left, ROUND_SECONDS))
            except Empty:
                continue
            if key in self._running and (event := self._hear(key, news)):
                return event
        return None

    def close(self) -> None:
        self._scheduler.close()

    def _hear(self, key: str, news: Event | None) -> Event | None:
        order, seat = self._running[key]
        if not isinstance(news, Reported):
            self._end(key)
        if news is None:
            self._dismiss(seat.worker)  # it is shutting down, if it is still there
        if order.ticket is None:
            if news and not isinstance(news, Reported):
                self._judge(seat.worker, news)
            return None
        if news:
            return replace(news, ticket=order.ticket)
        order.losses += 1
        if order.losses == MAX_LOSSES:
            return Failed(order.ticket, f"{MAX_LOSSES} Dask workers were lost while they ran it.")
        self._waiting.appendleft(order)
        return None

    def _place(self) -> None:
        while self._waiting and self._free:
            self._free.remove(seat := min(self._free))  # the first seats have the GPUs
            self._start(self._waiting.popleft(), seat)

    def _start(self, order: Order, seat: Seat) -> None:
        expected = self._software if order.ticket is None else None
        key = self._scheduler.start(seat.worker, seat.number, order.call, expected)
        self._running[key] = order, seat

    def _end(self, key: str) -> None:
        self._scheduler.drop(key)
        _, seat = self._running.pop(key)
        if seat.worker in self._admitted:
            self._free.add(seat)

    def _take_roll(self) -> None:
        threads = self._scheduler.threads()
        for worker in self._seats.keys() - threads.keys():
            self._dismiss(worker)
            del self._seats[worker]
            for key, (_, seat) in self._running.items():
                if seat.worker == worker:  # after whatever it had still sent
                    self._scheduler.inbox.put((key, None))
        for worker in threads.keys() - self._seats.keys():
            neighbours = (s for w, s in self._seats.items() if _host(w) == _host(worker))
            taken = {seat.number for seats in neighbours for seat in seats}
            numbers = (number for number in itertools.count() if number not in taken)
            self._seats[worker] = [Seat(next(numbers), worker) for _ in range(threads[worker])]
            self._start(Order(None, self._examination), self._seats[worker][0])
        self._next_round = monotonic() + ROUND_SECONDS

    def _judge(self, worker: str, outcome: Finished | Failed) -> None:
        if isinstance(outcome, Finished):
            self._answer = self._answer or outcome
            if outcome.result == self._answer.result:
                return self._admit(worker, self._room(outcome.result))
            outcome = Failed(0, f"It finds {outcome.result}, and another {self._answer.result}.")
        refusal = f"The Dask worker {worker} cannot take part. {outcome.gist}"
        if not self._is_under_way:
            raise InputError(refusal)
        return self._say(refusal)

    def _admit(self, worker: str, room: int) -> None:
        if worker in self._seats:
            self._admitted.add(worker)
            del self._seats[worker][room:]
            self._free.update(self._seats[worker])
            self._resize(f"{worker} has joined")

    def _dismiss(self, worker: str) -> None:
        if worker in self._admitted:
            self._admitted.remove(worker)
            self._free.difference_update(self._seats[worker])
            self._resize(f"{worker} has left")

    def _resize(self, cause: str) -> None:
        self.size = min(self._limit, sum(len(self._seats[worker]) for worker in self._admitted))
        if self._is_under_way:
            self._say(f"{cause}. The cluster has room for {self.size} at once.")


def _host(address: str) -> str:
    return address.rpartition(":")[0]
