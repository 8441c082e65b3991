"""Advantages, bootstrapping and normalisation, against answers worked out by hand."""

import numpy as np
import pytest
import torch
from helpers import hyperparams

from tuner.algorithms.ppo import PPO, generalized_advantages
from tuner.algorithms.reward_scaling import RewardScaler
from tuner.algorithms.rollout import Rollout
from tuner.envs import Recipe, make_env
from tuner.networks.normalizer import Normalizer

CPU = torch.device("cpu")


def column(*values, dtype=torch.float32):
    return torch.tensor(values, dtype=dtype).view(-1, 1, 1)


def rollout(rewards, terminated, ended):
    flags = (column(*flag, dtype=torch.bool) for flag in (terminated, ended))
    return Rollout(None, None, None, column(*rewards), None, *flags)


def test_advantages_by_hand():
    # A real ending at step 1, a time limit at step 3, and the rollout's end at step 4.
    steps = rollout([1, 2, 3, 4, 5], terminated=[0, 1, 0, 0, 0], ended=[0, 1, 0, 1, 0])
    values, next_values = column(1, 2, 4, 2, 6), column(2, 100, 2, 8, 10)
    advantages = generalized_advantages(steps, values, next_values, gamma=0.5, gae_lambda=0.5)
    assert advantages.flatten().tolist() == [1, 0, 1.5, 6, 4]


def test_advantages_reach_across_a_long_rollout():
    steps = rollout([0] * 36 + [1], [0] * 37, [0] * 37)
    advantages = generalized_advantages(steps, 0, 0, gamma=0.5, gae_lambda=1)
    assert advantages[0].item() == 2**-36


def learned_values(env_id, kwargs, observations):
    config = hyperparams(
        gamma=0.8,
        total_steps=12_000,
        environment_count=8,
        num_steps_per_env=15,
        batch_count=2,
        learning_rate=5e-3,
        reward_normalization=False,
        critic_input_normalization=False,
        value_clipping=False,
    )
    ppo = PPO(config, make_env(Recipe(env_id, kwargs), 8), 0, CPU)
    while ppo.steps < 12_000:
        ppo.advance()
    return ppo.critic(torch.tensor(observations).view(1, -1, 1)).flatten().tolist()


def test_a_time_limit_is_not_an_ending():
    assert learned_values("toys:Constant-v0", {}, [1.0]) == pytest.approx([1 / (1 - 0.8)], abs=0.05)


def test_a_real_ending_is_one_even_at_the_time_limit():
    kwargs = {"lifetime": 1, "max_episode_steps": 1}
    assert learned_values("toys:Constant-v0", kwargs, [1.0]) == pytest.approx([1], abs=0.05)


def test_a_time_limit_bootstraps_from_the_final_observation():
    # From the next episode's first observation it would be 3 and 2.
    assert learned_values("toys:Doorway-v0", {}, [1.0, -1.0]) == pytest.approx([5, 4], abs=0.05)


def test_the_normalizer_has_the_statistics_of_all_it_saw():
    samples = np.random.default_rng(0).normal([1000, -5], [0.1, 30], (300, 2))
    normalizer = Normalizer(2, CPU)
    for part in np.split(samples, [1, 50]):
        normalizer.update(torch.tensor(part))
    assert normalizer.mean.numpy() == pytest.approx(samples.mean(0))
    assert 1 / normalizer.scale.numpy() == pytest.approx(samples.std(0), rel=1e-4)


def test_rewards_are_scaled_by_the_deviation_of_the_return_so_far():
    scale = RewardScaler(1, 0.5, CPU)
    scale(rollout([4, 4, 2], [0, 0, 0], ended=[0, 1, 0]))
    scaled = scale(rollout([2, 1], [0, 0], ended=[1, 0]))
    assert scaled.flatten().numpy() == pytest.approx(np.array([2, 1]) / np.std([4, 6, 2, 3, 1]))
