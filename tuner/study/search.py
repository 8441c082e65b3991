"""The first stage: trials, each on one seed, starting with the baseline."""

from dataclasses import replace

from tuner.study.budget import Budget, trial_seconds
from tuner.study.pruning import reason_to_prune
from tuner.study.record import Record
from tuner.study.results import FINISHED, State, Trial
from tuner.study.sampler import Sampler
from tuner.study.stage import Snapshot, Stage
from tuner.training.job import CURVE_POINTS, Job, Progress, Result


class Search(Stage[Trial]):
    def __init__(self, record: Record, budget: Budget, job: Job) -> None:
        self._record, self._budget, self._job = record, budget, job
        self._definition = record.definition
        self._baseline = record.definition.parsed_baseline()
        self._sampler = Sampler(record.definition.space, record.trials)

    def next_job(self) -> tuple[Trial, Job] | None:
        record = self._record
        if record.baseline is None:
            trial = self._add_baseline()
        elif record.baseline.state == "waiting":
            record.set_state(trial := record.baseline, "running")
        elif not self._has_room():
            return None
        elif waiting := [t for t in record.trials if t.state == "waiting"]:
            record.set_state(trial := waiting[0], "running")
        else:
            trial = self._add_proposal()
        return trial, replace(
            self._job, hyperparams=trial.hyperparams, seed=trial.seed, final=False
        )

    def on_progress(self, key: Trial, progress: Progress) -> str | None:
        seen_points = len(key.progress.curve)
        self._record.set_progress(key, progress)
        if key.is_baseline:
            self._budget.check_timeout(self._record)
        if seen_points < len(progress.curve) < CURVE_POINTS and (
            reason := reason_to_prune(key, seen_points, self._record.trials)
        ):
            return self._finish(key, "pruned", reason)
        return None

    def on_result(self, key: Trial, result: Result) -> str:
        self._record.set_progress(key, result.progress)
        return self._finish(key, "diverged" if result.diverged else "complete", result.diverged)

    def on_failure(self, key: Trial, reason: str) -> str:
        self._record.set_state(key, "failed", reason)
        return key.name

    def out_of_time(self) -> bool:
        baseline = self._record.baseline
        if baseline and baseline.state in FINISHED:
            return self._budget.seconds_to_search(self._record) <= 0
        if self._budget.seconds_left <= 0:
            raise self._budget.too_short(self._record)
        return False

    def snapshot(self) -> Snapshot:
        record, steps = self._record, self._definition.steps
        complete = [trial for trial in record.trials if trial.state == "complete"]
        best = max(complete, key=lambda trial: trial.score, default=None)
        return Snapshot(
            stage="search",
            done=record.finished_count,
            total=self._budget.trials,
            running={
                t.name: t.progress.steps / steps for t in record.trials if t.state == "running"
            },
            best=f"{best.score:,.1f} by {best.name}" if best else None,
            seconds_left=self._budget.study_seconds(record),
        )

    def _has_room(self) -> bool:
        record = self._record
        running = sum(trial.state == "running" for trial in record.trials)
        if record.finished_count + running >= self._budget.trials:
            return False
        return self._budget.seconds_to_search(record) > trial_seconds(record) / 2

    def _add_baseline(self) -> Trial:
        space, number = self._definition.space, len(self._record.trials)
        values = space.values_of(self._baseline)
        seed = self._definition.seed_for("search", number)
        trial = Trial(number, self._definition.baseline, seed, space.locate(values), True)
        self._record.add_trial(trial, space.in_effect(values, self._baseline))
        return trial

    def _add_proposal(self) -> Trial:
        definition, number = self._definition, len(self._record.trials)
        seed = definition.seed_for("search", number)
        point = self._sampler.propose(number, seed)
        values = definition.space.values(point, self._baseline)
        hyperparams = self._baseline.with_values(values | definition.pins)
        trial = Trial(number, hyperparams.model_dump(), seed, point)
        self._record.add_trial(trial, values)
        return trial

    def _finish(self, trial: Trial, state: State, reason: str | None) -> str:
        self._record.set_state(trial, state, reason)
        self._sampler.learn(trial)
        return f"{trial.name} {state}: {reason or f'{trial.score:,.1f}'}"
