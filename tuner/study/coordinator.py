"""A study from start to finish. Every step reads what is stored, so any of them can resume."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import optuna
from filelock import Timeout

from tuner import library
from tuner.errors import InputError, TrainingError
from tuner.study import selection
from tuner.study.budget import Budget, trial_seconds
from tuner.study.definition import Definition
from tuner.study.export import export_preset
from tuner.study.record import Record
from tuner.study.results import Round
from tuner.study.retraining import Retraining
from tuner.study.search import Search
from tuner.study.stage import Watcher
from tuner.study.status import describe
from tuner.study.storage import Storage
from tuner.training.job import Findings, Job
from tuner.workers import Failed, Finished, Pool

PREFLIGHT = "tuner.training.preflight:check"


def run_study(
    storage: Storage,
    name: str,
    wanted: Definition,
    budget: Budget,
    *,
    device: str,
    get_spec: Callable[[], Any] | None,
    seed_given: bool,
    watcher: Watcher,
) -> dict[str, Any]:
    """Create or resume a study, finish it and export its winner. Returns its status."""
    library.export_folder()
    with Pool(budget.workers) as pool, _exclusively(storage, name), _quiet_optuna():
        job = Job(
            wanted.env,
            wanted.algo,
            wanted.baseline,
            0,
            device,
            physics=wanted.physics,
            get_spec=get_spec,
        )
        device, traits = _preflight(pool, job)
        wanted = wanted.model_copy(update={"traits": traits})
        with storage.open(create=True) as database:
            record = Record.open_or_create(database, name, wanted)
            record.definition.check_same_study(name, wanted, seed_given=seed_given)
            coordinator = Coordinator(record, budget, pool, replace(job, device=device), watcher)
            if not coordinator.is_finished():
                record.definition.check_same_software(name, wanted)
                coordinator.run()
    key, path = export_preset(record)
    return describe(record) | {"preset": key, "preset_file": str(path)}


class Coordinator:
    def __init__(
        self, record: Record, budget: Budget, pool: Pool, job: Job, watcher: Watcher
    ) -> None:
        """Every run is `job` with its own hyperparameters and seed."""
        self.record, self.budget = record, budget
        self.pool, self.job, self.watcher = pool, job, watcher

    def is_finished(self) -> bool:
        round_ = self._round_for(self.budget.trials)
        return round_ is not None and round_.finished

    def run(self) -> None:
        record, budget = self.record, self.budget
        if interrupted := self._round_for(budget.trials):
            self._prove(interrupted)
            if self.is_finished() or budget.seconds_to_search(record) < trial_seconds(record):
                return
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

    def _prove(self, round_: Round) -> None:
        if round_.winner is None:
            self._confirm(round_)
        self._test(round_)

    def _search(self) -> None:
        self.budget.check_timeout(self.record)
        self.record.suspend_running_trials()  # those of a coordinator that was killed
        try:
            Search(self.record, self.budget, self.job).run(self.pool, self.watcher)
        finally:
            self.record.suspend_running_trials()

    def _open_round(self) -> Round:
        record, budget, seed_for = self.record, self.budget, self.record.definition.seed_for
        if not any(trial.state == "complete" for trial in record.trials):
            raise TrainingError(
                f"All {record.finished_count} trials diverged, so there is no winner. Check the "
                "pinned values and the environment, or raise --trials."
            )
        round_ = Round(
            searched=record.finished_count,
            requested=budget.trials,
            candidates=[trial.number for trial in budget.affordable_candidates(record)],
            confirm_seeds=[seed_for("confirm", index) for index in range(budget.confirm_seeds)],
            # A result that has been seen may have prompted this round, so its seeds are spent.
            test_seeds=[seed_for("test", len(record.rounds), i) for i in range(budget.test_seeds)],
        )
        record.rounds.append(round_)
        record.save_rounds()
        return round_

    def _confirm(self, round_: Round) -> None:
        record, trials = self.record, round_.candidates
        if len(trials) > 1:
            test_seconds = replace(self.budget, confirm_seeds=0).proof_seconds(
                record, [record.trials[number] for number in trials]
            )
            self._retrain("confirm", trials, round_.confirm_seeds, test_seconds)
            round_.winner = selection.confirmed_winner(record, round_)
        else:
            round_.winner = trials[0]
        record.save_rounds()

    def _test(self, round_: Round) -> None:
        assert round_.winner is not None
        winner, baseline, seeds = round_.winner, round_.candidates[0], round_.test_seeds
        self._retrain("test", [winner, baseline], seeds)
        if winner != baseline:
            round_.interval = selection.difference_interval(
                self.record.returns(winner, seeds), self.record.returns(baseline, seeds)
            )
        round_.finished = True
        self.record.save_rounds()

    def _retrain(self, name: str, trials: list[int], seeds: list[int], after: float = 0) -> None:
        stage = Retraining(name, self.record, self.budget, self.job, trials, seeds, after)
        stage.run(self.pool, self.watcher)


def _preflight(pool: Pool, job: Job) -> Findings:
    """Check the job where it will run."""
    pool.submit(PREFLIGHT, job)
    event = pool.next_event()
    if isinstance(event, Failed):
        raise (InputError if event.bad_input else TrainingError)(event.reason)
    assert isinstance(event, Finished)
    return Findings(*event.result)


@contextmanager
def _exclusively(storage: Storage, name: str) -> Iterator[None]:
    lock = storage.lock(name)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"The study {name} is already running. Watch it with `tuner status`, or start "
            "another with --study NEW."
        ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _quiet_optuna() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)
