"""ERL's breeding, its batched population, and action repeat."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import DEVICES, hyperparams
from hypothesis import given
from hypothesis import strategies as st

import tuner
from tuner.algorithms.erl import ERL
from tuner.algorithms.evolution import crossed, mutated, next_generation
from tuner.envs import Recipe, make_env
from tuner.envs.vector import Repeating

NARROW = {"actor_hidden_dims": [64, 64], "critic_hidden_dims": [64, 64]}


def genome(value):
    return [np.full((40, 50), value, np.float32), np.full(50, value, np.float32)]


def erl(env_id, device="cpu", **changes):
    config = hyperparams("erl", **changes)
    return ERL(config, make_env(Recipe(env_id), config.environments), 0, torch.device(device))


@given(st.integers(1, 12), st.integers(0, 12), st.floats(0, 1), st.integers(0, 9))
def test_any_sizes_keep_the_best_and_leave_the_parents_alone(popsize, rollsize, share, seed):
    agent = hyperparams(
        "erl", popsize=popsize, rollsize=rollsize, elite_fraction=share
    ).agent_kwargs
    random = np.random.default_rng(seed)
    fitness = random.permutation(popsize) + 1.0
    members = [genome(value) for value in fitness]
    children = next_generation(members, fitness, genome(-1), agent, random)
    assert len(children) == popsize and (children[0][0] == popsize).all()
    assert all((member[0] == value).all() for member, value in zip(members, fitness, strict=True))


def test_a_generation_is_elites_then_the_learner_then_the_fitter_ones_offspring():
    agent = hyperparams("erl", popsize=100, rollsize=5, elite_fraction=0.2, mutation_rate=0)
    members, random = [genome(value) for value in range(100)], np.random.default_rng(0)
    children = next_generation(members, np.arange(100.0), genome(-1), agent.agent_kwargs, random)
    values = [np.median(weight) for weight, _ in children]
    assert values[:25] == [*range(99, 79, -1), *[-1] * 5]
    assert np.mean(values[25:]) == pytest.approx(75, abs=5)  # the best of three


def test_crossover_takes_whole_units():
    random = np.random.default_rng(0)
    children = np.array([crossed(genome(0), genome(1), random)[0] for _ in range(100)])
    assert (children == children[:, :1]).all()
    assert 10 <= children[:, 0].sum(1).max() <= 15


def test_mutation_without_noise_changes_a_few_weights_a_little():
    agent = hyperparams("erl", mutation_noise=0, mutation_fraction=0.05, mutation_strength=0.1)
    random = np.random.default_rng(0)
    weights = np.array([mutated(genome(2), agent.agent_kwargs, random)[0] for _ in range(300)])
    changes = np.abs(weights[weights != 2] - 2)
    assert (weights != 2).mean((1, 2)).max() <= 0.05
    assert len(changes) / weights.size == pytest.approx(0.75 * 0.025, rel=0.15)
    assert (changes < 0.6).mean() == pytest.approx(0.93, abs=0.01)


@pytest.mark.parametrize("device", DEVICES)
def test_the_batched_population_acts_as_each_member_alone(device):
    ours = erl("Hopper-v4", device, popsize=3, environment_count=2, learning_starts=0)
    for _ in range(40):
        ours.advance()
    population, observations = ours.population, np.random.default_rng(0).normal(size=(6, 11))
    members = zip(population.genomes(), observations.reshape(3, 2, 11), strict=True)
    alone = np.concatenate([population.policy(genome).outputs(own) for genome, own in members])
    np.testing.assert_allclose(population.samples(observations), alone, atol=1e-5)


def test_every_step_reaches_the_one_buffer_and_earns_its_share_of_updates():
    ours = erl("Pendulum-v1", popsize=4, rollsize=3, gradperstep=0.1, learning_starts=0)
    while ours.steps < 1400:
        ours.advance()
    assert (ours.steps, len(ours.learner.buffer), ours.learner.updates) == (1400, 1400, 140)


def test_evolution_alone_learns_and_so_does_the_learner_alone():
    evolving = {"rollsize": 0, "popsize": 30, "environment_count": 8, "total_steps": 20_000}
    for sizes in (evolving, NARROW | {"popsize": 0, "gradperstep": 0.5, "total_steps": 8000}):
        assert tuner.train("toys:Aim-v0", algo="erl", set=sizes)["return"] > -0.5


def test_the_learners_copies_carry_the_population():
    values = NARROW | {"mutation_rate": 0, "gradperstep": 0.25, "learning_starts": 1000}
    assert tuner.train("Pendulum-v1", algo="erl", steps=24_000, set=values)["return"] > -400


def test_a_repeated_action_sums_rewards_until_the_episode_ends():
    env = Repeating(make_env(Recipe("toys:Corridor-v0"), 2), 4)
    start = env.reset(0)
    first, second = (env.step(np.float32([[1], [0.1]])) for _ in range(2))
    assert first.observation == pytest.approx(start + np.array([[0.8], [0.08]]), abs=1e-6)
    assert second.terminated.tolist() == [True, False]
    assert second.reward.tolist() == [-1 if start[0] >= 0 else -2, -4]
    assert second.final_observation[0] == 1 > second.observation[0]


def test_a_saved_policy_keeps_its_frameskip():
    values = {"frameskip": 5, "popsize": 3}
    result = tuner.train("Pendulum-v1", algo="erl", steps=1000, set=values, out="policy")
    assert tuner.evaluate("policy")["return"] == result["return"]
    policy, env = tuner.load_policy("policy"), gym.make("Pendulum-v1")
    actions = [float(policy(env.reset(seed=seed)[0])[0]) for seed in range(7)]
    assert [actions.count(action) for action in actions] == [5] * 5 + [2] * 2
    policy.reset()
    assert policy(env.reset(seed=0)[0]) == actions[0]
