"""The kinds of range that a hyperparameter can be searched over.

Each maps a coordinate from 0 to 1 onto a value, so the sampler works on the scale that suits the
hyperparameter while people see the value itself. Numbers keep three significant digits.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias


@dataclass(frozen=True)
class Interval:
    low: float
    high: float

    def __post_init__(self) -> None:
        if not self.low < self.high:
            raise ValueError(f"{self}: low must be less than high")

    def value(self, coordinate: float) -> float:
        start, end = self._warp(self.low), self._warp(self.high)
        return min(max(self._unwarp(start + coordinate * (end - start)), self.low), self.high)

    def locate(self, value: float | None) -> float | None:
        """The coordinate of `value`, or None if it lies outside."""
        if value is None or not self.low <= value <= self.high:
            return None
        start, end = self._warp(self.low), self._warp(self.high)
        return (self._warp(value) - start) / (end - start)

    def _warp(self, value: float) -> float:
        return value

    def _unwarp(self, warped: float) -> float:
        return _rounded(warped)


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
        return _rounded(math.exp(warped))


@dataclass(frozen=True)
class NearOne(Interval):
    """Logarithmic in 1 − value: for discounts, where 0.99 is as far from 0.9 as from 0.999."""

    kind: Literal["near_one"] = "near_one"

    def _warp(self, value: float) -> float:
        return math.log(1 - value)

    def _unwarp(self, warped: float) -> float:
        return round(1 - _rounded(math.exp(warped)), 12)


@dataclass(frozen=True)
class Options:
    options: list[Any]

    def value(self, coordinate: float) -> Any:
        return self.options[min(int(coordinate * len(self.options)), len(self.options) - 1)]

    def locate(self, value: Any) -> float | None:
        if value not in self.options:
            return None
        return (self.options.index(value) + 0.5) / len(self.options)


@dataclass(frozen=True)
class Ordered(Options):
    """Options from least to most, so that the sampler takes neighbours to be alike."""

    kind: Literal["ordered"] = "ordered"


@dataclass(frozen=True)
class Choice(Options):
    """Options in no order."""

    kind: Literal["choice"] = "choice"


Dimension: TypeAlias = Uniform | Log | NearOne | Ordered | Choice


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")
