"""The fast path: a task on a physics back end, with episodes kept for all environments at once."""

import math
from typing import Any

import numpy as np

from tuner.envs.physics import Physics
from tuner.envs.streamline import streamlined
from tuner.envs.tasks import Array, Task
from tuner.envs.vector import Step


def model_of(env: Any, task: Task) -> Any:
    """What to simulate for Gymnasium's unwrapped `env`."""
    return streamlined(env.fullpath) if task.can_streamline else env.model


class DirectEnv:
    """A `VectorEnv` that behaves as `count` copies of the Gymnasium environment `stock`."""

    def __init__(self, stock: Any, task: Task, physics: Physics, count: int) -> None:
        self.count = count
        self.observation_space = stock.observation_space
        self.observation_size: int = stock.observation_space.shape[0]
        self.action_space = stock.action_space
        self._task, self._physics = task, physics
        self._time_limit = stock.spec.max_episode_steps or math.inf
        self.has_time_limit = self._time_limit < math.inf
        self._elapsed = task.xp.zeros(count, dtype=task.xp.int64)

    def reset(self, seed: int) -> Array:
        self._random = self._generator(seed)
        self._restart(self._task.xp.ones_like(self._elapsed, dtype=bool))
        return self._task.observation(self._physics.state)

    def step(self, actions: Array) -> Step:
        task, state = self._task, self._physics.state
        behind = -task.position(state)  # a new array, where the position is a view
        self._physics.step(actions)
        reward, terminated = task.outcome(state, actions, task.position(state) + behind)
        self._elapsed += 1
        truncated = self._elapsed >= self._time_limit

        final = task.observation(state)
        observation = self.restart(terminated | truncated, final)
        return Step(observation, reward, terminated, truncated, final)

    def restart(self, which: Array, observation: Array) -> Array:
        return self._task.observation(self._physics.state) if self._restart(which) else observation

    def close(self) -> None:
        """Nothing here outlives the object."""

    def _generator(self, seed: int) -> Any:
        return np.random.default_rng(seed)

    def _restart(self, ended: Array) -> bool:
        """Begin new episodes where `ended` is true. Returns whether there may have been any."""
        (ids,) = ended.nonzero()
        if len(ids):
            self._physics.reset(ids, *self._initial_state(len(ids)))
            self._elapsed[ids] = 0
        return len(ids) > 0

    def _initial_state(self, count: int) -> tuple[Array, Array]:
        return self._task.initial_state(self._random, count, self._physics.state["qvel"].shape[1])
