"""The connection to a Dask scheduler: tasks on named workers, and what they publish."""

import pickle
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any
from uuid import uuid4

from distributed import Client, Future

from tuner.errors import InputError
from tuner.workers.events import TOPIC, Event, Failed

SERVE = "tuner.workers.remote:serve"
CONNECT_SECONDS, ANSWER_SECONDS = 10, 60
LINGER_SECONDS = 30.0
"""For which a worker's process waits for the study's next job."""

type Message = tuple[str, Event | None]
"""A task's key and its news. None says that the task is gone."""


class Scheduler:
    def __init__(self, address: str) -> None:
        if not re.fullmatch(r"((tcp|tls)://)?([\w.-]+|\[[0-9a-f:]+\]):[0-9]{1,5}", address):
            raise InputError("--cluster takes a Dask scheduler's address, like tcp://host:8786.")
        self.address, self._was_cut_off = address, False
        self.inbox: SimpleQueue[Message] = SimpleQueue()
        self._name, self._futures = f"tuner-{uuid4().hex}", dict[str, Future[None]]()
        try:
            with warnings.catch_warnings(action="ignore"):  # we compare the versions that matter
                self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
        self._client.subscribe_topic(TOPIC, self._note_event)

    def threads(self) -> dict[str, int]:
        """Of each worker, by its address."""
        try:
            if self._is_connected():
                return dict(self._client.nthreads(callback_timeout=ANSWER_SECONDS))
        except OSError:
            pass
        raise self._lost()

    def start(
        self, worker: str, seat: int, order: tuple[str, Any, float], expected: dict[str, str] | None
    ) -> str:
        """Returns the task's key. The worker refuses it unless its software is as `expected`."""
        if not self._is_connected():
            raise self._lost()
        key = f"{self._name}-{uuid4().hex}"
        arguments = expected, self._name, seat, LINGER_SECONDS, pickle.dumps(order)
        future = self._client.submit(_caller(SERVE), *arguments, key=key, workers=[worker])
        future.add_done_callback(self._note_end)
        self._futures[key] = future
        return key

    def drop(self, key: str) -> None:
        """Forget a task, which stops it if it still runs."""
        self._futures.pop(key).release()

    def close(self) -> None:
        with suppress(TimeoutError):
            self._client.close(timeout=CONNECT_SECONDS)

    def _is_connected(self) -> bool:
        return self._client.status == "running" and not self._was_cut_off

    def _lost(self) -> InputError:
        return InputError(
            f"The Dask scheduler at {self.address} is gone. The same command resumes the study."
        )

    def _note_event(self, event: tuple[float, tuple[str, bytes]]) -> None:
        key, packed = event[1]
        if key.startswith(self._name):
            self.inbox.put((key, pickle.loads(packed)))

    def _note_end(self, future: Future[None]) -> None:
        key, failure = str(future.key), None
        if key in self._futures and future.status == "cancelled":
            self._was_cut_off = True  # Dask may connect again, but without tasks or subscription
        if key in self._futures and future.status == "error":
            error = future.exception()
            lacking = "It lacks this version of tuner: " if isinstance(error, ImportError) else ""
            failure = Failed(0, f"{lacking}{error}")
        self.inbox.put((key, failure))


def _caller(name: str) -> Callable[..., None]:
    """A local function travels as its code, so the scheduler needs no tuner to unpack it."""

    def call(*arguments: Any) -> None:
        from pkgutil import resolve_name

        resolve_name(name)(*arguments)

    return call
