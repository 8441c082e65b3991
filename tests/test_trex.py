"""T-REX's snippets, its reward model, and what it teaches."""

import numpy as np
import pytest
import torch
from helpers import DEVICES, demonstrations, hyperparams, leaves_of, plain_forward
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import logsigmoid

import tuner
from tuner.algorithms.trex import RewardModel, Snippets, draw_snippets
from tuner.capture import Captured


def agent(**changes):
    return hyperparams("trex", **changes).agent_kwargs


def fitted(demos, **changes):
    model = RewardModel(agent(**changes), 0, torch.device("cpu"), demos)
    model.fit()
    return lambda observations: model.rewards(torch.tensor(observations).float()).numpy()


@given(st.lists(st.tuples(st.integers(1, 60), st.booleans()), min_size=2, max_size=6))
def test_snippets_lie_within_episodes_of_different_rank(episodes):
    lengths, terminated = map(np.array, zip(*episodes, strict=True))
    demos = demonstrations(*(np.zeros((n, 1)) for n in lengths))._replace(terminated=terminated)
    config = agent(min_snippet_length=5, max_snippet_length=20)
    starts, stops = draw_snippets(demos, config, np.random.default_rng(0), 200)
    owner = np.repeat(np.arange(len(lengths)), lengths)
    for pair in zip(starts, stops, strict=True):
        worse, better = (owner[start:stop] for start, stop in zip(*pair, strict=True))
        assert len(set(worse)) <= 1 and len(set(better)) <= 1
        assert 0 < max(len(worse), len(better)) <= 20
        if len(worse) and len(better):
            assert worse[0] < better[0]
            assert len(worse) == len(better) or terminated[min(worse, better, key=len)[0]]


@pytest.mark.parametrize("device", DEVICES)
def test_updates_agree_with_autograd_also_when_replayed(device):
    random = np.random.default_rng(0)
    demos = demonstrations(*(random.normal(size=(n, 3)) for n in (9, 40, 25)), terminated=True)
    config = agent(min_snippet_length=4, max_snippet_length=12, reward_model_sparsity=0.01)
    ours, captured = RewardModel(config, 0, torch.device(device), demos), Captured()
    leaves, inputs = leaves_of(ours.network.parameters), ours.normalizer(ours.observations)
    adam = torch.optim.Adam(leaves.values(), config.reward_model_lr, eps=1e-8)
    for _ in range(4):
        starts, stops = (x.reshape(3, 5, 2) for x in draw_snippets(demos, config, random, 15))
        rewards = plain_forward(ours.network, leaves, inputs)
        loss = 0.01 * sum(leaves[layer.weight].abs().sum() for layer in ours.network.layers)
        for member, pair in np.ndindex(3, 5):
            ends = zip(starts[member, pair], stops[member, pair], strict=True)
            worse, better = (rewards[member, start:stop:2].sum() for start, stop in ends)
            loss = loss - logsigmoid(better - worse) / 5
        adam.zero_grad()
        loss.backward()
        adam.step()
        places = (torch.tensor(x[..., None], device=device) for x in (starts, stops))
        captured(ours.update, Snippets(*places))
    for layer in ours.network.layers:
        expected = leaves[layer.weight].detach()
        torch.testing.assert_close(layer.weight.value, expected, atol=2e-5, rtol=0)


def test_it_finds_the_one_input_that_the_ranking_follows_and_extrapolates():
    random = np.random.default_rng(0)
    reward = fitted(
        demonstrations(*(random.normal([0, rank / 4, 0], 1, (300, 3)) for rank in range(10)))
    )
    unseen = random.normal([0, 2, 0], 1.5, (500, 3))
    assert np.corrcoef(reward(unseen), unseen[:, 1])[0, 1] > 0.9
    # No episode ended, so ending is as bad as the worst of them.
    assert reward(random.normal(size=(500, 3))).mean() == pytest.approx(0, abs=0.15)


@pytest.mark.parametrize(("pruning", "is_heeded"), [(0, True), (0.5, False)])
def test_an_input_that_hardly_follows_the_ranking_is_pruned(pruning, is_heeded):
    random = np.random.default_rng(0)
    episodes = (random.normal([rank / 40, rank / 4], 1, (300, 2)) for rank in range(10))
    reward = fitted(demonstrations(*episodes), reward_model_pruning=pruning)
    base, first, second = reward(np.array([[0, 1], [3, 1], [0, 2]]))
    assert (first != base) == is_heeded
    assert second > base


@pytest.mark.parametrize(("lengths", "sign"), [([20, 60, 200], 1), ([200, 60, 20], -1)])
def test_the_ranking_says_whether_to_end(lengths, sign):
    random = np.random.default_rng(0)
    episodes = (random.normal(size=(n, 2)) for n in lengths)
    reward = fitted(demonstrations(*episodes, terminated=True))
    assert reward(random.normal(size=(100, 2))) == pytest.approx(sign, abs=0.5)


def test_snippets_start_together_where_an_episode_ended():
    def lead(terminated):
        demos = demonstrations(np.zeros((200, 1)), np.zeros((300, 1)), terminated=terminated)
        starts, _ = draw_snippets(demos, agent(pair_ending_share=1), np.random.default_rng(0), 100)
        return starts[:, 1] - 200 - starts[:, 0]

    assert not lead(True).any()
    assert lead(False).min() >= 0 and lead(False).max() > 50


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("algo", "steps"), [("trex", 6000), ("trex_ppo", 30_000)])
def test_it_learns_from_checkpoints_against_the_true_reward(algo, steps, device):
    small, args = {"environment_count": 8, "num_steps_per_env": 32}, {"exit": False}
    tuner.train("toys:Corridor-v0", steps=1000, set=small, env_args=args, checkpoints=4, out="run")
    result = tuner.train(
        "toys:Corridor-v0",
        algo=algo,
        demos="run",
        steps=steps,
        set=small if algo == "trex_ppo" else {},
        env_args=args | {"wage": 1},
        device=device,
    )
    assert result["return"] < -35
