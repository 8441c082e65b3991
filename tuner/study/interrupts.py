"""Stopping at a moment of our choosing.

Raised at any other, a `KeyboardInterrupt` can land in a library that swallows it.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def deferred_interrupts() -> Iterator[Callable[[], None]]:
    """Gives a function that raises the interrupt, if one has come. A second one does not wait."""
    received: list[int] = []

    def check() -> None:
        if received:
            raise KeyboardInterrupt

    def note(number: int, frame: object) -> None:
        check()
        received.append(number)

    with ExitStack() as handlers:
        handlers.callback(check)  # last of all, and whatever else has gone wrong
        for number in (signal.SIGINT, signal.SIGTERM):
            interrupts = signal.getsignal(number) is signal.default_int_handler
            if interrupts and threading.current_thread() is threading.main_thread():
                handlers.callback(signal.signal, number, signal.signal(number, note))
        yield check
