"""GAIL's discriminator, and what it teaches."""

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box
from helpers import DEVICES, demonstrations, hyperparams, leaves_of, plain_forward
from torch.nn.functional import binary_cross_entropy_with_logits

import tuner
from tuner.algorithms.gail import Discriminator, Draw, Ending, Fenced
from tuner.algorithms.rollout import Rollout
from tuner.envs import Recipe, make_env

SMALL = {"environment_count": 8, "num_steps_per_env": 32, "batch_count": 4}
SHARP = SMALL | {"disc_input_noise": 0.3}


def rollout_at(observations, endings=0):
    observations = np.float32(observations)[:, None]
    zeros = np.zeros((len(observations), 1, 1), np.float32)
    ended = (np.arange(len(zeros)) < endings).reshape(zeros.shape)
    return Rollout(observations, zeros, zeros, zeros, observations, ended, ended)


def discriminator(expert, device="cpu", **changes):
    config, space = hyperparams("gail", **changes), Box(-1, 1, (1,))
    return Discriminator(config, space, 0, torch.device(device), demonstrations(expert))


@pytest.mark.parametrize("device", DEVICES)
def test_updates_agree_with_autograd_also_when_replayed(device):
    random = np.random.default_rng(0)
    ours = discriminator(random.normal(1, 2, (50, 3)), device, demo_batch_size=8)
    ours.replay.add(random.normal(size=(30, 4)).astype(np.float32))
    ours.normalizer.update(ours.expert[torch.arange(50, device=device)] + ours.labels[0, :4].T)
    leaves = leaves_of(ours.network.parameters)
    adam = torch.optim.Adam(leaves.values(), ours.agent.disc_lr)
    for _ in range(4):
        draw = Draw(ours.tickets(2, 8), torch.randn(16, 4, device=device))
        rows = torch.cat([ours.expert[draw.tickets[0]], ours.replay[draw.tickets[1]]])
        inputs = ours.normalizer(rows) + draw.noise
        logits = plain_forward(ours.network, leaves, inputs)[0, :, 0]
        adam.zero_grad()
        binary_cross_entropy_with_logits(logits, logits.new_tensor([1] * 8 + [0] * 8)).backward()
        adam.step()
        ours.captured(ours.update, draw)
    for parameter, leaf in leaves.items():
        torch.testing.assert_close(parameter.value, leaf.detach(), atol=2e-5, rtol=0)


def test_it_pays_the_logarithm_of_one_plus_the_odds():
    """The expert is at 1 for three steps in four, and the generator for one in four."""
    values = {"disc_input_noise": 0, "demo_batch_size": 2048, "disc_hidden_dims": [32]}
    ours = discriminator([[1], [1], [1], [0]], **values)
    for _ in range(150):
        rewards = ours(rollout_at([[1], [0], [0], [0]] * 50), np.zeros((200, 1)))
    assert rewards.flatten()[:2].tolist() == pytest.approx(np.log([4, 4 / 3]), abs=0.06)


@pytest.mark.parametrize(
    ("expert_ends", "endings", "reward"),
    [(False, 50, 0), (True, 10, np.log(2)), (True, 30, np.log(4 / 3)), (True, 2, np.log(6))],
)
def test_an_ending_pays_by_how_often_each_side_ends(expert_ends, endings, reward):
    ending = Ending(demonstrations(np.zeros((10, 1)), terminated=expert_ends))
    rewards = [ending.reward(rollout_at(np.zeros((100, 1)), endings)) for _ in range(40)]
    assert rewards[-1] == pytest.approx(reward, rel=0.12)


def test_an_episode_ends_where_it_strays_from_the_expert():
    """The expert was between -0.3 and 0.3, so the fence is at 0.6. A step is 0.2 at most."""
    corridor = make_env(Recipe("toys:Corridor-v0", {"exit": False}), 2)
    env = Fenced(corridor, np.float32([[-0.3], [0.3]]), margin=0.5)
    env.reset(0)
    steps = [env.step(np.array([[1.0], [0.0]])) for _ in range(12)]
    ends = [step for step in steps if step.terminated[0]]
    assert len(ends) >= 3
    assert all(0.6 < s.final_observation[0] <= 0.8 and abs(s.observation[0]) <= 0.2 for s in ends)
    assert not any(step.terminated[1] for step in steps)


def test_the_fence_takes_in_starts_that_the_expert_never_had():
    env = Fenced(make_env(Recipe("toys:Corridor-v0"), 8), np.float32([[0.8], [0.9]]), margin=0.1)
    env.reset(0)
    assert not env.step(np.zeros((8, 1))).terminated.any()


@pytest.mark.parametrize(("wage", "returns"), [(-1, (-8, -5)), (1, (40, 40))])
def test_it_leaves_if_the_expert_does_and_stays_if_it_stays(wage, returns):
    """The learner's own environment pays the opposite, which it never sees."""
    corridor = {"steps": 30_000, "set": SMALL}
    tuner.train("toys:Corridor-v0", env_args={"wage": wage}, out="expert", **corridor)
    result = tuner.train(
        "toys:Corridor-v0", algo="gail", demos="expert", env_args={"wage": -wage}, **corridor
    )
    assert returns[0] <= -result["return"] <= returns[1]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("env", "enough"), [("toys:Aim-v0", -0.4), ("toys:Match-v0", 0.99)])
def test_it_imitates_continuous_and_discrete_actions(env, enough, device):
    tuner.train(env, steps=20_000, set=SMALL, out="expert")
    values = SHARP | {"demo_episodes": 100}
    result = tuner.train(env, algo="gail", demos="expert", steps=30_000, set=values, device=device)
    assert result["return"] > enough
