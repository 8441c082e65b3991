"""Any environment, as Gymnasium itself makes and steps it."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from gymnasium.spaces import Box, flatdim, flatten
from numpy.typing import NDArray

from tuner.envs.recipe import Recipe, has_time_limit
from tuner.envs.vector import ActionSpace, Step, seeds_for

type Outcome = tuple[NDArray[Any], NDArray[Any], NDArray[np.bool_], NDArray[np.bool_]]
"""The observations, rewards, endings and truncations of a step, before any reset."""


class StockEnv:
    """A `VectorEnv` that steps Gymnasium environments in turn, and flattens their observations.

    Gymnasium's `SyncVectorEnv` does the same, but takes longer than a cheap environment's step.
    """

    def __init__(self, recipe: Recipe, count: int) -> None:
        self._envs = [recipe.make() for _ in range(count)]
        self._steps = [env.step for env in self._envs]
        self.count = count
        self.observation_space = self._envs[0].observation_space
        self.observation_size = flatdim(self.observation_space)
        self.action_space = cast(ActionSpace, self._envs[0].action_space)
        self.has_time_limit = has_time_limit(self._envs[0])

    def reset(self, seed: int) -> NDArray[np.floating]:
        return self._flat(list(map(self._begin, range(self.count), seeds_for(self.count, seed))))

    def step(self, actions: NDArray[Any]) -> Step:
        final, reward, terminated, truncated = self._advance(actions)
        observation = self.restart(terminated | truncated, final)
        return Step(observation, reward, terminated, truncated, final)

    def restart(self, which: NDArray[np.bool_], observation: NDArray[Any]) -> NDArray[np.floating]:
        if len(ids := which.nonzero()[0]):
            observation = observation.copy()
            observation[ids] = self._flat(list(map(self._begin, ids.tolist())))
        return observation

    def close(self) -> None:
        for env in self._envs:
            env.close()

    def _begin(self, index: int, seed: int | None = None) -> Any:
        return self._envs[index].reset(seed=seed)[0]

    def _advance(self, actions: NDArray[Any]) -> Outcome:
        outcomes = [step(action) for step, action in zip(self._steps, actions, strict=True)]
        observations, rewards, ends, cuts, _ = zip(*outcomes, strict=True)
        terminated, truncated = np.fromiter(ends, bool), np.fromiter(cuts, bool)
        return self._flat(observations), np.array(rewards, float).ravel(), terminated, truncated

    def _flat(self, observations: Sequence[Any]) -> NDArray[np.floating]:
        if not isinstance(self.observation_space, Box):
            observations = [flatten(self.observation_space, one) for one in observations]
        return np.array(observations, float).reshape(len(observations), self.observation_size)
