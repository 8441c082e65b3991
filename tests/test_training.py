"""`tuner.train`, saved policies and their evaluation."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from helpers import DEVICES, TASKS, hyperparams

import tuner
from tuner.networks.products import HAS_BFLOAT16

SMALL = {"environment_count": 8, "num_steps_per_env": 32}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("algo", "steps", "values"), [("ppo", 20_000, SMALL), ("sac", 6000, {"learning_starts": 500})]
)
def test_learns_to_aim_and_the_saved_policy_takes_raw_observations(algo, steps, values, device):
    result = tuner.train(
        "toys:Aim-v0", algo=algo, steps=steps, set=values, out="policy", device=device
    )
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


def test_a_shortened_run_has_time_to_learn():
    def warm_up(**changes):
        return hyperparams("sac", learning_starts=900).with_values(changes).idle_steps

    assert [warm_up(total_steps=steps) for steps in (1000, 5000, 10**7)] == [200, 900, 900]
    assert warm_up(total_steps=1000, learning_starts=800) == 800


def test_sac_learns_to_swing_up():
    assert tuner.train("Pendulum-v1", algo="sac", steps=15_000)["return"] > -300


OTHER_MUJOCO = [
    "HumanoidStandup",
    "InvertedDoublePendulum",
    "InvertedPendulum",
    "Pusher",
    "Reacher",
]
CONTINUOUS = [f"{task}-v5" for task in TASKS + OTHER_MUJOCO] + [
    "BipedalWalker-v3",
    "BipedalWalkerHardcore-v3",
    "LunarLanderContinuous-v3",
    "MountainCarContinuous-v0",
    "Pendulum-v1",
]
DISCRETE = [
    "Acrobot-v1",
    "Blackjack-v1",
    "CartPole-v1",
    "FrozenLake-v1",
    "LunarLander-v3",
    "MountainCar-v0",
]


@pytest.mark.parametrize(
    ("algo", "env_id"),
    [("ppo", env_id) for env_id in CONTINUOUS + DISCRETE] + [("sac", e) for e in CONTINUOUS],
)
def test_a_policy_plays_in_gymnasium(algo, env_id):
    limit, values = (
        {"max_episode_steps": 20},
        SMALL | ({"learning_starts": 0} if algo == "sac" else {}),
    )
    result = tuner.train(env_id, algo=algo, steps=300, set=values, env_args=limit, out="policy")
    env = gym.make(env_id)
    assert env.action_space.contains(tuner.load_policy("policy")(env.reset(seed=0)[0]))
    assert tuner.evaluate("policy")["return"] == result["return"]


def test_returns_are_whole_episodes_of_true_reward():
    result = tuner.train("toys:Constant-v0", steps=1000, set=SMALL, out="policy")
    assert (result["return"], result["curve"], result["steps"]) == (4, [4] * 10, 1000)
    assert tuner.evaluate("policy", episodes=13)["returns"] == [4] * 13


@pytest.mark.parametrize(("algo", "values"), [("ppo", {}), ("sac", {"learning_starts": 4000})])
def test_a_seed_repeats_and_another_does_not(algo, values):
    first, again, other = (
        tuner.train("Hopper-v4", algo=algo, steps=5000, seed=s, set=values)["curve"]
        for s in (1, 1, 2)
    )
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
    "mixed_precision": False,
    "schedule": "fixed",
    "total_steps": 300,
    "gym_kwargs": {"g": 1.0},
    "wrappers": ["TimeAwareObservation"],
}
PPO_CHANGES = {
    "actor_noise_std": 0.1,
    "batch_count": 2,
    "clip_ratio": 0.01,
    "entropy_coeff": 0.5,
    "epoch_count": 1,
    "gae_lambda": 0.1,
    "gradient_clip": 0.01,
    "initial_episode_steps": 2,
    "learning_rate": 1e-5,
    "reward_normalization": False,
    "target_kl": 1e-5,
    "value_clipping": True,
    "value_coeff": 9,
}
SAC_CHANGES = {
    "actor_delay": 3,
    "actor_lr": 1e-5,
    "alpha": 3,
    "alpha_lr": 0.1,
    "auto_alpha": False,
    "batch_count": 1,
    "batch_size": 7,
    "buffer_size": 50,
    "critic_layer_norm": True,
    "critic_lr": 1e-5,
    "initial_episode_steps": 2,
    "initial_target_entropy": -9,
    "learning_starts": 300,
    "return_steps": 7,
    "reward_floor": -1,
    "reward_scale": 7,
    "target_entropy": 5,
    "tau": 1,
    "warmup_actions": "policy",
}


@pytest.mark.parametrize(
    ("algo", "start", "changes"),
    [
        (
            "ppo",
            SMALL | {"schedule": "adaptive", "batch_count": 4, "critic_hidden_dims": [256, 256]},
            PPO_CHANGES,
        ),
        (
            "sac",
            {"schedule": "linear", "learning_starts": 100, "batch_count": 2},
            SAC_CHANGES,
        ),
    ],
    ids=["ppo", "sac"],
)
def test_every_hyperparameter_has_an_effect(algo, start, changes):
    def final_return(**change):
        values, limit = start | {"total_steps": 600} | change, {"max_episode_steps": 9}
        return tuner.train("Pendulum-v1", algo=algo, set=values, env_args=limit)["return"]

    changes = CHANGES | changes
    assert changes.keys() == hyperparams(algo).flat().keys()
    unchanged = final_return()
    idle = [name for name, value in changes.items() if final_return(**{name: value}) == unchanged]
    assert idle == ([] if HAS_BFLOAT16 else ["mixed_precision"])


GAIL_CHANGES = {
    "demo_batch_size": 7,
    "demo_episodes": 1,
    "disc_hidden_dims": [8],
    "disc_input_noise": 0,
    "disc_input_normalization": False,
    "disc_lr": 0.1,
    "gen_replay_buffer_capacity": 9,
    "n_disc_updates_per_round": 1,
    "stray_margin": 0,
}
TREX_CHANGES = {
    "demo_episodes": 1,
    "demo_noise": 0,
    "max_snippet_length": 3,
    "min_snippet_length": 1,
    "pair_batch_size": 7,
    "pair_count": 9,
    "pair_ending_share": 0,
    "pair_margin": 1,
    "reward_model_count": 1,
    "reward_model_epochs": 2,
    "reward_model_hidden_dims": [],
    "reward_model_lr": 0.1,
    "reward_model_normalization": False,
    "reward_model_pruning": 1,
    "reward_model_sparsity": 0,
    "snippet_stride": 3,
}
ERL_CHANGES = {
    "crossover_rate": 1,
    "elite_fraction": 0.5,
    "frameskip": 2,
    "gradperstep": 0.01,
    "mutation_fraction": 1,
    "mutation_noise": 0,
    "mutation_rate": 0,
    "mutation_strength": 9,
    "popsize": 5,
    "rollsize": 4,
}


@pytest.mark.parametrize(
    ("algo", "start", "changes"),
    [
        ("gail", SMALL | {"total_steps": 600}, GAIL_CHANGES),
        (
            "trex_ppo",
            SMALL | {"total_steps": 600, "pair_count": 99, "min_snippet_length": 2},
            TREX_CHANGES,
        ),
        ("erl", {"total_steps": 2000}, ERL_CHANGES),
    ],
    ids=["gail", "trex", "erl"],
)
def test_every_hyperparameter_beyond_the_learners_has_an_effect(algo, start, changes):
    common, config = {"env_args": {"max_episode_steps": 9}}, hyperparams(algo)
    if config.demonstrations:
        tuner.train("Pendulum-v1", steps=1000, set=SMALL, checkpoints=4, out="run", **common)
        common["demos"] = "run"

    def curve(**change):
        return tuner.train("Pendulum-v1", algo=algo, set=start | change, **common)["curve"]

    assert changes.keys() == config.flat().keys() - hyperparams(config.learner).flat().keys()
    unchanged = curve()
    idle = {name for name, value in changes.items() if curve(**{name: value}) == unchanged}
    assert idle <= {"pair_ending_share"}  # a pendulum has no endings


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"env_args": {"fault": "nan"}}, "environment gave"),
        ({"set": {"value_coeff": 1e300}}, "weights"),
        ({"algo": "sac", "set": {"reward_scale": 1e38, "learning_starts": 0}}, "outputs"),
    ],
)
def test_divergence_is_named_and_saves_nothing(arguments, cause):
    with pytest.raises(tuner.TrainingError, match=cause):
        tuner.train("toys:Aim-v0", steps=2048, out="policy", **arguments)
    assert not Path("policy").exists()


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
