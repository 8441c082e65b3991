"""Who goes on to confirmation, who wins it, and how sure the test is."""

import math
import warnings
from collections.abc import Iterable, Sequence
from heapq import nlargest
from statistics import fmean

from tuner.study.record import Record
from tuner.study.results import Round, Trial

MAX_FINALISTS = 8
LEADERS = 5
"""The best trials, whose cost new ones are held to, and the fewest that they are drawn near."""


def finalist_count(trials: int) -> int:
    """One up to 8 trials, five at 100, and eight from about 230."""
    return max(1, min(MAX_FINALISTS, round(math.sqrt(trials) / 2)))


def best_trials(trials: Iterable[Trial], count: int) -> list[Trial]:
    """The complete ones with the highest scores, the highest first."""
    return nlargest(count, (t for t in trials if t.state == "complete"), key=lambda t: t.score)


def candidates(record: Record, finalists: int) -> list[Trial]:
    """The baseline, the previous winner if there is one, and the best-scoring trials."""
    chosen = [record.baseline] if record.baseline else []
    verdict = record.verdict
    if verdict and verdict.winner is not None and not record.trials[verdict.winner].is_baseline:
        chosen.append(record.trials[verdict.winner])
    best = best_trials((trial for trial in record.trials if not trial.is_baseline), finalists)
    return chosen + [trial for trial in best if trial not in chosen]


def leader(record: Record, round_: Round) -> int:
    """The best mean return so far. Diverging on a seed ranks last. A tie goes to the baseline."""

    def merit(trial: int) -> tuple[int, float]:
        runs = [
            record.runs[key]
            for seed in round_.confirm_seeds
            if (key := (trial, seed)) in record.runs
        ]
        returns = [run.final_return for run in runs if run.final_return is not None]
        return -sum(run.final_return is None and not run.failed for run in runs), fmean(
            returns or [-math.inf]
        )

    return max(round_.candidates, key=merit)


def difference_interval(
    winner: Sequence[float | None], baseline: Sequence[float | None]
) -> tuple[float, float] | None:
    """Welch's 95% interval on the difference of the means. None if the runs cannot give one."""
    if len(winner) < 2 or None in (*winner, *baseline):
        return None
    from scipy.stats import ttest_ind  # most of a second, which only this needs

    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # all seeds alike
        low, high = ttest_ind(winner, baseline, equal_var=False).confidence_interval(0.95)
    return float(low), float(high)
