"""A frozen actor in NumPy, which answers one observation several times sooner than torch can."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float32]

CLIP = 10.0
"""Standardised values are cut off at this many deviations."""

_ZERO = np.zeros((), np.float32)


def _elu(x: Floats) -> Floats:
    below: Floats = np.minimum(x, _ZERO)  # as a third nested ufunc, it takes mypy minutes
    return np.maximum(x, np.expm1(below), out=x)


ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "linear": lambda x: x,
    "tanh": lambda x: np.tanh(x, out=x),
    "sigmoid": lambda x: 0.5 * np.tanh(0.5 * x) + 0.5,
    "relu": lambda x: np.maximum(x, _ZERO, out=x),
    "elu": _elu,
}
"""Each may overwrite its argument."""


class Layer(NamedTuple):
    weight: Floats
    bias: Floats
    activation: str


class Standardizer(NamedTuple):
    mean: Floats
    scale: Floats

    def __call__(self, x: Floats) -> Floats:
        return _clip((x - self.mean) * self.scale, -CLIP, CLIP)


class ContinuousActions(NamedTuple):
    """Outputs become `centre + radius × outputs`, within bounds. All have the action's shape."""

    centre: Floats
    radius: Floats
    low: Floats
    high: Floats

    @classmethod
    def within(cls, low: NDArray[Any], high: NDArray[Any], *, scale: bool) -> "ContinuousActions":
        if scale:
            return cls(high / 2 + low / 2, high / 2 - low / 2, low, high)
        return cls(np.zeros_like(low), np.ones_like(low), low, high)

    def __call__(self, outputs: Floats) -> Floats:
        outputs = outputs.reshape(len(outputs), *self.low.shape)
        actions = _clip(outputs * self.radius + self.centre, self.low, self.high)
        if actions.dtype == self.low.dtype:
            return actions
        return (actions if self.low.dtype.kind == "f" else actions.round()).astype(self.low.dtype)


class DiscreteActions(NamedTuple):
    """The largest output picks among the `choices`."""

    choices: NDArray[np.integer]

    def __call__(self, outputs: NDArray[np.floating]) -> NDArray[np.integer]:
        return np.asarray(self.choices[outputs.argmax(1)])


@dataclass(frozen=True)
class Policy:
    """Call it with a raw observation to get the deterministic action for `env.step`."""

    standardizer: Standardizer | None
    layers: list[Layer]
    to_actions: ContinuousActions | DiscreteActions
    flatten: Callable[[Any], Any] = np.asarray
    frameskip: int = 1
    """The environment's steps for which each action is meant. `Holding` keeps to it."""

    @property
    def sizes(self) -> tuple[int, int]:
        """Of a flattened observation, and of the outputs."""
        return len(self.layers[0].weight), len(self.layers[-1].bias)

    def __call__(self, observation: Any) -> Any:
        observation, size = self.flatten(observation), self.sizes[0]
        if observation.size != size:
            raise ValueError(
                f"This policy takes one observation of {size} values, not an array of shape "
                f"{observation.shape}. For several, call its `act`."
            )
        return self.act(observation.reshape(1, size))[0]

    def act(self, observations: NDArray[Any]) -> NDArray[Any]:
        """Deterministic actions for flattened observations, (N, observation_size)."""
        return self.to_actions(self.outputs(observations))

    def outputs(self, observations: NDArray[Any]) -> Floats:
        x: Floats = observations.astype(np.float32, copy=False)
        if self.standardizer:
            x = self.standardizer(x)
        for weight, bias, activation in self.layers:
            x = ACTIVATIONS[activation](x.dot(weight) + bias)
        return x


class Holding:
    """A policy for every step of an environment, which acts anew at every `frameskip`-th call."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.reset()

    def reset(self) -> None:
        """For a new episode: the next call acts anew."""
        self._calls = 0

    def __call__(self, observation: Any) -> Any:
        if self._calls % self.policy.frameskip == 0:
            self._action = self.policy(observation)
        self._calls += 1
        return self._action.copy()


def _clip(x: Any, low: Any, high: Any) -> Floats:
    """In place. On small arrays `np.clip` spends most of its time on its arguments."""
    clipped: Floats = np.minimum(np.maximum(x, low, out=x), high, out=x)
    return clipped
