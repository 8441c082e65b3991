"""The fast path: a task on a physics back end, with episodes kept for all environments at once."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tuner.envs.physics import make_physics
from tuner.envs.streamline import streamlined
from tuner.envs.tasks import Task
from tuner.envs.vector import Step


class DirectEnv:
    """A `VectorEnv` that behaves as `count` copies of the Gymnasium environment `stock`."""

    def __init__(self, stock: Any, task: Task, count: int, threads: int) -> None:
        self.count = count
        self.observation_space = stock.observation_space
        self.observation_size: int = stock.observation_space.shape[0]
        self.action_space = stock.action_space
        self._task = task
        env = stock.unwrapped
        self._model = streamlined(env.fullpath) if task.can_streamline else env.model
        self._physics = make_physics(self._model, env.frame_skip, task.fields, count, threads)
        self._time_limit = stock.spec.max_episode_steps or math.inf
        self.has_time_limit = self._time_limit < math.inf
        self._elapsed = np.zeros(count, np.int64)

    def reset(self, seed: int) -> NDArray[np.floating]:
        self._random = np.random.default_rng(seed)
        return self._restart(np.arange(self.count))

    def step(self, actions: NDArray[Any]) -> Step:
        task, state = self._task, self._physics.state
        start = task.position(state).copy()
        self._physics.step(actions)
        reward, terminated = task.outcome(state, actions, task.position(state) - start)
        self._elapsed += 1
        truncated = self._elapsed >= self._time_limit

        observation = final = task.observation(state)
        (ended,) = (terminated | truncated).nonzero()
        if len(ended):
            observation = self._restart(ended)
        return Step(observation, reward, terminated, truncated, final)

    def close(self) -> None:
        """Nothing here outlives the object."""

    def _restart(self, ids: NDArray[np.intp]) -> NDArray[np.floating]:
        """Begin new episodes in the environments `ids`, and observe all environments."""
        self._physics.reset(ids, *self._task.initial_state(self._random, len(ids), self._model.nv))
        self._elapsed[ids] = 0
        observation: NDArray[np.floating] = self._task.observation(self._physics.state)
        return observation
