"""A worker process: pickled orders from its pool on stdin, pickled events on stdout."""

import os
import pickle
import pkgutil
import threading
import traceback
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from tuner.errors import InputError
from tuner.workers.events import Event, Failed, Finished, Reported


class Cancelled(BaseException):
    """Unwinds a job from inside its `report`. No `except Exception` on the way can stop it."""


class Worker:
    def __init__(self) -> None:
        # The pipes move aside, so that an environment that prints or reads cannot corrupt them.
        self._orders, self._events = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._jobs: SimpleQueue[tuple[int, str, Any]] = SimpleQueue()
        self._last_cancelled = -1

    def serve(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        while True:
            with suppress(Cancelled):
                self._send(self._run(*self._jobs.get()))

    def _listen(self) -> None:
        try:
            while True:
                ticket, function, job = pickle.load(self._orders)
                if function is None:
                    self._last_cancelled = ticket
                else:
                    self._jobs.put((ticket, function, job))
        finally:
            os._exit(0)  # the pool has closed or died, and no one is left to work for

    def _run(self, ticket: int, function: str, job: Any) -> Event:
        def report(value: Any) -> None:
            if ticket <= self._last_cancelled:
                raise Cancelled
            self._send(Reported(ticket, value))

        try:
            return Finished(ticket, pkgutil.resolve_name(function)(job, report))
        except InputError as error:
            return Failed(ticket, str(error), bad_input=True)
        except Exception:
            return Failed(ticket, traceback.format_exc())

    def _send(self, event: Event) -> None:
        try:
            self._events.write(pickle.dumps(event))
            self._events.flush()
        except BrokenPipeError:
            os._exit(0)


if __name__ == "__main__":
    Worker().serve()
