"""When a trial is not worth finishing."""

from collections.abc import Iterable
from statistics import median

from tuner.study.results import Trial

RUNGS = (3, 6)
"""The evaluations, out of ten, at which a trial must be in the better half to go on."""
MIN_PEERS = 4


def reason_to_prune(trial: Trial, seen_points: int, trials: Iterable[Trial]) -> str | None:
    """Judge `trial` at the rungs that it has reached since its first `seen_points` evaluations."""
    curve, others = trial.progress.curve, [t.progress.curve for t in trials if t is not trial]
    for rung in RUNGS:
        if trial.is_baseline or not seen_points < rung <= len(curve):
            continue
        peers = [other[rung - 1] for other in others if len(other) >= rung]
        if len(peers) >= MIN_PEERS and curve[rung - 1] < median(peers):
            return f"at {rung}0% it was below the median, {median(peers):.1f}"
    return None
