"""The second and third stages: chosen trials train again, on seeds that the search never used."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

from tuner.errors import InputError
from tuner.study.budget import Budget, run_seconds
from tuner.study.record import Record
from tuner.study.results import Run
from tuner.study.stage import Snapshot, Stage
from tuner.training.job import Job, Progress, Result

RunKey: TypeAlias = tuple[int, int]
"""A trial's number and a seed."""


class Retraining(Stage[RunKey]):
    """Every trial on every seed, except for the runs that are already stored."""

    def __init__(
        self,
        name: str,
        record: Record,
        budget: Budget,
        job: Job,
        trials: Sequence[int],
        seeds: Sequence[int],
        seconds_after: float = 0.0,
    ) -> None:
        """`seconds_after` is the estimate for whatever follows this stage."""
        self._name, self._record, self._budget, self._job = name, record, budget, job
        self._seconds_after = seconds_after
        steps = record.definition.steps
        self._seconds = {n: run_seconds(record.trials[n].progress, steps) for n in trials}
        self._all = [(trial, seed) for trial in self._seconds for seed in seeds]
        # The longest go first, so that the workers finish together.
        self._queue = [key for key in self._all if key not in record.runs]
        self._queue.sort(key=lambda key: -self._seconds[key[0]])
        self._running: dict[RunKey, float] = {}

    def next_job(self) -> tuple[RunKey, Job] | None:
        if not self._queue:
            return None
        trial, seed = key = self._queue.pop(0)
        self._running[key] = 0.0
        return key, replace(
            self._job, hyperparams=self._record.trials[trial].hyperparams, seed=seed
        )

    def on_progress(self, key: RunKey, progress: Progress) -> None:
        self._running[key] = progress.steps / self._record.definition.steps

    def on_result(self, key: RunKey, result: Result) -> str:
        del self._running[key]
        self._record.add_run(Run(*key, result.final_return, result.progress))
        outcome = (
            f"diverged: {result.diverged}" if result.diverged else f"{result.final_return:,.1f}"
        )
        return f"{self._label(key)}: {outcome}"

    def on_failure(self, key: RunKey, reason: str) -> str:
        return self._label(key)

    def out_of_time(self) -> bool:
        if self._budget.seconds_left <= 0 and (self._queue or self._running):
            raise InputError(
                f"The timeout came before the {self._name} stage could finish. Run the same "
                "command to finish it."
            )
        return False

    def snapshot(self) -> Snapshot:
        shares = dict.fromkeys(self._queue, 0.0) | self._running
        seconds = [self._seconds[trial] * (1 - share) for (trial, _), share in shares.items()]
        return Snapshot(
            stage=self._name,
            done=len(self._all) - len(shares),
            total=len(self._all),
            running={self._label(key): share for key, share in self._running.items()},
            best=None,
            seconds_left=self._budget.wall_seconds(seconds) + self._seconds_after,
        )

    def _label(self, key: RunKey) -> str:
        return f"{self._record.trials[key[0]].name}, seed {key[1]}"
