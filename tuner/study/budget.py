"""A study's limits in trials, seeds and time, and estimates of what is left to do."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from time import monotonic

from tuner.errors import InputError
from tuner.study.pruning import MIN_PEERS, USUAL_SHARE
from tuner.study.record import Record
from tuner.study.results import FINISHED, Trial
from tuner.study.selection import candidates, finalist_count
from tuner.training.job import CURVE_POINTS, Progress

MARGIN = 1.2
"""Time is set aside for confirmation and test to take this much longer than estimated."""
FINAL_EVALUATION = 7
"""Ten episodes in stock Gymnasium take about as long as this many points of a curve."""


@dataclass
class Budget:
    trials: int
    confirm_seeds: int
    test_seeds: int
    workers: int
    """As many as there are at the moment, and at least one."""
    timeout: float = math.inf
    started: float = field(default_factory=monotonic)

    @property
    def seconds_left(self) -> float:
        return self.timeout - (monotonic() - self.started)

    def wall_seconds(self, jobs: Sequence[float]) -> float:
        """How long the workers take over jobs of these lengths, if the last one runs alone."""
        return (sum(jobs) + max(jobs, default=0) * (self.workers - 1)) / self.workers

    def proof_seconds(self, record: Record, trials: Sequence[Trial]) -> float:
        """Confirming `trials`, the baseline first, and testing if the slowest of the rest wins."""
        if not trials:
            return 0.0
        costs = [rerun_seconds(record, trial) for trial in trials]
        if len(costs) < 2:  # a finalist is yet to come
            costs *= 2
        confirm = costs * self.confirm_seeds
        test = [costs[0], max(costs[1:])] * self.test_seeds
        return self.wall_seconds(confirm) + self.wall_seconds(test)

    def reserved_seconds(self, record: Record) -> float:
        """The time that the search must leave to confirmation and test."""
        trials = candidates(record, finalist_count(record.finished_count))
        return MARGIN * self.proof_seconds(record, trials)

    def affordable_candidates(self, record: Record) -> list[Trial]:
        """As many as the number of trials calls for, or fewer if time is short."""
        for count in range(finalist_count(record.finished_count), 0, -1):
            trials = candidates(record, count)
            if self.proof_seconds(record, trials) <= self.seconds_left:
                break
        return trials

    def study_seconds(self, record: Record) -> float | None:
        """During the search, the time until the whole study ends. None until it can be judged."""
        if not (typical := _coming_trial_seconds(record)):
            return None
        begun = sum(min(t.progress.seconds, typical) for t in record.trials if t.state == "running")
        search = ((self.trials - record.finished_count) * typical - begun) / self.workers
        finalists = min(finalist_count(self.trials), self.trials - 1)
        known = candidates(record, finalists)
        unknown = known[:1] * (1 + finalists - len(known))  # taken to cost what the baseline does
        return min(max(search, 0) + self.proof_seconds(record, known + unknown), self.seconds_left)

    def check_timeout(self, record: Record) -> None:
        """Refuse a timeout that cannot cover the least study, once the baseline shows its pace."""
        baseline, steps = record.baseline, record.definition.steps
        if self.timeout == math.inf or baseline is None or not _shows_pace(baseline):
            return
        run = run_seconds(baseline.progress, steps)
        needed = MARGIN * self.proof_seconds(record, [baseline])
        if baseline.state == "running":  # the rest of it, and one trial to compare it with
            needed += max(run - baseline.progress.seconds, 0) + (run if self.workers == 1 else 0)
        if needed > self.seconds_left:
            raise self.too_short(record, needed + self.timeout - self.seconds_left)

    def too_short(self, record: Record, needed: float | None = None) -> InputError:
        steps, estimate, advice = record.definition.steps, "", "smaller --steps"
        if needed:
            estimate = f", which need about {needed:,.0f} s"
            roomy = float(f"{steps * self.timeout / needed / 2:.1g}")
            advice += f" (about {roomy:.0f})"
        if record.finished_count:
            advice += " and a new --study"
        return InputError(
            f"A timeout of {self.timeout:g} s is too short for search, confirmation and test at "
            f"{steps:,} steps{estimate}. Run again with a longer --timeout, or with {advice}."
        )


def run_seconds(progress: Progress, steps: int) -> float:
    """A whole run at this pace, with its final evaluation."""
    still_to_train = progress.training_seconds * (steps / max(progress.steps, 1) - 1)
    return progress.seconds + still_to_train + FINAL_EVALUATION * progress.evaluation_seconds


def rerun_seconds(record: Record, trial: Trial) -> float:
    """Training the trial again, on one seed."""
    return run_seconds(trial.progress, record.definition.steps) / len(trial.seeds)


def trial_seconds(record: Record) -> float:
    """A typical search trial, pruning included. Zero until there is something to go by."""
    if seconds := [t.progress.seconds for t in record.trials if t.state in FINISHED]:
        return fmean(seconds)
    baseline = record.baseline
    if baseline and _shows_pace(baseline):
        return run_seconds(baseline.progress, record.definition.steps)
    return 0.0


def _coming_trial_seconds(record: Record) -> float:
    """Like `trial_seconds`, but the first trials count for what pruning would have left of them."""
    seconds = [t.progress.seconds for t in record.trials if t.state in FINISHED]
    first = fmean(seconds[:MIN_PEERS] or [trial_seconds(record)])
    share = 1 if record.definition.pruner == "none" else USUAL_SHARE
    return fmean([first * share] * MIN_PEERS + seconds[MIN_PEERS:])


def _shows_pace(trial: Trial) -> bool:
    progress = trial.progress
    far_enough = progress.training_seconds >= 1 or len(progress.curve) == CURVE_POINTS
    return far_enough and trial.state in ("running", "complete")
