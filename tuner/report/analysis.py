"""What the report works out from a study's trials."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from scipy.stats import kruskal

from search_spaces.dimensions import Options
from tuner.study.failures import kind_of
from tuner.study.record import Record
from tuner.study.results import FINISHED, Trial
from tuner.workers import Failed

LEAST_FOR_IMPORTANCE = 20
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
    """The share of the trials' ranking that each dimension explains by itself, beyond chance.

    That is Kruskal and Wallis's η². Optuna's PED-ANOVA estimates densities, and is misled by
    trials that inherit their values exactly.
    """
    trials = [t for t in record.trials if t.state in FINISHED and not t.is_baseline]
    if sum(trial.state != "diverged" for trial in trials) < LEAST_FOR_IMPORTANCE:
        return {}

    def merit(trial: Trial) -> tuple[int, float]:
        curve = () if trial.state == "diverged" else trial.progress.curve
        return len(curve), trial.score if curve else 0

    ranks = {value: rank for rank, value in enumerate(sorted(set(map(merit, trials))))}
    shares = {}
    for name, dimension in record.definition.space.dimensions.items():
        parts = len(dimension.options) if isinstance(dimension, Options) else BINS
        groups = defaultdict(list)
        for trial in (active := [t for t in trials if is_in_effect(record, t, name)]):
            groups[min(int(trial.point[name] * parts), parts - 1)].append(ranks[merit(trial)])
        shares[name] = 0.0
        if 1 < len(groups) < len(active) and len(set(map(merit, active))) > 1:
            excess = kruskal(*groups.values()).statistic - len(groups) + 1
            shares[name] = max(float(excess), 0) / (len(trials) - len(groups))
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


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
