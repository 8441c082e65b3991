"""A worker process: pickled orders from its pool on stdin, pickled events on stdout."""

import ctypes
import faulthandler
import gc
import itertools
import os
import pickle
import pkgutil
import re
import signal
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import psutil

from tuner.errors import InputError
from tuner.workers.events import Event, Failed, Finished, Reported, Started

LEAK_BYTES = 500 * 10**6
PR_SET_PDEATHSIG = 1
_NO_MEMORY = re.compile(
    "out of memory|allocate memory|ALLOC_FAILED|Failed to allocate", re.IGNORECASE
)
"""As torch, cuBLAS, MuJoCo, Warp and the system say it."""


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
        own, sizes = psutil.Process(), list[int]()
        for done in itertools.count(1):
            with suppress(Cancelled):
                self._send(self._run(*self._jobs.get()))
            gc.collect()  # environments are full of cycles
            if done <= 2:  # a check, then a run: what they leave is imports, which are for good
                gc.freeze()
                sizes.clear()
            sizes.append(own.memory_info().rss)
            # One leap is no leak: it may have been the first job on a GPU.
            leap = max((after - before for before, after in itertools.pairwise(sizes)), default=0)
            if sizes[-1] - sizes[0] - max(leap, 0) > LEAK_BYTES:
                os._exit(0)  # the pool gives the next job to a new process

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

        self._send(Started(ticket))
        try:
            return Finished(ticket, pkgutil.resolve_name(function)(job, report))
        except InputError as error:
            return Failed(ticket, str(error), bad_input=True)
        except Exception as error:
            if isinstance(error, MemoryError) or _NO_MEMORY.search(str(error)):
                detail = str(error).partition("\n")[0]
                return Failed(ticket, f"It ran out of memory. {detail}".strip(), overran=True)
            return Failed(ticket, traceback.format_exc())

    def _send(self, event: Event | Started) -> None:
        try:
            self._events.write(pickle.dumps(event))
            self._events.flush()
        except BrokenPipeError:
            os._exit(0)


def _defer_to_the_pool() -> None:
    # A scheduler signals every process of a job. The pool's owner stops, and then ends this one.
    signal.signal(signal.SIGTERM, lambda *_: None)
    if sys.platform == "linux":
        # Native code that hangs can keep `_listen` from ever seeing that the pool has died.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        with suppress(OSError):  # when memory runs out, the kernel takes a worker first
            Path("/proc/self/oom_score_adj").write_text("1000")


if __name__ == "__main__":
    faulthandler.enable()
    _defer_to_the_pool()
    Worker().serve()
