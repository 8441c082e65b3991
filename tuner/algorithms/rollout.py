"""Collecting experience, and discounted sums along it. T is time and N the environments."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tuner.envs import VectorEnv
from tuner.errors import Diverged
from tuner.networks.policy import Policy


class Rollout(NamedTuple):
    """Transitions, (T, N, ·) each. None crosses a reset."""

    observations: Tensor
    outputs: Tensor
    """The actor's."""
    samples: Tensor
    """The outputs plus noise, before they were turned into actions."""
    rewards: Tensor
    next_observations: Tensor
    terminated: Tensor
    ended: Tensor
    """Terminated or truncated."""


class Collector:
    """Steps an environment on from wherever the last rollout left it."""

    def __init__(self, env: VectorEnv, seed: int, device: torch.device) -> None:
        self._env, self._device = env, device
        self._observation = env.reset(seed)

    def collect(self, policy: Policy, noise: NDArray[np.float32]) -> Rollout:
        """Take T steps, exploring with `noise`, (T, N, A)."""
        shape = noise.shape[:2]
        observations = np.empty((*shape, self._env.observation_size), np.float32)
        next_observations = np.empty_like(observations)
        outputs = np.empty_like(noise)
        rewards = np.empty(shape, np.float32)
        terminated, truncated = np.empty(shape, bool), np.empty(shape, bool)

        for t, observation in enumerate(observations):
            observation[:] = self._observation
            outputs[t] = output = policy.outputs(observation)
            step = self._env.step(policy.to_actions(output + noise[t]))
            self._observation, rewards[t], terminated[t], truncated[t], next_observations[t] = step

        if not (np.isfinite(next_observations).all() and np.isfinite(rewards).all()):
            raise Diverged("the environment gave an observation or reward that is not finite")
        columns: list[NDArray[Any]] = [observations, outputs, outputs + noise, rewards]
        columns += [next_observations, terminated, terminated | truncated]
        # A copy has torch's alignment every time. MKL's rounding depends on it.
        return Rollout(*(torch.tensor(np.atleast_3d(c), device=self._device) for c in columns))


def discounted_sums(terms: Tensor, discounts: Tensor) -> Tensor:
    """sums[t] = terms[t] + discounts[t] × sums[t + 1], in log₂(T) passes instead of T."""
    sums, discounts = terms.clone(), discounts.clone()
    span = 1
    while span < len(sums):
        sums[:-span] += discounts[:-span] * sums[span:]
        discounts[:-span] = discounts[:-span] * discounts[span:]
        span *= 2
    return sums
