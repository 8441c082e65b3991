"""What a pool of workers promises, whether they are on this machine or on a cluster."""

import math
from abc import ABC, abstractmethod
from typing import Any, Self

from tuner.errors import InputError
from tuner.workers.events import Event, Failed, Finished

ROUND_SECONDS = 0.5
"""Between two looks at how the workers are."""
TOO_LATE = "The timeout came while the environment was still being tried out."


class Pool(ABC):
    size: int
    """How many jobs can run at once. It may change whenever the pool is waited on."""

    @property
    @abstractmethod
    def tickets(self) -> list[int]:
        """Of the jobs that have neither ended nor been cancelled."""

    @abstractmethod
    def submit(self, function: str, job: Any, pause: float = 0.0) -> int:
        """Have an idle worker call `function(job, report)`, named as "module:function".

        `pause` is the longest that the job is known to need between two reports. A job whose
        machine is lost starts over on another, under the same ticket.
        """

    @abstractmethod
    def cancel(self, ticket: int) -> None:
        """The job stops at its next report, unheard. Its worker can be given another at once."""

    @abstractmethod
    def next_event(self, timeout: float = math.inf) -> Event | None:
        """The next news of a live job, or None after `timeout` seconds without any."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def call(self, function: str, job: Any, timeout: float = math.inf) -> Any:
        """Run one job on an idle pool, and return its result or raise its error."""
        assert not self.tickets
        self.submit(function, job)
        if (event := self.next_event(timeout)) is None:
            raise InputError(TOO_LATE)
        if isinstance(event, Failed):
            raise event.as_error()
        assert isinstance(event, Finished)
        return event.result

    def survey(self, function: str, job: Any, timeout: float = math.inf) -> Any:
        """As `call`, on every machine. All must give this result, and any that joins later too."""
        return self.call(function, job, timeout)
