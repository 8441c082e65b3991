"""Choosing the next point to try, with Optuna's samplers."""

import math
from collections.abc import Sequence

import numpy as np
import optuna
from numpy.random import Generator
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from optuna.trial import TrialState, create_trial

from search_spaces.dimensions import Choice, Dimension
from search_spaces.space import Space
from tuner.study.results import FINISHED, Trial
from tuner.study.selection import LEADERS, best_trials

type Point = dict[str, float]

REMEMBERED_BEST, REMEMBERED_LATEST = 50, 400
"""The trials that a sampler goes by, so that its time does not grow with the study."""
_STATES = {
    "waiting": TrialState.RUNNING,
    "running": TrialState.RUNNING,
    "complete": TrialState.COMPLETE,
}


class Sampler:
    """Optuna on a private, in-memory study whose parameters are the space's coordinates.

    The stored study shows the values themselves.
    """

    weighs_cost = False

    def __init__(self, space: Space, priors: Sequence[Point], trials: Sequence[Trial]) -> None:
        """`priors` are the starting presets. `trials` is the study's own list, which grows."""
        self._distributions = {name: _distribution(d) for name, d in space.dimensions.items()}
        self._priors, self._trials = priors, trials
        self._recall()

    def draw(self, random: Generator) -> Point:
        return self._ask(RandomSampler(_seed(random)))

    def learn(self, trial: Trial) -> None:
        """Take in a trial that is new, or has ended.

        TPE ranks PRUNED below every score and ignores FAIL. A trial that diverged or failed is
        therefore told as pruned: otherwise its region would look unexplored, and draw more trials.
        """
        if (pending := self._pending.pop(trial.number, None)) is not None:
            self._study.tell(pending, state=TrialState.FAIL)
        if trial.state == "foreign":
            return
        state = _STATES.get(trial.state, TrialState.PRUNED)
        if state is TrialState.RUNNING:
            self._pending[trial.number] = self._count
        curve = trial.progress.curve if trial.state == "pruned" else ()
        told = create_trial(
            state=state,
            value=trial.score if state is TrialState.COMPLETE else None,
            params=trial.point,
            distributions=self._distributions,
            intermediate_values={len(curve): curve[-1]} if curve else {},
        )
        self._study.add_trial(told)
        self._count += 1

    def _ask(self, sampler: BaseSampler) -> Point:
        if self._count > 4 * (REMEMBERED_BEST + REMEMBERED_LATEST):
            self._recall()
        self._study.sampler = sampler
        asked = self._study.ask(self._distributions)
        self._study.tell(asked, state=TrialState.FAIL)  # what is trained may differ
        self._count += 1
        return asked.params

    def _recall(self) -> None:
        self._study = optuna.create_study(direction="maximize")
        self._count, self._pending = 0, dict[int, int]()
        older, latest = self._trials[:-REMEMBERED_LATEST], self._trials[-REMEMBERED_LATEST:]
        for trial in (*best_trials(older, REMEMBERED_BEST), *latest):
            self.learn(trial)


class TPE(Sampler):
    def draw(self, random: Generator) -> Point:
        return self._ask(TPESampler(seed=_seed(random)))


class Prior(Sampler):
    """Near the starting presets, then more and more near the leaders, and sometimes anywhere.

    A near point has some coordinates drawn anew, and takes each of the others from any one of its
    parents. The best score is largely luck, and what several leaders share is not. A long search
    has more leaders, or it would keep to the few luckiest.
    """

    weighs_cost = True
    WIDE_SHARE, REDRAWN_SHARE, TPE_SHARE = 0.2, 0.4, 0.5
    HALF_LIFE = 5
    """Finished trials, after which half as many draws are near the starting presets."""
    SHORT_SEARCH = 50
    """Finished trials, after which ever fewer coordinates are drawn anew."""

    def draw(self, random: Generator) -> Point:
        finished = [trial for trial in self._trials if trial.state in FINISHED]
        complete = sum(trial.state == "complete" for trial in finished)
        if random.random() < self.WIDE_SHARE or (finished and not complete):
            return super().draw(random)
        if random.random() < 0.5 ** (len(finished) / self.HALF_LIFE):
            parents, weights = list(self._priors), np.ones(len(self._priors))
        else:
            count = min(max(LEADERS, complete // 3), math.ceil(complete / 2), REMEMBERED_BEST)
            leaders = best_trials(finished, count)
            parents = [trial.point for trial in leaders]
            weights = np.log((len(leaders) + 0.5) / np.arange(1, len(leaders) + 1))  # as in CMA-ES

        sampler = TPESampler if random.random() < self.TPE_SHARE else RandomSampler
        point = self._ask(sampler(seed=_seed(random)))
        share = self.REDRAWN_SHARE / math.sqrt(max(len(finished) / self.SHORT_SEARCH, 1))
        kept = random.permutation(list(point))[math.ceil(share * len(point)) :]
        for name in map(str, kept):
            point[name] = parents[random.choice(len(parents), p=weights / weights.sum())][name]
        return point


SAMPLERS: dict[str, type[Sampler]] = {"prior": Prior, "tpe": TPE, "random": Sampler}
"""The first is the default."""


def _distribution(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, Choice):
        return CategoricalDistribution([dimension.locate(option) for option in dimension.options])
    return FloatDistribution(0.0, 1.0)


def _seed(random: Generator) -> int:
    return int(random.integers(2**32))
