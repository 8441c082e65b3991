"""Playing a policy, deterministically, for its true return."""

from contextlib import closing
from itertools import count

import numpy as np

from tuner.envs import Recipe, StockEnv, VectorEnv
from tuner.envs.checks import MAX_EPISODE_STEPS, never_ended
from tuner.errors import Diverged
from tuner.networks.policy import Policy

FINAL_EPISODES = 10


def play(policy: Policy, env: VectorEnv, seed: int) -> list[float]:
    """The return of one whole episode in each of the environments."""
    observation = env.reset(seed)
    returns, playing = np.zeros(env.count), np.ones(env.count, bool)
    for _ in count() if env.has_time_limit else range(MAX_EPISODE_STEPS):
        observation, reward, terminated, truncated, _ = env.step(policy.act(observation))
        np.add(returns, reward, out=returns, where=playing)
        playing &= ~(terminated | truncated)
        if not np.isfinite(returns).all():
            raise Diverged("an evaluation episode's return is not finite")
        if not playing.any():
            return [float(value) for value in returns]
    raise never_ended(MAX_EPISODE_STEPS)


def stock_returns(
    policy: Policy, recipe: Recipe, seed: int, episodes: int = FINAL_EPISODES
) -> list[float]:
    """Returns in stock Gymnasium, from starts that the run with this seed has never seen."""
    random = np.random.default_rng([seed, FINAL_EPISODES])
    returns: list[float] = []
    with closing(StockEnv(recipe, min(episodes, FINAL_EPISODES))) as env:
        while len(returns) < episodes:
            returns += play(policy, env, int(random.integers(2**63)))
    return returns[:episodes]
