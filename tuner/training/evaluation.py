"""Playing a policy, deterministically, for its true return."""

from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import count
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tuner.envs import Recipe, Step, StockEnv, VectorEnv, lean_mujoco
from tuner.envs.checks import MAX_EPISODE_STEPS, never_ended
from tuner.envs.vector import Pulsing
from tuner.errors import Diverged
from tuner.training.job import Job
from tuner.training.preflight import recipe_for

FINAL_EPISODES = 10

type Act = Callable[[NDArray[Any]], NDArray[Any]]
"""From flattened observations to actions."""


class Turn(NamedTuple):
    observation: NDArray[Any]
    action: NDArray[Any]
    step: Step
    playing: NDArray[np.bool_]
    """Where it belongs to the environment's first episode."""


def turns(act: Act, env: VectorEnv, seed: int, frameskip: int = 1) -> Iterator[Turn]:
    """Until each of the environments has played one whole episode."""
    observation, playing = env.reset(seed), np.ones(env.count, bool)
    for index in count() if env.has_time_limit else range(MAX_EPISODE_STEPS):
        if index % frameskip == 0:
            action = act(observation)
        step = env.step(action)
        yield Turn(observation, action, step, playing)
        observation, playing = step.observation, playing & ~(step.terminated | step.truncated)
        if not playing.any():
            return
    raise never_ended(MAX_EPISODE_STEPS)


def play(act: Act, env: VectorEnv, seed: int, frameskip: int = 1) -> list[float]:
    """The return of one whole episode in each of the environments."""
    returns = np.zeros(env.count)
    for turn in turns(act, env, seed, frameskip):
        np.add(returns, turn.step.reward, out=returns, where=turn.playing)
        if not np.isfinite(returns).all():
            raise Diverged("an evaluation episode's return is not finite")
    return [float(value) for value in returns]


def stock_returns(
    act: Act,
    recipe: Recipe,
    seed: int,
    episodes: int = FINAL_EPISODES,
    pulse: Callable[[], None] = lambda: None,
    frameskip: int = 1,
) -> list[float]:
    """Returns in stock Gymnasium, from starts that the run with this seed has never seen."""
    random = np.random.default_rng([seed, FINAL_EPISODES])
    returns: list[float] = []
    with closing(Pulsing(StockEnv(recipe, min(episodes, FINAL_EPISODES)), pulse)) as env:
        while len(returns) < episodes:
            returns += play(act, env, int(random.integers(2**63)), frameskip)
    return returns[:episodes]


def random_return(job: Job, report: object = None) -> float:
    """The mean return of uniformly random actions."""
    recipe = recipe_for(job)
    with lean_mujoco():
        with closing(recipe.make()) as env:
            space = env.action_space
        space.seed(job.seed)
        return fmean(
            stock_returns(lambda seen: np.array([space.sample() for _ in seen]), recipe, job.seed)
        )
