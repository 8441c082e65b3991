"""What trials cost, so that a search spends its time where it gains something."""

import math
from statistics import median

from tuner.config.base import PHYSICS_COST
from tuner.study.record import Record
from tuner.study.results import Trial
from tuner.study.selection import LEADERS, best_trials

TOLERANCE = 1.5
"""A trial may cost this many times the reference before it is held against it."""
OVERRUN_FACTOR, OVERRUN_SECONDS = 5, 10.0
PEERS = 20


class Costs:
    """Estimates in microseconds a step, which the clock's noise does not move."""

    def __init__(self, record: Record) -> None:
        self._record, self._learning = record, dict[int, float]()
        self.refresh()

    def refresh(self) -> None:
        """Take in the trials that have finished."""
        trials, baseline = self._record.trials, self._record.baseline
        self._physics = PHYSICS_COST
        if baseline and baseline.state == "complete":
            measured = 1e6 * self._per_step(baseline, baseline.progress.simulation_seconds)
            self._physics *= 10 ** round(math.log10(max(measured / PHYSICS_COST, 1)))  # roughly
        # The cheapest of the leaders: whatever costs more than that is no better for it.
        leaders = [self._learning_cost(trial) for trial in best_trials(trials, LEADERS)]
        usual = self._record.definition.parsed_baseline().learning_cost()
        self._reference = min(leaders) if len(leaders) == LEADERS else usual
        self._peers = [t for t in trials if t.state in ("complete", "pruned") and t.progress.steps]
        del self._peers[:-PEERS]

    def worth(self, learning_cost: float) -> float:
        """From 0 to 1: how many such trials take the time of one that is cheap enough."""
        return min(
            1, TOLERANCE * (self._physics + self._reference) / (self._physics + learning_cost)
        )

    def worth_of(self, trial: Trial) -> float:
        return self.worth(self._learning_cost(trial))

    def overrun(self, trial: Trial) -> str | None:
        """A reason to stop a trial that has trained far longer than its whole run should take."""
        spent = trial.progress.training_seconds
        peers = [t for t in self._peers if t.progress.device[:3] == trial.progress.device[:3]]
        if spent < OVERRUN_SECONDS or len(peers) < 3:
            return None
        physics = median(self._per_step(t, t.progress.simulation_seconds) for t in peers)
        learning = median(
            self._per_step(t, t.progress.training_seconds - t.progress.simulation_seconds)
            / self._learning_cost(t)
            for t in peers
        )
        runs = len(trial.seeds) * len(self._record.definition.envs)
        expected = (
            (physics + learning * self._learning_cost(trial)) * self._record.definition.steps * runs
        )
        if spent < OVERRUN_FACTOR * expected + OVERRUN_SECONDS:
            return None
        return f"it had trained for {spent:.0f} s, and {expected:.0f} s was expected in all"

    def _per_step(self, trial: Trial, seconds: float) -> float:
        return seconds / (
            trial.progress.steps * len(trial.seeds) * len(self._record.definition.envs)
        )

    def _learning_cost(self, trial: Trial) -> float:
        if trial.number not in self._learning:
            parsed = self._record.definition.parse(trial.hyperparams)
            self._learning[trial.number] = parsed.learning_cost()
        return self._learning[trial.number]
