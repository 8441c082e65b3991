"""A search's next trial: the baseline, then an earlier study's best, then the sampler's."""

from typing import Any

import numpy as np

from search_spaces.space import gives
from tuner.config import Hyperparams
from tuner.errors import InputError
from tuner.formats import TARGETS
from tuner.study.costs import Costs
from tuner.study.record import Record
from tuner.study.results import Trial
from tuner.study.sampler import SAMPLERS

DRAWS = 100


class Proposals:
    def __init__(self, record: Record, costs: Costs) -> None:
        self._record, self._costs, self._definition = record, costs, record.definition
        definition, self._space = record.definition, record.definition.space
        self._baseline = definition.parsed_baseline()
        self._starts = [definition.parse(start) for start in definition.starts]
        priors = [self._space.nearest(start) for start in (self._baseline, *self._starts)]
        self._sampler = SAMPLERS[definition.sampler](self._space, priors, record.trials)
        self._proposed = sum(not t.is_baseline and t.state != "foreign" for t in record.trials)

    def baseline_trial(self) -> Trial:
        return self._add(self._baseline, is_baseline=True)

    def next_trial(self) -> Trial:
        """It is stored, and waits."""
        index, self._proposed = self._proposed, self._proposed + 1
        return self._add(self._starts[index] if index < len(self._starts) else self._draw())

    def learn(self, trial: Trial) -> None:
        self._sampler.learn(trial)

    def _draw(self) -> Hyperparams:
        """With the trial's own seed, so that a resumed study repeats no proposal."""
        random, drawn = np.random.default_rng(self._seeds()[0]), None
        for _ in range(DRAWS):
            values = self._space.values(self._sampler.draw(random), self._baseline)
            if hyperparams := gives(self._baseline, values | self._definition.pins):
                drawn, worth = hyperparams, self._costs.worth(hyperparams.learning_cost())
                if not self._sampler.weighs_cost or random.random() < worth:
                    break
        if drawn is None:
            raise InputError(f"None of {DRAWS} points of the search space could be trained.")
        return drawn

    def _add(self, hyperparams: Hyperparams, *, is_baseline: bool = False) -> Trial:
        if target := self._definition.target:
            hyperparams = TARGETS[target].nearest(self._definition.algo, hyperparams)
        space, number = self._space, len(self._record.trials)
        point = space.nearest(hyperparams)
        trial = Trial(number, hyperparams.model_dump(), self._seeds(), point, is_baseline)
        values: dict[str, Any] = space.in_effect(space.values_of(hyperparams), hyperparams)
        self._record.add_trial(trial, values)
        self._sampler.learn(trial)
        return trial

    def _seeds(self) -> list[int]:
        definition = self._definition
        return definition.seeds("search", definition.seeds_per_trial, len(self._record.trials))
