"""EnvPool's Box2D tasks behind our interface. They run where the `envpool` extra is installed."""

import sys
from importlib.util import find_spec

import gymnasium as gym
import numpy as np
import pytest

import tuner
from tuner.envs import Recipe, make_env
from tuner.envs.pooled import IDS

needs_envpool = pytest.mark.skipif(not find_spec("envpool"), reason="EnvPool is not installed")


def play(env_id, steps, seed=0, threads=1, physics="envpool", count=4, **kwargs):
    env = make_env(Recipe(env_id, kwargs), count, threads=threads, physics=physics)
    env.action_space.seed(0)
    env.reset(seed)
    return [
        env.step(np.array([env.action_space.sample() for _ in range(count)])) for _ in range(steps)
    ]


@needs_envpool
@pytest.mark.parametrize("env_id", IDS)
def test_a_time_limit_truncates_and_resets_in_the_same_step(env_id):
    steps = play(env_id, 7, max_episode_steps=3)
    assert [bool(step.truncated.all()) for step in steps] == [0, 0, 1, 0, 0, 1, 0]
    assert steps[2].observation.shape == (4, *gym.make(env_id).observation_space.shape)
    assert np.array_equal(steps[2].final_observation, play(env_id, 3)[2].observation)
    assert not np.allclose(steps[2].observation, steps[2].final_observation)
    assert not any(step.terminated.any() for step in steps)


@needs_envpool
def test_the_seed_decides_everything_and_threads_nothing():
    first, again, other = (
        [step.observation for step in play("BipedalWalker-v3", 200, seed, threads)]
        for seed, threads in [(1, 1), (1, 2), (2, 1)]
    )
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@needs_envpool
@pytest.mark.parametrize("env_id", ["LunarLander-v3", "LunarLanderContinuous-v3"])
def test_random_play_goes_as_in_gymnasium(env_id):
    def averages(physics):
        steps = play(env_id, 600, physics=physics, count=32)
        return [np.mean([getattr(s, name) for s in steps]) for name in ("reward", "terminated")]

    assert averages("envpool") == pytest.approx(averages("auto"), rel=0.2)


@needs_envpool
def test_scores_still_come_from_gymnasium():
    arguments = {"steps": 2048, "env_args": {"max_episode_steps": 50}}
    pooled = tuner.train("BipedalWalker-v3", physics="envpool", out="policy", **arguments)
    assert tuner.evaluate("policy")["return"] == pooled["return"]
    assert tuner.train("BipedalWalker-v3", **arguments)["return"] != pooled["return"]


def test_without_it_the_message_has_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "envpool", None)
    with pytest.raises(tuner.InputError, match="pip install envpool"):
        tuner.train("BipedalWalker-v3", physics="envpool")
