"""`tuner.train`, saved policies and their evaluation."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import DEFAULT, TASKS, hyperparams

import tuner

SMALL = {"environment_count": 8, "num_steps_per_env": 32}


@pytest.mark.parametrize(
    "device",
    [
        "cpu",
        pytest.param(
            "cuda",
            marks=[
                pytest.mark.gpu,
                pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"),
            ],
        ),
    ],
)
def test_learns_to_aim_and_the_saved_policy_takes_raw_observations(device):
    result = tuner.train("toys:Aim-v0", steps=20_000, set=SMALL, out="policy", device=device)
    assert result["return"] > -0.2
    policy = tuner.load_policy("policy")
    assert policy([99.75]) == pytest.approx([13], abs=0.3)
    assert policy(np.array([100.25])) == pytest.approx([15], abs=0.3)
    assert sorted(path.name for path in Path("policy").iterdir()) == [
        "policy.json",
        "policy.safetensors",
    ]


def test_learns_discrete_actions():
    assert tuner.train("toys:Match-v0", steps=3000, set=SMALL, out="policy")["return"] == 1
    assert [tuner.load_policy("policy")(row) for row in np.eye(3)] == [5, 6, 7]


def test_learns_to_run():
    assert tuner.train("HalfCheetah-v4", steps=150_000)["return"] > 1000


@pytest.mark.parametrize("env_id", [f"{task}-v5" for task in TASKS] + ["Pendulum-v1"])
def test_a_policy_plays_in_gymnasium(env_id):
    limit = {"max_episode_steps": 20}
    result = tuner.train(env_id, steps=300, set=SMALL, env_args=limit, out="policy")
    env = gym.make(env_id)
    assert env.action_space.contains(tuner.load_policy("policy")(env.reset(seed=0)[0]))
    assert tuner.evaluate("policy")["return"] == result["return"]


def test_returns_are_whole_episodes_of_true_reward():
    result = tuner.train("toys:Constant-v0", steps=1000, set=SMALL, out="policy")
    assert (result["return"], result["curve"], result["steps"]) == (4, [4] * 10, 1000)
    assert tuner.evaluate("policy", episodes=13)["returns"] == [4] * 13


def test_a_seed_repeats_and_another_does_not():
    first, again, other = (tuner.train("Hopper-v4", steps=5000, seed=s)["curve"] for s in (1, 1, 2))
    assert first == again != other


def test_a_run_shorter_than_a_minibatch_still_learns():
    rates = [{"batch_count": 1, "learning_rate": rate} for rate in (1e-5, 1e-2)]
    slow, fast = (tuner.train("toys:Aim-v0", steps=500, set=rate)["return"] for rate in rates)
    assert slow != fast


CHANGES = {
    "environment_count": 4,
    "num_steps_per_env": 16,
    "action_scaling": False,
    "actor_activations": "elu",
    "actor_hidden_dims": [8],
    "actor_input_normalization": False,
    "critic_activations": "elu",
    "critic_hidden_dims": [8],
    "critic_input_normalization": False,
    "gamma": 0.5,
    "actor_noise_std": 0.1,
    "batch_count": 2,
    "clip_ratio": 0.01,
    "entropy_coeff": 0.5,
    "epoch_count": 1,
    "gae_lambda": 0.1,
    "gradient_clip": 0.01,
    "learning_rate": 1e-5,
    "reward_normalization": False,
    "schedule": "fixed",
    "target_kl": 1e-5,
    "value_clipping": not DEFAULT["hyperparams"]["agent_kwargs"]["value_clipping"],
    "value_coeff": 9,
    "total_steps": 300,
    "gym_kwargs": {"g": 1.0},
}


def test_every_hyperparameter_has_an_effect():
    def final_return(**change):
        values = SMALL | {"schedule": "adaptive", "total_steps": 600} | change
        return tuner.train("Pendulum-v1", set=values, env_args={"max_episode_steps": 9})["return"]

    assert CHANGES.keys() == hyperparams().flat().keys()
    unchanged = final_return()
    assert [name for name, v in CHANGES.items() if final_return(**{name: v}) == unchanged] == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"env_args": {"fault": "nan"}}, "environment gave"),
        ({"set": {"value_coeff": 1e300}}, "weights"),
    ],
)
def test_divergence_is_named_and_saves_nothing(arguments, cause):
    with pytest.raises(tuner.TrainingError, match=cause):
        tuner.train("toys:Aim-v0", steps=2048, out="policy", **arguments)
    assert not Path("policy").exists()


def test_an_episode_that_never_ends_is_refused(monkeypatch):
    monkeypatch.setattr("tuner.training.evaluation.MAX_EPISODE_STEPS", 50)
    with pytest.raises(tuner.InputError, match="time limit"):
        tuner.train("toys:Constant-v0", steps=100, env_args={"max_episode_steps": -1})


def test_a_saved_policy_is_never_overwritten():
    tuner.train("toys:Aim-v0", steps=100, out="policy")
    with pytest.raises(tuner.InputError, match="already holds a policy"):
        tuner.train("toys:Aim-v0", steps=100, out="policy")


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("policy.safetensors", "not tensors", "damaged"),
        ("policy.json", "[", "damaged"),
        ("policy.json", json.dumps({"format_version": 2}), "Upgrade tuner"),
    ],
)
def test_an_unreadable_policy(file, content, message):
    tuner.train("toys:Aim-v0", steps=100, out="policy")
    Path("policy", file).write_text(content)
    with pytest.raises(tuner.InputError, match=message):
        tuner.load_policy("policy")
