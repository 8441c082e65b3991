"""Gymnasium's Box2D tasks as EnvPool rewrote them in C++, for training only."""

import warnings
from typing import Any, cast

import numpy as np
from gymnasium.spaces import flatdim
from numpy.typing import NDArray

from tuner.envs.recipe import Recipe, has_time_limit
from tuner.envs.vector import ActionSpace, Step, seeds_for
from tuner.errors import InputError

IDS = ("BipedalWalker-v3", "BipedalWalkerHardcore-v3", "LunarLander-v3", "LunarLanderContinuous-v3")


class PooledEnv:
    """A `VectorEnv` with the spaces and time limit of Gymnasium's environment."""

    def __init__(self, recipe: Recipe, count: int, threads: int) -> None:
        if (
            recipe.id not in IDS
            or recipe.wrappers
            or set(recipe.gym_kwargs) - {"max_episode_steps"}
        ):
            raise InputError(
                f"--physics envpool is for {', '.join(IDS)}, with no wrapper and no argument but "
                "max_episode_steps."
            )
        try:
            with warnings.catch_warnings(action="ignore"):
                import envpool  # optional, and seconds to import
        except ImportError:
            raise InputError("--physics envpool needs EnvPool: pip install envpool") from None
        with recipe.make() as stock:
            assert stock.spec
            self.has_time_limit = has_time_limit(stock)
            limit = stock.spec.max_episode_steps or 2**31 - 1
            self.observation_space = stock.observation_space
            self.action_space = cast(ActionSpace, stock.action_space)
        self.count, self.observation_size = count, flatdim(self.observation_space)
        self._make, self._id = envpool.make_gymnasium, recipe.id
        self._options = {"num_envs": count, "num_threads": threads, "max_episode_steps": limit}

    def reset(self, seed: int) -> NDArray[np.floating]:
        seeds = [word // 2 for word in seeds_for(self.count, seed)]  # EnvPool takes 31 bits
        self._pool = self._make(self._id, env_seed=seeds, **self._options)  # seeded when made
        return cast(NDArray[np.floating], self._pool.reset()[0])

    def step(self, actions: NDArray[Any]) -> Step:
        final, reward, terminated, truncated, _ = self._pool.step(actions)
        # Left alone, the pool would spend their next step on the reset.
        observation = self.restart(terminated | truncated, final)
        return Step(observation, reward, terminated, truncated, final)

    def restart(self, which: NDArray[np.bool_], observation: NDArray[Any]) -> NDArray[np.floating]:
        if len(ids := which.nonzero()[0]):
            firsts, info = self._pool.reset(ids.astype(np.int32))
            observation = observation.copy()
            observation[info["env_id"]] = firsts
        return observation

    def close(self) -> None:
        """The pool's threads end with the object."""
