"""What the report works out from a study's trials."""

import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.trial import create_trial

from search_spaces.dimensions import Options
from tuner.study.failures import kind_of
from tuner.study.record import Record
from tuner.study.results import FINISHED, Trial
from tuner.study.sampler import quiet_optuna
from tuner.workers import Failed

LEAST_FOR_IMPORTANCE, MOST_FOR_IMPORTANCE = 20, 2000
BINS = 4


class Cause(NamedTuple):
    state: str
    gist: str
    names: list[str]
    """Of the trials and runs that it ended."""
    example: str


def thinned(trials: list[Trial], most: int) -> list[Trial]:
    return trials[:: math.ceil(len(trials) / most) or 1]


def is_in_effect(record: Record, trial: Trial, name: str) -> bool:
    other, needed = record.definition.space.only_if.get(name, (None, None))
    return other is None or bool(trial.hyperparams["agent_kwargs"][other] == needed)


def minutes_at_end(trials: Sequence[Trial]) -> dict[int, float]:
    """By trial number. The clock stands while no trial runs, as between two commands."""
    spans = sorted((trial.span, trial.number) for trial in trials if trial.span)
    minutes, paused, latest = {}, 0.0, 0.0
    for (start, end), number in spans:
        paused, latest = paused + max(start - latest, 0), max(latest, end)
        minutes[number] = (end - paused) / 60
    return minutes


def pareto_front(trials: Sequence[Trial]) -> list[Trial]:
    """Those that no quicker trial outscores, the quickest first."""
    front: list[Trial] = []
    for trial in sorted(trials, key=lambda trial: (trial.progress.seconds, -trial.score)):
        if not front or trial.score > front[-1].score:
            front.append(trial)
    return front


def importances(record: Record) -> dict[str, float]:
    """PED-ANOVA on the trials' ranks, in which one that got further always ranks higher."""
    trials = [t for t in record.trials if t.state in FINISHED and not t.is_baseline]
    dimensions = record.definition.space.dimensions
    if sum(t.state != "diverged" for t in trials) < LEAST_FOR_IMPORTANCE or not dimensions:
        return {}

    def merit(trial: Trial) -> tuple[int, float]:
        curve = () if trial.state == "diverged" else trial.progress.curve
        return len(curve), trial.score if curve else 0

    counts = {n: len(d.options) if isinstance(d, Options) else BINS for n, d in dimensions.items()}
    distributions = {name: CategoricalDistribution(range(n)) for name, n in counts.items()}
    ranked = sorted(thinned(trials, MOST_FOR_IMPORTANCE), key=merit)
    with quiet_optuna():
        study = optuna.create_study(direction="maximize")
    for rank, trial in enumerate(ranked):
        # Trials inherit values exactly, and such spikes would sway an estimate of a density.
        parts = {
            name: min(int(trial.point[name] * counts[name]), counts[name] - 1)
            for name in dimensions
            if is_in_effect(record, trial, name)
        }
        used: dict[str, BaseDistribution] = {name: distributions[name] for name in parts}
        study.add_trial(create_trial(params=parts, distributions=used, value=rank))
    with warnings.catch_warnings(action="ignore"):
        return optuna.importance.get_param_importances(study)


def failures(record: Record) -> list[Cause]:
    """The commonest first."""
    ended = [
        (t.state, t.name, t.reason) for t in record.trials if t.state in ("diverged", "failed")
    ]
    ended += [
        (
            "failed" if run.failed else "diverged",
            f"trial {run.trial} on seed {run.seed}",
            run.reason,
        )
        for run in record.runs.values()
        if run.reason
    ]
    groups = defaultdict(list)
    for state, name, reason in ended:
        failure = Failed(0, reason or "no reason was stored")
        groups[state, kind_of(failure)].append((name, failure))
    causes = [
        Cause(state, group[0][1].gist, [name for name, _ in group], group[0][1].reason)
        for (state, _), group in groups.items()
    ]
    return sorted(causes, key=lambda cause: -len(cause.names))
