"""When a trial is not worth finishing."""

from typing import Protocol

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState, create_trial

from tuner.study.costs import Costs
from tuner.study.record import Record
from tuner.study.results import Trial

RUNGS = {3: 1 / 3, 6: 1 / 2}
"""At these evaluations, out of ten, a trial must be in this best share of those that got there."""
MIN_PEERS = 4
USUAL_SHARE = 0.6
"""Of the first trials' time, about what later ones took in the shipped presets' studies."""


class Pruner(Protocol):
    def __call__(self, trial: Trial, point: int) -> str | None:
        """A reason to stop `trial` at this point of its curve, counted from 1."""


class Halving:
    """Successive halving that never waits. A costly trial must rank that much higher."""

    def __init__(self, record: Record, costs: Costs) -> None:
        self._record, self._costs = record, costs

    def __call__(self, trial: Trial, point: int) -> str | None:
        if point not in RUNGS:
            return None
        curves = (other.progress.curve for other in self._record.trials if other is not trial)
        peers = [curve[point - 1] for curve in curves if len(curve) >= point]
        share = RUNGS[point] * self._costs.worth_of(trial)
        value, shown = trial.progress.curve[point - 1], self._record.shown
        if len(peers) < MIN_PEERS or value >= (bar := np.quantile(peers, 1 - share)):
            return None
        return f"{shown(value)} at {point}0%, where the best {share:.0%} had {shown(bar)} or more"


class Median:
    """Optuna's `MedianPruner`, from the first rung on."""

    def __init__(self, record: Record, costs: Costs) -> None:
        self._record, self._known = record, set[int]()
        self._pruner = optuna.pruners.MedianPruner(n_warmup_steps=min(RUNGS))
        self._study = optuna.create_study(direction="maximize")

    def __call__(self, trial: Trial, point: int) -> str | None:
        for other in self._record.trials:
            if other.state == "complete" and other.number not in self._known:
                self._known.add(other.number)
                self._study.add_trial(_frozen(other.progress.curve, TrialState.COMPLETE))
        if self._pruner.prune(
            self._study, _frozen(trial.progress.curve[:point], TrialState.PRUNED)
        ):
            return f"at {point}0% its best was below the median of the complete trials"
        return None


class Never:
    def __init__(self, record: Record, costs: Costs) -> None:
        pass

    def __call__(self, trial: Trial, point: int) -> None:
        return None


PRUNERS: dict[str, type[Halving | Median | Never]] = {
    "halving": Halving,
    "median": Median,
    "none": Never,
}
"""The first is the default."""


def _frozen(curve: tuple[float, ...], state: TrialState) -> FrozenTrial:
    return create_trial(state=state, value=curve[-1], intermediate_values=dict(enumerate(curve, 1)))
