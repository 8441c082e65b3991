"""Choosing the next point to try, with Optuna's TPE."""

from collections.abc import Iterable

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.samplers import TPESampler
from optuna.trial import TrialState, create_trial

from search_spaces.dimensions import Choice, Dimension
from search_spaces.space import Space
from tuner.study.results import FINISHED, Trial


class Sampler:
    """TPE on a private, in-memory study whose parameters are the space's coordinates.

    The stored study shows the values themselves. This one is rebuilt from it on resuming.
    """

    def __init__(self, space: Space, history: Iterable[Trial]) -> None:
        self._distributions = {name: _distribution(d) for name, d in space.dimensions.items()}
        self._study = optuna.create_study(direction="maximize")
        self._pending: dict[int, optuna.Trial] = {}
        for trial in history:
            self.learn(trial)

    def propose(self, number: int, seed: int) -> dict[str, float]:
        """A point for trial `number`. With its own seed, a resumed study repeats no proposal."""
        self._study.sampler = TPESampler(seed=seed)
        self._pending[number] = asked = self._study.ask(self._distributions)
        return asked.params

    def learn(self, trial: Trial) -> None:
        """Take in a trial's result, if it has one.

        TPE ranks PRUNED below every score and ignores FAIL. A diverged trial is therefore told as
        pruned: as failed, it would leave its region looking unexplored, and draw more trials there.
        """
        if trial.state not in FINISHED or trial.point is None:
            return
        complete = trial.state == "complete"
        state, value = (TrialState.COMPLETE, trial.score) if complete else (TrialState.PRUNED, None)
        if asked := self._pending.pop(trial.number, None):
            self._study.tell(asked, value, state)
        else:
            self._study.add_trial(
                create_trial(
                    state=state, value=value, params=trial.point, distributions=self._distributions
                )
            )


def _distribution(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, Choice):
        return CategoricalDistribution([dimension.locate(option) for option in dimension.options])
    return FloatDistribution(0.0, 1.0)
