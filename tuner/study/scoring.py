"""Making one score of several runs: of several seeds, or of several environments."""

import math
from collections.abc import Sequence
from itertools import cycle
from statistics import fmean

from tuner.study.results import Scale
from tuner.training.job import Progress

LEAST_SPAN = 0.1
"""Of the returns' own size. A baseline that does no better than chance gives no scale."""


def normalised(value: float, scale: Scale) -> float:
    """The baseline scores 1, and random actions 0 if it is clearly better than they are.

    Beyond the baseline it grows as the logarithm, so that an environment on which the baseline is
    poor cannot outweigh all others.
    """
    span = max(abs(scale.baseline - scale.random), LEAST_SPAN * max(map(abs, scale))) or 1
    gain = (value - scale.baseline) / span
    return 1 + (math.log1p(gain) if gain > 0 else gain)


def score(returns: Sequence[float], scales: Sequence[Scale]) -> float:
    """`returns` go through the environments in turn. A lone environment has no scale."""
    return fmean(map(normalised, returns, cycle(scales))) if scales else fmean(returns)


def combined(parts: Sequence[Progress], scales: Sequence[Scale]) -> Progress:
    """As if one run, which is as far as their mean and has taken the time of all."""
    points = zip(*(part.curve for part in parts), strict=False)
    return Progress(
        sum(part.steps for part in parts) // len(parts),
        tuple(score(returns, scales) for returns in points),
        sum(part.seconds for part in parts),
        sum(part.training_seconds for part in parts),
        sum(part.evaluation_seconds for part in parts),
        sum(part.simulation_seconds for part in parts),
        parts[0].device,
    )
