"""One worker process, as its pool sees it.

It is a plain subprocess: `multiprocessing` would import the user's script again in each, which
fails in a notebook and recurses in a script that has no `__main__` guard.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, cast

import psutil

from tuner.machine import SEAT
from tuner.workers.events import Event, Started

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
type Inbox = SimpleQueue[tuple[Handle, Event | Started | None]]
"""None says that the process has ended."""


@dataclass
class Order:
    ticket: int
    function: str
    job: Any
    pause: float
    """Seconds for which the job is expected to be silent at times."""
    memory_kills: int
    """The kernel's count when the order was given."""
    started: bool = False


class Handle:
    def __init__(self, inbox: Inbox, seat: int) -> None:
        self.seat = seat
        self.order: Order | None = None
        self.orders_given = 0
        self.heard = 0.0
        search_path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
        env = os.environ | _ONE_THREAD | {"PYTHONPATH": search_path, SEAT: str(seat)}
        env.pop(
            "MALLOC_TRIM_THRESHOLD_", None
        )  # Dask's, with which every large array is mapped anew
        self._popen = subprocess.Popen(
            [sys.executable, "-P", "-m", "tuner.workers.process"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=env,
            start_new_session=True,  # Ctrl-C is for the pool's owner to handle
        )
        # Threads take both pipes, so that a process that has stopped reading blocks no one.
        self._outbox: SimpleQueue[bytes] = SimpleQueue()
        threading.Thread(target=self._deliver, daemon=True).start()
        threading.Thread(target=self._relay, args=[inbox], daemon=True).start()

    def give(self, order: Order) -> None:
        self._outbox.put(pickle.dumps((order.ticket, order.function, order.job)))
        self.order = order
        self.orders_given += 1

    def cancel(self) -> None:
        assert self.order is not None
        self._outbox.put(pickle.dumps((self.order.ticket, None, None)))
        self.order = None

    def memory(self) -> int:
        """Resident bytes, without the libraries that all workers share."""
        try:
            info = psutil.Process(self._popen.pid).memory_info()
        except psutil.Error:
            return 0
        return int(info.rss - getattr(info, "shared", 0))

    def end(self, patience: float = 0) -> int:
        """Make sure that the process is gone, with any that it started. Returns its status."""
        with suppress(subprocess.TimeoutExpired):
            self._popen.wait(patience)
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._popen.pid, signal.SIGKILL)
        self._popen.kill()
        self._outbox.put(b"")
        return self._popen.wait()

    def _deliver(self) -> None:
        with suppress(BrokenPipeError), cast(IO[bytes], self._popen.stdin) as orders:
            while message := self._outbox.get():
                orders.write(message)
                orders.flush()

    def _relay(self, inbox: Inbox) -> None:
        try:
            with cast(IO[bytes], self._popen.stdout) as events:
                while True:
                    inbox.put((self, pickle.load(events)))
        except (EOFError, pickle.UnpicklingError):
            pass
        finally:
            inbox.put((self, None))
