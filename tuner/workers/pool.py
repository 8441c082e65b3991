"""A pool of worker processes on this machine.

They are plain subprocesses: `multiprocessing` would import the user's script again in each, which
fails in a notebook and recurses in a script that has no `__main__` guard.
"""

import itertools
import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any, Self, TypeAlias, cast

from tuner.workers.events import Event, Failed, Reported

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
_Inbox: TypeAlias = "SimpleQueue[tuple[_Process, Event | None]]"


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Pool:
    """Up to `size` processes, each started when first needed and reused from then on."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._tickets = itertools.count()
        self._inbox: _Inbox = SimpleQueue()
        self._processes: list[_Process] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for process in self._processes:
            process.end()

    @property
    def busy(self) -> int:
        return sum(process.ticket is not None for process in self._processes)

    def submit(self, function: str, job: Any) -> int:
        """Have an idle worker call `function(job, report)`, named as "module:function"."""
        assert self.busy < self.size
        process = next((p for p in self._processes if p.ticket is None), None)
        if process is None:
            self._processes.append(process := _Process(self._inbox))
        process.ticket = next(self._tickets)
        process.send(function, job)
        return process.ticket

    def cancel(self, ticket: int) -> None:
        """The job stops at its next report, unheard. Its worker can be given another at once."""
        process = next(p for p in self._processes if p.ticket == ticket)
        process.send(None, None)
        process.ticket = None

    def next_event(self, timeout: float | None = None) -> Event | None:
        """The next news of a live job, or None after `timeout` seconds without any."""
        while True:
            try:
                process, event = self._inbox.get(timeout=timeout)
            except Empty:
                return None
            if event is None:
                self._processes.remove(process)
                cause = process.end(patience=5)
                if process.ticket is not None:
                    return Failed(process.ticket, f"The worker process died: {cause}.")
            elif event.ticket == process.ticket:
                if not isinstance(event, Reported):
                    process.ticket = None
                return event


class _Process:
    def __init__(self, inbox: _Inbox) -> None:
        self.ticket: int | None = None
        search_path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
        self._popen = subprocess.Popen(
            [sys.executable, "-P", "-m", "tuner.workers.process"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": search_path},
            start_new_session=True,  # Ctrl-C is for the pool's owner to handle
        )
        self._orders = cast(IO[bytes], self._popen.stdin)
        threading.Thread(target=self._relay, args=[inbox], daemon=True).start()

    def send(self, function: str | None, job: Any) -> None:
        with suppress(BrokenPipeError):  # the relay reports the death
            self._orders.write(pickle.dumps((self.ticket, function, job)))
            self._orders.flush()

    def end(self, patience: float = 0) -> str:
        """Make sure that the process is gone, and say how it went."""
        with suppress(subprocess.TimeoutExpired):
            self._popen.wait(patience)
        self._popen.kill()
        with suppress(BrokenPipeError):
            self._orders.close()
        status = self._popen.wait()
        return f"exit status {status}" if status >= 0 else signal.Signals(-status).name

    def _relay(self, inbox: _Inbox) -> None:
        try:
            with cast(IO[bytes], self._popen.stdout) as events:
                while True:
                    inbox.put((self, pickle.load(events)))
        except (EOFError, pickle.UnpicklingError):
            pass
        finally:
            inbox.put((self, None))
