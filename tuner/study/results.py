"""What a study has found so far, as plain data."""

from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Literal, NamedTuple

from tuner.training.job import Progress

type State = Literal[
    "waiting",  # for a worker, or interrupted and to run again
    "running",
    "complete",
    "pruned",
    "diverged",
    "failed",
    "foreign",  # added by another program, and ignored
]
FINISHED: tuple[State, ...] = ("complete", "pruned", "diverged")
"""The states that count towards `--trials`."""

SCORED_POINTS = 3


@dataclass
class Trial:
    """One set of hyperparameters, as the search trains it."""

    number: int
    hyperparams: dict[str, Any]
    seeds: list[int]
    point: dict[str, float]
    """Its coordinates in the space, or the nearest ones if it lies outside."""
    is_baseline: bool = False
    state: State = "waiting"
    progress: Progress = field(default_factory=Progress)
    """Of all its runs together."""
    reason: str | None = None
    """Why it did not complete."""
    span: tuple[float, float] | None = None
    """When it began and ended, in seconds since 1970, if it was read from the storage so."""

    @property
    def name(self) -> str:
        return "the baseline" if self.is_baseline else f"trial {self.number}"

    @property
    def score(self) -> float:
        return fmean(self.progress.curve[-SCORED_POINTS:])


@dataclass(frozen=True)
class Run:
    """A trial's hyperparameters trained again, on a seed of the confirmation or the test."""

    trial: int
    seed: int
    final_return: float | None
    """Normalised, if there are several environments. None if it diverged or kept failing."""
    progress: Progress
    env_returns: list[float | None]
    reason: str | None = None
    """Why it has no return."""
    failed: bool = False
    """It ended in an error each time, which says nothing sure about the hyperparameters."""


class Scale(NamedTuple):
    """Two returns on an environment, which give its normalised scores their scale."""

    random: float
    baseline: float


@dataclass
class Round:
    """One confirmation and test of the search so far. An extended study has several."""

    searched: int
    """Finished trials when it began."""
    requested: int
    """The `--trials` that it answers. More than `searched` if time ran out."""
    candidates: list[int]
    """Trial numbers: the baseline's, then the finalists'."""
    confirm_seeds: list[int]
    test_seeds: list[int]
    winner: int | None = None
    interval: tuple[float, float] | None = None
    """95% interval on the winner's mean test return minus the baseline's."""
    finished: bool = False
