"""MuJoCo Warp's environments are Gymnasium's, to float32's precision, and learners can use them."""

import sys
from importlib.util import find_spec

import gymnasium as gym
import mujoco
import numpy as np
import pytest
import torch
from helpers import DEVICES, demonstrations, hyperparams, needs_warp, on_gpu

import tuner
from tuner.algorithms import LEARNERS
from tuner.envs import Recipe, lean_mujoco, make_env
from tuner.envs.vector import Cutting, Repeating
from tuner.study.defining import define

CASES = ["Hopper-v4", "HalfCheetah-v4", "Walker2d-v5", "Swimmer-v5", "Ant-v5"]


@needs_warp
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("env_id", CASES)
def test_steps_agree_with_gymnasium(env_id, device):
    """Contacts magnify rounding, so Gymnasium is put back on our state after every step."""
    with lean_mujoco():
        ours = make_env(Recipe(env_id, {"max_episode_steps": 14}), 2, physics="warp", device=device)
        stocks = [gym.make(env_id, max_episode_steps=14) for _ in range(2)]
    random, state = np.random.default_rng(0), ours._physics.state

    def follow(index, restart):
        env = stocks[index].unwrapped
        qpos, qvel = (state[name][index].numpy(force=True) for name in ("qpos", "qvel"))
        if restart:
            stocks[index].reset()
            mujoco.mj_resetData(env.model, env.data)
            env.set_state(qpos, qvel)
        env.data.qpos, env.data.qvel = qpos, qvel
        return env._get_obs()

    for index, observation in enumerate(ours.reset(0).numpy(force=True)):
        assert observation == pytest.approx(follow(index, True), abs=1e-6)
    for _ in range(16):
        actions = random.uniform(-1, 1, (2, *ours.action_space.shape)).astype(np.float32)
        step = ours.step(torch.tensor(actions, device=device))
        assert {part.device.type for part in step} == {device}
        next_, reward, terminated, truncated, final = (part.numpy(force=True) for part in step)
        for index, stock in enumerate(stocks):
            expected = stock.step(actions[index])
            assert final[index] == pytest.approx(expected[0], abs=2e-3)
            assert reward[index] == pytest.approx(expected[1], abs=2e-3)
            assert (terminated[index], truncated[index]) == expected[2:4]
            assert next_[index] == pytest.approx(follow(index, any(expected[2:4])), abs=2e-3)
    ours.close()


@needs_warp
@pytest.mark.parametrize("device", DEVICES)
def test_an_overflow_is_an_error_even_if_the_episode_has_ended(monkeypatch, device):
    from tuner.envs.warp import buffer_sizes

    def cramped(model):
        return buffer_sizes(model) | {"nconmax": None, "naconmax": 1}

    monkeypatch.setattr("tuner.envs.warp.buffer_sizes", cramped)
    recipe = Recipe("HalfCheetah-v4", {"max_episode_steps": 8})
    env = make_env(recipe, 2, physics="warp", device=device)
    env.reset(0)
    for _ in range(8):
        env.step(torch.zeros(2, 6, device=device))
    with pytest.raises(tuner.TrainingError, match="contact buffers overflowed"):
        env.close()


@needs_warp
@pytest.mark.parametrize("algo", ["ppo", "sac"])
def test_scores_still_come_from_cpu_mujoco(algo):
    values = {"environment_count": 16, "num_steps_per_env": 2}
    result = tuner.train(
        "HalfCheetah-v4",
        algo=algo,
        steps=64,
        set=values,
        env_args={"max_episode_steps": 20},
        physics="warp",
        device="cpu",
        out="policy",
    )
    assert tuner.evaluate("policy")["return"] == result["return"]


@needs_warp
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("algo", ["gail", "trex", "erl"])
def test_the_methods_on_ppo_and_sac_take_its_tensors(algo, device):
    limit, values = {"max_episode_steps": 4}, {"environment_count": 2, "total_steps": 60}
    values |= {"frameskip": 2, "popsize": 3} if algo == "erl" else {}
    config = hyperparams(algo, **values)
    env = make_env(Recipe("Hopper-v4", limit), config.environments, physics="warp", device=device)
    demos = demonstrations(np.zeros((5, 11)), np.ones((5, 11)))._replace(
        actions=np.zeros((10, 3), "f")
    )
    env = Repeating(env, config.frameskip) if algo == "erl" else Cutting(env, 2, 60, seed=0)
    inputs = [env, 0, torch.device(device)]
    learner = LEARNERS[algo](config, *inputs, *[demos] * bool(config.demonstrations))
    before = learner.policy()(np.ones(11))
    while learner.steps < 60:
        learner.advance()
    after = learner.policy()(np.ones(11))
    assert np.isfinite(after).all() and (after != before).all()


@needs_warp
@on_gpu
def test_it_learns_to_run_and_replays():
    values = {"environment_count": 2048, "num_steps_per_env": 16, "gamma": 0.97}
    first, again = (
        tuner.train("HalfCheetah-v4", steps=3e6, set=values, physics="warp") for _ in range(2)
    )
    assert first["return"] > 1000 and first["curve"] == again["curve"]


@needs_warp
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--env=Humanoid-v4"], "cannot simulate Humanoid-v4: it lacks the PGS solver"),
        (["--env=Pendulum-v1"], "is for Ant, HalfCheetah"),
        (["--env=Hopper-v4", "--wrapper=TimeAwareObservation"], "no wrapper"),
    ],
)
def test_what_it_cannot_simulate_is_refused(cli, arguments, cause):
    assert cause in cli("train", *arguments, "--physics=warp", "--device=cpu", status=2).err


def test_without_it_the_message_has_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco_warp", None)
    assert not find_spec("mujoco_warp")
    with pytest.raises(tuner.InputError, match="pip install mujoco-warp"):
        tuner.train("Hopper-v4", physics="warp", device="cpu")


@pytest.mark.parametrize(("algo", "most"), [("ppo", 4096), ("sac", 2048)])
def test_a_study_starts_from_many_environments_and_searches_among_many(algo, most):
    study = define(["Hopper-v4"], algo, physics="warp")
    counts = study.space.dimensions["environment_count"].options
    assert min(counts) >= 128 and max(counts) == most
    assert study.baseline["env_kwargs"]["environment_count"] in counts
    pinned = define(["Hopper-v4"], algo, physics="warp", pins={"environment_count": 16})
    assert pinned.baseline["env_kwargs"]["environment_count"] == 16
