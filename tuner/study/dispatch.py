"""The loop that keeps the workers supplied with a study's tasks, stage after stage."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from time import monotonic
from typing import Any, Protocol

from tuner.config import model_for
from tuner.study.budget import Budget
from tuner.study.failures import Failures
from tuner.study.interrupts import deferred_interrupts
from tuner.training.job import Job, Progress, Result
from tuner.workers import Event, Failed, Finished, Pool, Reported

TRAIN = "tuner.training.loop:run_together"  # by name, so that the coordinator never imports torch
TICK_SECONDS = 0.25


class Task(Protocol):
    """What one worker trains: some hyperparameters on some seeds and environments.

    Each `on_` method returns a line of news if the task has ended.
    """

    key: Hashable
    name: str
    jobs: list[Job]

    def on_progress(self, parts: list[Progress]) -> str | None: ...

    def on_result(self, results: list[Result]) -> str: ...

    def on_divergence(self, reason: str) -> str: ...

    def on_failure(self, failure: Failed) -> None: ...


@dataclass(frozen=True)
class Snapshot:
    """Where a study stands."""

    stage: str
    done: int
    total: int
    best: str | None
    seconds_left: float | None
    running: Mapping[str, float] | None = None
    """The share of its steps that each running task has taken, by its name."""


class Watcher(Protocol):
    def show(self, snapshot: Snapshot, news: str | None = None) -> None:
        """Called several times a second. `news` is a line about a task that has just ended."""

    def say(self, line: str) -> None:
        """News of the workers or the storage."""


class Stage(Protocol):
    def is_over(self) -> bool: ...

    def wants(self, key: Hashable) -> bool:
        """Whether a task that the stage before left running is still of use."""

    def next_task(self, running: Collection[Hashable]) -> Task | None:
        """The stage's own, or else one that a later stage will probably need."""

    def think_ahead(self) -> None:
        """Called while all workers have what work there is."""

    def snapshot(self, shares: Mapping[Hashable, float]) -> Snapshot: ...


def jobs_for(
    templates: Sequence[Job], hyperparams: dict[str, Any], seeds: Sequence[int], *, final: bool
) -> list[Job]:
    """For each seed, a job on each environment."""
    return [
        replace(template, hyperparams=hyperparams, seed=seed, final=final)
        for seed in seeds
        for template in templates
    ]


class Dispatcher:
    def __init__(self, pool: Pool, budget: Budget, watcher: Watcher, failures: Failures) -> None:
        self._pool, self._budget, self._watcher, self._failures = pool, budget, watcher, failures
        budget.workers = max(1, pool.size)
        self._tasks: dict[int, Task] = {}
        self._shares: dict[Hashable, float] = {}
        self._shown = 0.0

    def run(self, stage: Stage) -> None:
        """Until the stage is over. Tasks that it began for later stages go on."""
        for ticket, task in list(self._tasks.items()):
            if not stage.wants(task.key):
                self._pool.cancel(ticket)
                self._forget(ticket)
        news, self._shown = None, -TICK_SECONDS
        with deferred_interrupts() as stop_if_interrupted:
            while not stage.is_over():
                while len(self._tasks) < self._pool.size and (new := stage.next_task(self._shares)):
                    self._start(new)
                self._show(stage, news)
                stage.think_ahead()
                event = self._pool.next_event(TICK_SECONDS)
                self._budget.workers = max(1, self._pool.size)
                news = self._take(event) if event else None
                if event and news:
                    self._forget(event.ticket)
                stop_if_interrupted()
        if news:
            self._show(stage, news)

    def _start(self, task: Task) -> None:
        job = task.jobs[0]
        pause = model_for(job.algo).parse(job.hyperparams).cycle_seconds
        ticket = self._pool.submit(TRAIN, task.jobs, pause)
        self._tasks[ticket], self._shares[task.key] = task, 0.0
        self._failures.note_start(task.key)

    def _take(self, event: Event) -> str | None:
        task = self._tasks[event.ticket]
        match event:
            case Reported(ticket, parts):
                total_steps = task.jobs[0].hyperparams["runner_kwargs"]["total_steps"]
                self._shares[task.key] = min(part.steps for part in parts) / total_steps
                if news := task.on_progress(parts):
                    self._pool.cancel(ticket)
                return news
            case Finished(_, results):
                return task.on_result(results)
            case Failed(overran=True):
                return task.on_divergence(event.reason)
        task.on_failure(event)
        self._failures.note_failure(task.key, event)
        return f"{task.name} failed: {event.gist}"

    def _forget(self, ticket: int) -> None:
        del self._shares[self._tasks.pop(ticket).key]

    def _show(self, stage: Stage, news: str | None) -> None:
        if news or monotonic() - self._shown >= TICK_SECONDS:
            running = {task.name: self._shares[task.key] for task in self._tasks.values()}
            self._watcher.show(replace(stage.snapshot(self._shares), running=running), news)
            self._shown = monotonic()
