"""The first stage: trials, starting with the baseline."""

from collections import deque
from collections.abc import Collection, Hashable, Mapping
from itertools import product

from tuner.errors import TrainingError
from tuner.study.budget import Budget, trial_seconds
from tuner.study.costs import Costs
from tuner.study.dispatch import Snapshot, Task, jobs_for
from tuner.study.proposals import Proposals
from tuner.study.pruning import PRUNERS
from tuner.study.record import Record
from tuner.study.results import FINISHED, State, Trial
from tuner.study.retraining import Reruns, RunKey
from tuner.study.scoring import combined
from tuner.study.selection import best_trials, candidates, finalist_count
from tuner.training.job import CURVE_POINTS, Job, Progress, Result
from tuner.workers import Failed

BASELINE_ATTEMPTS = 2
HOPELESS = 20
"""A search stops if this many trials have diverged and none has done anything else."""
STALLED = 20
"""From this many trials on, the display says for how many the best has stood."""


class Search:
    def __init__(self, reruns: Reruns, budget: Budget) -> None:
        self._reruns, self._record, self._budget = reruns, reruns.record, budget
        record = reruns.record
        self._costs = Costs(record)
        self._proposals = Proposals(record, self._costs)
        self._pruner = PRUNERS[record.definition.pruner](record, self._costs)
        waiting = (trial for trial in record.trials if trial.state == "waiting")
        self._waiting = deque(sorted(waiting, key=lambda trial: not trial.is_baseline))
        self._running, self._baseline_attempts = 0, 0
        if record.finished_count < budget.trials:
            self._queue_baseline()
        self._take_stock()

    def is_over(self) -> bool:
        if self._baseline_is_open():
            if self._budget.seconds_left <= 0:
                raise self._budget.too_short(self._record)
            return False
        return self._seconds_left() <= 0 or not (self._running or self._has_room())

    def wants(self, key: Hashable) -> bool:
        return False

    def next_task(self, running: Collection[Hashable]) -> Task | None:
        if not (self._has_room() or (self._waiting and self._waiting[0].is_baseline)):
            return self._reruns.first_of(self._likely_runs, running)
        trial = self._waiting.popleft() if self._waiting else self._proposals.next_trial()
        self._record.set_state(trial, "running")
        self._running += 1
        jobs = jobs_for(self._reruns.templates, trial.hyperparams, trial.seeds, final=False)
        return _Attempt(self, trial, jobs)

    def think_ahead(self) -> None:
        """Have trials proposed and stored by the time that workers come free."""
        queued = len(self._waiting)
        if queued <= self._budget.workers // 8 and self._has_room(beyond=queued):
            self._waiting.append(self._proposals.next_trial())

    def snapshot(self, shares: Mapping[Hashable, float]) -> Snapshot:
        seconds_left = self._budget.study_seconds(self._record)
        return Snapshot("search", self._finished, self._budget.trials, self._best, seconds_left)

    def review(self, trial: Trial, parts: list[Progress]) -> str | None:
        """Store a trial's progress. Returns a reason to stop it, if there is one."""
        seen_points = len(trial.progress.curve)
        self._record.set_progress(trial, combined(parts, self._record.scales))
        points = len(trial.progress.curve)
        if trial.is_baseline:
            self._budget.check_timeout(self._record)
            self._take_stock()
        if trial.is_baseline or points == CURVE_POINTS:
            return None
        reasons = (self._pruner(trial, point) for point in range(seen_points + 1, points + 1))
        return next(filter(None, reasons), None) or self._costs.overrun(trial)

    def end(self, trial: Trial, state: State, reason: str | None) -> str:
        record = self._record
        record.set_state(trial, state, reason)
        self._running -= 1
        self._costs.refresh()
        self._proposals.learn(trial)
        if trial.is_baseline:
            self._queue_baseline()
        self._take_stock()
        if self._finished == HOPELESS == sum(t.state == "diverged" for t in record.trials):
            raise TrainingError(f"The first {HOPELESS} trials all diverged. The last: {reason}")
        return f"{trial.name} {state}: {reason or record.shown(trial.score)}"

    def _queue_baseline(self) -> None:
        baseline = self._record.baseline
        if baseline is None or (
            baseline.state == "failed" and self._baseline_attempts < BASELINE_ATTEMPTS
        ):
            self._waiting.appendleft(self._proposals.baseline_trial())
            self._baseline_attempts += 1

    def _take_stock(self) -> None:
        """Work out what takes a pass over all trials, which every report would be too often for."""
        record, budget = self._record, self._budget
        self._baseline, self._finished = record.baseline, record.finished_count
        self._best = _best_so_far(record)
        self._typical, self._reserved = trial_seconds(record), budget.reserved_seconds(record)
        trials = candidates(record, finalist_count(self._finished + self._running))
        self._likely_runs: list[RunKey] = []
        if len(trials) > 1:
            numbers, definition = [trial.number for trial in trials], record.definition
            self._likely_runs += product(numbers, definition.seeds("confirm", budget.confirm_seeds))
            test_seeds = definition.seeds("test", budget.test_seeds, len(record.rounds))
            self._likely_runs += product(numbers[:1], test_seeds)

    def _baseline_is_open(self) -> bool:
        return self._baseline is not None and self._baseline.state in ("waiting", "running")

    def _seconds_left(self) -> float:
        return self._budget.seconds_left - self._reserved

    def _has_room(self, beyond: int = 0) -> bool:
        wanted = self._finished + self._running + beyond < self._budget.trials
        return wanted and self._seconds_left() > self._typical / 2


def _best_so_far(record: Record) -> str | None:
    if not (leaders := best_trials(record.trials, 1)):
        return None
    best = leaders[0]
    since = sum(trial.state in FINISHED for trial in record.trials[best.number + 1 :])
    stall = f", unbeaten for {since} trials" if since >= STALLED else ""
    return f"{record.shown(best.score)} by {best.name}{stall}"


class _Attempt:
    """A trial on a worker."""

    def __init__(self, search: Search, trial: Trial, jobs: list[Job]) -> None:
        self._search, self._trial, self.name, self.jobs = search, trial, trial.name, jobs
        self.key: Hashable = trial.number

    def on_progress(self, parts: list[Progress]) -> str | None:
        reason = self._search.review(self._trial, parts)
        return reason and self._search.end(self._trial, "pruned", reason)

    def on_result(self, results: list[Result]) -> str:
        self._search.review(self._trial, [result.progress for result in results])
        if reason := results[0].diverged:
            return self.on_divergence(reason)
        return self._search.end(self._trial, "complete", None)

    def on_divergence(self, reason: str) -> str:
        return self._search.end(self._trial, "diverged", reason)

    def on_failure(self, failure: Failed) -> None:
        self._search.end(self._trial, "failed", failure.reason)
