"""The kinds of range that a hyperparameter can be searched over.

Each maps a coordinate from 0 to 1 onto a value, so the sampler works on the scale that suits the
hyperparameter while people see the value itself. Numbers keep three significant digits, and
more in a narrow range.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

type Edge = Literal["low", "high"]
EDGE = 0.05
"""The share of an interval, at either end, that counts as its edge."""


@dataclass(frozen=True)
class Interval:
    low: float
    high: float
    whole: bool = False
    """It gives whole numbers."""

    def __post_init__(self) -> None:
        if not self.low < self.high:
            raise ValueError(f"{self}: low must be less than high")

    def value(self, coordinate: float) -> float:
        start, end = self._warp(self.low), self._warp(self.high)
        value = self._clip(self._unwarp(start + coordinate * (end - start)))
        return round(value) if self.whole else value

    def locate(self, value: float | None) -> float | None:
        """The coordinate of `value`, or None if it lies outside."""
        if value is None or not self.low <= value <= self.high:
            return None
        start, end = self._warp(self.low), self._warp(self.high)
        return (self._warp(value) - start) / (end - start)

    def nearest(self, value: float | None) -> float:
        """The coordinate that comes closest to `value`."""
        at = None if value is None else self.locate(self._clip(value))
        return 0.5 if at is None else at

    def edge(self, value: float | None) -> Edge | None:
        if (at := self.locate(value)) is None or EDGE < at < 1 - EDGE:
            return None
        return "low" if at < 0.5 else "high"

    def _rounded(self, value: float) -> float:
        narrowness = abs(value) / (self.high - self.low)
        return float(f"{value:.{3 + int(math.log10(max(narrowness, 1)))}g}")

    def _clip(self, value: float) -> float:
        return min(max(value, self.low), self.high)

    def _warp(self, value: float) -> float:
        return value

    def _unwarp(self, warped: float) -> float:
        return self._rounded(warped)


@dataclass(frozen=True)
class Uniform(Interval):
    kind: Literal["uniform"] = "uniform"


@dataclass(frozen=True)
class Log(Interval):
    """Every factor of ten is as likely as any other."""

    kind: Literal["log"] = "log"

    def _warp(self, value: float) -> float:
        return math.log(value)

    def _unwarp(self, warped: float) -> float:
        return self._rounded(math.exp(warped))


@dataclass(frozen=True)
class NearOne(Interval):
    """Logarithmic in 1 − value: for discounts, where 0.99 is as far from 0.9 as from 0.999."""

    kind: Literal["near_one"] = "near_one"

    def _warp(self, value: float) -> float:
        return math.log(1 - value)

    def _unwarp(self, warped: float) -> float:
        return round(1 - self._rounded(math.exp(warped)), 12)


@dataclass(frozen=True)
class Options:
    options: list[Any]

    def value(self, coordinate: float) -> Any:
        return self.options[min(int(coordinate * len(self.options)), len(self.options) - 1)]

    def locate(self, value: Any) -> float | None:
        if value not in self.options:
            return None
        return (self.options.index(value) + 0.5) / len(self.options)

    def nearest(self, value: Any) -> float:
        """The coordinate of `value`, or else of the option whose size is most like it."""
        if value not in self.options:
            value = min(self.options, key=lambda option: abs(size_of(option) - size_of(value)))
        return self.locate(value) or 0.5

    def edge(self, value: Any) -> Edge | None:
        return None


@dataclass(frozen=True)
class Ordered(Options):
    """Options from least to most, so that the sampler takes neighbours to be alike."""

    kind: Literal["ordered"] = "ordered"

    def edge(self, value: Any) -> Edge | None:
        if len(self.options) < 2 or value not in (self.options[0], self.options[-1]):
            return None
        return "low" if value == self.options[0] else "high"


@dataclass(frozen=True)
class Choice(Options):
    """Options in no order."""

    kind: Literal["choice"] = "choice"


type Dimension = Uniform | Log | NearOne | Ordered | Choice


def size_of(option: Any) -> float:
    """A number itself, or the sum of a list of them. Anything else has no size."""
    if isinstance(option, list):
        return sum(map(size_of, option))
    return option if isinstance(option, int | float) else 0
