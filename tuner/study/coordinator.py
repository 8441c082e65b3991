"""A study from start to finish. Every step reads what is stored, so any of them can resume."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from tuner.errors import TrainingError
from tuner.study import selection
from tuner.study.budget import Budget, trial_seconds
from tuner.study.calibration import Calibration
from tuner.study.dispatch import Dispatcher, Watcher
from tuner.study.failures import Failures
from tuner.study.record import Record
from tuner.study.results import Round
from tuner.study.retraining import Reruns, Retraining, RunKey
from tuner.study.search import Search
from tuner.training.job import Job
from tuner.workers import Pool

RANDOM_RETURN = "tuner.training.evaluation:random_return"


class Coordinator:
    def __init__(
        self, record: Record, budget: Budget, pool: Pool, templates: Sequence[Job], watcher: Watcher
    ) -> None:
        """Every run is one of the `templates`, one for each environment, filled in."""
        self.record, self.budget, self.pool = record, budget, pool
        self.reruns = Reruns(record, templates)
        failures = Failures(is_new=not record.finished_count)
        self.dispatcher = Dispatcher(pool, budget, watcher, failures)

    def is_finished(self) -> bool:
        round_ = self._round_for(self.budget.trials)
        if round_ is None or round_.winner is None or not round_.finished:
            return False
        # A test run that kept failing is tried again: the cause may have been mended.
        tested = product([round_.winner, round_.candidates[0]], round_.test_seeds)
        return not any(map(self.reruns.is_open, tested))

    def run(self) -> None:
        record, budget = self.record, self.budget
        if interrupted := self._round_for(budget.trials):
            self._prove(interrupted)
            needed = budget.reserved_seconds(record) + trial_seconds(record)
            if self.is_finished() or budget.seconds_left < needed:
                return
        self._calibrate()
        self._search()
        self._prove(self._round_for(record.finished_count) or self._open_round())

    def _round_for(self, trials: int) -> Round | None:
        """The latest round, if it does for this many trials and for the budget's seeds."""
        if not self.record.rounds:
            return None
        round_, budget = self.record.rounds[-1], self.budget
        # A round that a timeout began early is seen to its end before the search goes on.
        enough = (
            (round_.searched if round_.finished else round_.requested) >= trials
            and round_.searched == self.record.finished_count
            and len(round_.confirm_seeds) >= budget.confirm_seeds
            and len(round_.test_seeds) >= budget.test_seeds
        )
        return round_ if enough else None

    def _calibrate(self) -> None:
        templates = self.reruns.templates
        left = [job for job in templates if job.env not in self.record.scale_by_env]
        if len(templates) > 1 and left:
            random_returns = [
                (job, self.pool.call(RANDOM_RETURN, job, self.budget.seconds_left)) for job in left
            ]
            self.dispatcher.run(Calibration(self.record, self.budget, random_returns))

    def _search(self) -> None:
        self.budget.check_timeout(self.record)
        try:
            self.dispatcher.run(Search(self.reruns, self.budget))
        finally:
            self.record.suspend_running_trials()

    def _open_round(self) -> Round:
        record, budget, seeds = self.record, self.budget, self.record.definition.seeds
        if not any(trial.state == "complete" for trial in record.trials):
            raise TrainingError(
                f"All {record.finished_count} trials diverged, so there is no winner. Check the "
                "pinned values and the environment, or raise --trials."
            )
        round_ = Round(
            searched=record.finished_count,
            requested=budget.trials,
            candidates=[trial.number for trial in budget.affordable_candidates(record)],
            confirm_seeds=seeds("confirm", budget.confirm_seeds),
            # A result that has been seen may have prompted this round, so its seeds are spent.
            test_seeds=seeds("test", budget.test_seeds, len(record.rounds)),
        )
        record.rounds.append(round_)
        record.save_rounds()
        return round_

    def _prove(self, round_: Round) -> None:
        if round_.winner is None:
            self._confirm(round_)
        self._test(round_)

    def _confirm(self, round_: Round) -> None:
        record, trials, seeds = self.record, round_.candidates, round_.confirm_seeds

        def likely_tests() -> list[RunKey]:
            return list(product([trials[0], selection.leader(record, round_)], round_.test_seeds))

        if len(trials) > 1:
            test_seconds = replace(self.budget, confirm_seeds=0).proof_seconds(
                record, [record.trials[number] for number in trials]
            )
            self._retrain(
                Retraining(
                    "confirm", self.reruns, self.budget, trials, seeds, likely_tests, test_seconds
                )
            )
        round_.winner = selection.leader(record, round_)
        record.save_rounds()

    def _test(self, round_: Round) -> None:
        assert round_.winner is not None
        winner, baseline, seeds = round_.winner, round_.candidates[0], round_.test_seeds
        self._retrain(Retraining("test", self.reruns, self.budget, [winner, baseline], seeds))
        if winner != baseline:
            round_.interval = selection.difference_interval(
                self.record.returns(winner, seeds), self.record.returns(baseline, seeds)
            )
        round_.finished = True
        self.record.save_rounds()

    def _retrain(self, stage: Retraining) -> None:
        self.dispatcher.run(stage)
        self.reruns.give_up(stage.keys)
