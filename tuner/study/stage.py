"""A stage of a study, and the loop that keeps the workers supplied with its jobs."""

from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from tuner.errors import InputError, TrainingError
from tuner.training.job import Job, Progress, Result
from tuner.workers import Failed, Finished, Pool, Reported

TRAIN = "tuner.training.loop:run"  # by name, so that the coordinator never imports torch
TICK_SECONDS = 0.25

Key = TypeVar("Key")


@dataclass(frozen=True)
class Snapshot:
    """Where a study stands."""

    stage: str
    done: int
    total: int
    running: dict[str, float]
    """The share of its steps that each running job has taken, by a short name."""
    best: str | None
    seconds_left: float | None


class Watcher(Protocol):
    def show(self, snapshot: Snapshot, news: str | None = None) -> None:
        """Called several times a second. `news` is a line about a job that has just ended."""


class Stage(Generic[Key]):
    """Hands out jobs, each with a key of its own choosing, and takes in what comes of them."""

    def next_job(self) -> tuple[Key, Job] | None:
        raise NotImplementedError

    def on_progress(self, key: Key, progress: Progress) -> str | None:
        """Returning news ends the job."""
        raise NotImplementedError

    def on_result(self, key: Key, result: Result) -> str:
        """Returns the news."""
        raise NotImplementedError

    def on_failure(self, key: Key, reason: str) -> str:
        """Returns the job's name."""
        raise NotImplementedError

    def out_of_time(self) -> bool:
        """Whether to drop the running jobs and end the stage."""
        raise NotImplementedError

    def snapshot(self) -> Snapshot:
        raise NotImplementedError

    def run(self, pool: Pool, watcher: Watcher) -> None:
        keys: dict[int, Key] = {}
        news = None
        while not self.out_of_time():
            while pool.busy < pool.size and (assignment := self.next_job()):
                key, job = assignment
                keys[pool.submit(TRAIN, job)] = key
            if keys or news:
                watcher.show(self.snapshot(), news)
            if not keys:
                return

            news = None
            match pool.next_event(TICK_SECONDS):
                case Reported(ticket, progress):
                    if news := self.on_progress(keys[ticket], progress):
                        pool.cancel(ticket)
                        del keys[ticket]
                case Finished(ticket, result):
                    news = self.on_result(keys.pop(ticket), result)
                case Failed(ticket, reason, bad_input):
                    name = self.on_failure(keys.pop(ticket), reason)
                    if bad_input:
                        raise InputError(reason)
                    raise TrainingError(f"The study stopped, because {name} failed.\n{reason}")
        for ticket in keys:
            pool.cancel(ticket)
