"""Any environment, as Gymnasium itself makes and steps it."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from gymnasium.spaces import Box, flatdim, flatten
from numpy.typing import NDArray

from tuner.envs.recipe import Recipe, has_time_limit
from tuner.envs.vector import ActionSpace, Step, seeds_for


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
        seeds = seeds_for(self.count, seed)
        return self._flat([env.reset(seed=s)[0] for env, s in zip(self._envs, seeds, strict=True)])

    def step(self, actions: NDArray[Any]) -> Step:
        outcomes = [step(action) for step, action in zip(self._steps, actions, strict=True)]
        observations, rewards, ends, cuts, _ = zip(*outcomes, strict=True)
        observation = final = self._flat(observations)
        terminated, truncated = np.fromiter(ends, bool), np.fromiter(cuts, bool)
        if any(ends) or any(cuts):
            observation = self.restart(terminated | truncated, final)
        return Step(observation, np.array(rewards, float).ravel(), terminated, truncated, final)

    def restart(self, which: NDArray[np.bool_], observation: NDArray[Any]) -> NDArray[np.floating]:
        if len(ids := which.nonzero()[0]):
            observation = observation.copy()
            observation[ids] = self._flat([self._envs[index].reset()[0] for index in ids])
        return observation

    def close(self) -> None:
        for env in self._envs:
            env.close()

    def _flat(self, observations: Sequence[Any]) -> NDArray[np.floating]:
        if not isinstance(self.observation_space, Box):
            observations = [flatten(self.observation_space, one) for one in observations]
        return np.array(observations, float).reshape(len(observations), self.observation_size)
