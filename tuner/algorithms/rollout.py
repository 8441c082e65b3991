"""Collecting experience, and discounted sums along it. T is time and N the environments."""

import operator
from collections.abc import Callable
from functools import partial
from time import perf_counter
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tuner.envs import VectorEnv
from tuner.errors import Diverged
from tuner.networks.acting import Actor


class Rollout[Array](NamedTuple):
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

    @property
    def size(self) -> int:
        rewards: Any = self.rewards
        return int(rewards.shape[0] * rewards.shape[1])

    def to(self, device: torch.device) -> "Rollout[Tensor]":
        # A copy has torch's alignment every time. MKL's rounding depends on it.
        return Rollout(*(torch.asarray(column, device=device, copy=True) for column in self))


type Reward = Callable[[Rollout[Any], Any], Tensor]
"""A learned reward, (T, N, 1), for a rollout and the actions that were taken in it, (T × N, ...).

The rollout's own rewards are zero.
"""
type Explore = Callable[[Any, Any], Any]
"""From an actor's outputs and one step's noise, (N, A), to samples."""


def namespace_of(array: Any) -> ModuleType:
    """NumPy or torch, for code that both spell alike."""
    return torch if isinstance(array, Tensor) else np


class Collector:
    """Steps an environment on from wherever the last rollout left it."""

    def __init__(self, env: VectorEnv, seed: int, reward: Reward | None = None) -> None:
        """`reward` takes the place of the environment's, which then goes no further than here."""
        self._env, self._reward = env, reward
        self.simulation_seconds = 0.0
        self.reset(seed)

    def reset(self, seed: int) -> None:
        self.observation = self._env.reset(seed)

    def collect(self, actor: Actor, noise: Any, explore: Explore = operator.add) -> Rollout[Any]:
        """Take T steps, on the samples `explore(outputs, noise[t])`. `noise` is (T, N, A).

        The rollout has arrays or tensors, as the environment does.
        """
        xp, shape, size = (
            namespace_of(self.observation),
            noise.shape[:2],
            self._env.observation_size,
        )
        empty = xp.empty
        if xp is torch:
            noise = torch.as_tensor(noise, device=self.observation.device)
            empty = partial(torch.empty, device=noise.device)
        observations = empty((*shape, size), dtype=xp.float32)
        next_observations, samples = xp.empty_like(observations), xp.empty_like(noise)
        outputs = empty((*shape, actor.sizes[1]), dtype=xp.float32)
        rewards = empty(shape, dtype=xp.float32)
        terminated, truncated = empty(shape, dtype=bool), empty(shape, dtype=bool)

        for t, observation in enumerate(observations):
            observation[:] = self.observation
            outputs[t] = output = actor.outputs(observation)
            samples[t] = sample = explore(output, noise[t])
            actions, started = actor.to_actions(sample), perf_counter()
            step = self._env.step(actions)
            self.simulation_seconds += perf_counter() - started
            self.observation, rewards[t], terminated[t], truncated[t], next_observations[t] = step

        if not (xp.isfinite(next_observations).all() and xp.isfinite(rewards).all()):
            raise Diverged("the environment gave an observation or reward that is not finite")
        ends = terminated[..., None], (terminated | truncated)[..., None]
        rollout = Rollout(
            observations, outputs, samples, rewards[..., None], next_observations, *ends
        )
        if self._reward:
            rewards[:] = 0
            learned = self._reward(rollout, actor.to_actions(samples.reshape(rollout.size, -1)))
            rollout.rewards[:] = learned if xp is torch else learned.numpy(force=True)
        return rollout


def discounted_sums(terms: Tensor, discounts: Tensor) -> Tensor:
    """sums[t] = terms[t] + discounts[t] × sums[t + 1], in log₂(T) passes instead of T."""
    sums, discounts = terms.clone(), discounts.clone()
    span = 1
    while span < len(sums):
        sums[:-span] += discounts[:-span] * sums[span:]
        discounts[:-span] = discounts[:-span] * discounts[span:]
        span *= 2
    return sums
