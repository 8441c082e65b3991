"""Playing a policy, deterministically, for its true return."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

import numpy as np

from tuner.envs import StockEnv, VectorEnv
from tuner.errors import Diverged, InputError
from tuner.networks.policy import Policy

FINAL_EPISODES = 10
MAX_EPISODE_STEPS = 100_000


def play(policy: Policy, env: VectorEnv, seed: int) -> list[float]:
    """The return of one whole episode in each of the environments."""
    observation = env.reset(seed)
    returns, playing = np.zeros(env.count), np.ones(env.count, bool)
    for _ in range(MAX_EPISODE_STEPS):
        observation, reward, terminated, truncated, _ = env.step(policy.act(observation))
        np.add(returns, reward, out=returns, where=playing)
        playing &= ~(terminated | truncated)
        if not np.isfinite(returns).all():
            raise Diverged("an evaluation episode's return is not finite")
        if not playing.any():
            return [float(value) for value in returns]
    raise InputError(
        f"An episode went on for {MAX_EPISODE_STEPS:,} steps. Give the environment a time limit, "
        "such as --env-arg max_episode_steps=1000."
    )


def stock_returns(
    policy: Policy,
    env_id: str,
    gym_kwargs: Mapping[str, Any],
    seed: int,
    episodes: int = FINAL_EPISODES,
) -> list[float]:
    """Returns in stock Gymnasium, from starts that the run with this seed has never seen."""
    random = np.random.default_rng([seed, FINAL_EPISODES])
    returns: list[float] = []
    with closing(StockEnv(env_id, gym_kwargs, min(episodes, FINAL_EPISODES))) as env:
        while len(returns) < episodes:
            returns += play(policy, env, int(random.integers(2**63)))
    return returns[:episodes]
