"""What a pool tells its owner about a job, which is known by the ticket that `submit` gave."""

from dataclasses import dataclass
from typing import Any, TypeAlias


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


Event: TypeAlias = Reported | Finished | Failed
