"""What a pool tells its owner about a job, which is known by the ticket that `submit` gave."""

from dataclasses import dataclass
from typing import Any

from tuner.errors import InputError, TrainingError

TOPIC = "tuner"
"""Of events on a cluster. One for all studies, since a scheduler never forgets a topic."""


@dataclass(frozen=True)
class Started:
    """For the pool alone."""

    ticket: int


@dataclass(frozen=True)
class Reported:
    ticket: int
    report: Any


@dataclass(frozen=True)
class Finished:
    ticket: int
    result: Any


@dataclass(frozen=True)
class Failed:
    ticket: int
    reason: str
    """A traceback, how the process died, or the message of an `InputError`."""
    bad_input: bool = False
    overran: bool = False
    """It hung, or ran out of memory."""

    @property
    def gist(self) -> str:
        return self.reason.strip().rpartition("\n")[2]

    def as_error(self, preface: str = "") -> Exception:
        return InputError(self.reason) if self.bad_input else TrainingError(preface + self.reason)


type Event = Reported | Finished | Failed
