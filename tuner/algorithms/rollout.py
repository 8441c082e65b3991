"""Collecting experience, and discounted sums along it. T is time and N the environments."""

from collections.abc import Callable
from time import perf_counter
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tuner.envs import VectorEnv
from tuner.errors import Diverged
from tuner.networks.policy import Floats, Policy

Array = TypeVar("Array")


class Rollout(NamedTuple, Generic[Array]):
    """Transitions, (T, N, ·) each. None crosses a reset."""

    observations: Array
    outputs: Array
    """The actor's."""
    samples: Array
    """What exploration made of the outputs, before they were turned into actions."""
    rewards: Array
    next_observations: Array
    terminated: Array
    ended: Array
    """Terminated or truncated."""

    def to(self, device: torch.device) -> "Rollout[Tensor]":
        # A copy has torch's alignment every time. MKL's rounding depends on it.
        return Rollout(*(torch.tensor(column, device=device) for column in self))


class Collector:
    """Steps an environment on from wherever the last rollout left it."""

    def __init__(self, env: VectorEnv, seed: int) -> None:
        self._env = env
        self._observation = env.reset(seed)
        self.simulation_seconds = 0.0

    def collect(
        self, actor: Policy, noise: Floats, explore: Callable[[Floats, Floats], Floats] = np.add
    ) -> Rollout[NDArray[Any]]:
        """Take T steps, on the samples `explore(outputs, noise[t])`. `noise` is (T, N, A)."""
        shape = noise.shape[:2]
        observations = np.empty((*shape, self._env.observation_size), np.float32)
        next_observations, samples = np.empty_like(observations), np.empty_like(noise)
        outputs = np.empty((*shape, actor.sizes[1]), np.float32)
        rewards = np.empty(shape, np.float32)
        terminated, truncated = np.empty(shape, bool), np.empty(shape, bool)

        for t, observation in enumerate(observations):
            observation[:] = self._observation
            outputs[t] = output = actor.outputs(observation)
            samples[t] = sample = explore(output, noise[t])
            actions, started = actor.to_actions(sample), perf_counter()
            step = self._env.step(actions)
            self.simulation_seconds += perf_counter() - started
            self._observation, rewards[t], terminated[t], truncated[t], next_observations[t] = step

        if not (np.isfinite(next_observations).all() and np.isfinite(rewards).all()):
            raise Diverged("the environment gave an observation or reward that is not finite")
        ends = terminated[..., None], (terminated | truncated)[..., None]
        return Rollout(observations, outputs, samples, rewards[..., None], next_observations, *ends)


def discounted_sums(terms: Tensor, discounts: Tensor) -> Tensor:
    """sums[t] = terms[t] + discounts[t] × sums[t + 1], in log₂(T) passes instead of T."""
    sums, discounts = terms.clone(), discounts.clone()
    span = 1
    while span < len(sums):
        sums[:-span] += discounts[:-span] * sums[span:]
        discounts[:-span] = discounts[:-span] * discounts[span:]
        span *= 2
    return sums
