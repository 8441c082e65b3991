"""The one interface that learners see."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from gymnasium.spaces import Box, Discrete, Space
from numpy.typing import NDArray

type ActionSpace = Box | Discrete[Any]


class Step(NamedTuple):
    """What one step of N environments gives. The arrays are the caller's to keep."""

    observation: NDArray[np.floating]
    """(N, observation_size). What to act on next: the first of a new episode, if one ended."""
    reward: NDArray[np.floating]
    """(N,)"""
    terminated: NDArray[np.bool_]
    """(N,). The episode really ended, so nothing more can be earned."""
    truncated: NDArray[np.bool_]
    """(N,). The episode was cut short, as by a time limit."""
    final_observation: NDArray[np.floating]
    """(N, observation_size). Where the action led, before any reset."""


def seeds_for(count: int, seed: int) -> list[int]:
    """One per environment. seed, seed + 1, ... would give neighbouring seeds equal episodes."""
    return [int(word) for word in np.random.SeedSequence(seed).generate_state(count)]


class VectorEnv(Protocol):
    """`count` copies of an environment, each reset within the step that ends its episode.

    One that is simulated on the learner's device takes and gives tensors in place of arrays.
    """

    count: int
    observation_space: Space[Any]
    """Of one environment, before flattening."""
    observation_size: int
    action_space: ActionSpace
    has_time_limit: bool

    def reset(self, seed: int) -> NDArray[np.floating]:
        """Start every episode anew. Returns (count, observation_size)."""

    def step(self, actions: NDArray[Any]) -> Step:
        """Apply `actions`, of shape (count, *action_space.shape)."""

    def restart(self, which: NDArray[np.bool_], observation: NDArray[Any]) -> NDArray[np.floating]:
        """Begin new episodes where `which` is true. Returns `observation` with their first ones."""

    def close(self) -> None: ...


class Wrapper:
    """A `VectorEnv` that is as the one within."""

    def __init__(self, env: VectorEnv) -> None:
        self.count, self.observation_size = env.count, env.observation_size
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self.has_time_limit = env.has_time_limit
        self._env = env

    def reset(self, seed: int) -> NDArray[np.floating]:
        return self._env.reset(seed)

    def step(self, actions: NDArray[Any]) -> Step:
        return self._env.step(actions)

    def restart(self, which: NDArray[np.bool_], observation: NDArray[Any]) -> NDArray[np.floating]:
        return self._env.restart(which, observation)

    def close(self) -> None:
        self._env.close()


class Pulsing(Wrapper):
    """Calls `pulse` before each step, however slow a rollout or an episode."""

    def __init__(self, env: VectorEnv, pulse: Callable[[], None]) -> None:
        super().__init__(env)
        self._pulse = pulse

    def step(self, actions: NDArray[Any]) -> Step:
        self._pulse()
        return self._env.step(actions)


class Cutting(Wrapper):
    """Cuts episodes short at random, as a time limit would, and less often as a run goes on.

    A body that has landed on its back, and cannot get up, then spends few steps learning to crawl.
    """

    GROWTH = 10
    """The mean steps between two cuts grow evenly, to this many times what they were at first."""

    def __init__(self, env: VectorEnv, initial_steps: int, total_steps: int, seed: int) -> None:
        super().__init__(env)
        self._length = float(initial_steps)
        self._growth = initial_steps * (self.GROWTH - 1) * env.count / total_steps
        self._random = np.random.default_rng([seed, self.GROWTH])

    def step(self, actions: NDArray[Any]) -> Step:
        step = self._env.step(actions)
        cut = self._random.random(self.count) < 1 / self._length
        self._length += self._growth
        if not cut.any():
            return step
        ended: Any = step.terminated | step.truncated
        cut = ~ended & (cut if isinstance(ended, np.ndarray) else ended.new_tensor(cut))
        observation = self._env.restart(cut, step.observation)
        return step._replace(observation=observation, truncated=step.truncated | cut)


class Repeating(Wrapper):
    """Each step is `times` of the inner ones, under the same actions, with their rewards summed.

    An episode that ends on the way ends the sum. The rest of the step is played in the next
    episode, unpaid, since all environments step together.
    """

    def __init__(self, env: VectorEnv, times: int) -> None:
        super().__init__(env)
        self._times = times

    def step(self, actions: NDArray[Any]) -> Step:
        observation, reward, terminated, truncated, final = self._env.step(actions)
        for _ in range(self._times - 1):
            live, step = ~(terminated | truncated), self._env.step(actions)
            observation, reward = step.observation, reward + live * step.reward
            terminated = terminated | (live & step.terminated)
            truncated = truncated | (live & step.truncated)
            final[live] = step.final_observation[live]
        return Step(observation, reward, terminated, truncated, final)
